from google import genai
from google.adk import Agent
from google.adk.runners import InMemoryRunner
from refunds import refund

MODEL = "gemini-2.5-flash"
runner = InMemoryRunner(Agent(name="shop", model=MODEL, tools=[refund]))
runner.auto_create_session = True
client = genai.Client()


def adk_events(messages, conversation):
    said = genai.types.UserContent(messages[-1]["content"])
    return runner.run_async(user_id="user", session_id=conversation["id"], new_message=said)


async def adk_text(messages, conversation):
    events = [event async for event in adk_events(messages, conversation)]
    return events[-1].content.parts[0].text


def gemini_response(messages):
    said = messages[-1]["content"]
    return client.models.generate_content(model=MODEL, contents=said, config={"tools": [refund]})
