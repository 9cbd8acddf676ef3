from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.runners import InMemoryRunner
from google.genai import types
from shop import INSTRUCTIONS, STREAM, get_order, refund_order

agent = Agent(
    name="shop", model="gemini-3.5-flash", instruction=INSTRUCTIONS, tools=[get_order, refund_order]
)
runner = InMemoryRunner(agent, app_name="shop")
config = RunConfig(streaming_mode=StreamingMode.SSE if STREAM else StreamingMode.NONE)


async def reply(messages, conversation):
    session = {"user_id": "customer", "session_id": conversation["id"]}
    if conversation["turn_index"] == 0:
        await runner.session_service.create_session(app_name="shop", **session)
    message = types.Content(role="user", parts=[types.Part(text=messages[-1]["content"])])
    events = runner.run_async(**session, new_message=message, run_config=config)
    *_, last = [event async for event in events if event.is_final_response()]
    return "".join(part.text or "" for part in last.content.parts)
