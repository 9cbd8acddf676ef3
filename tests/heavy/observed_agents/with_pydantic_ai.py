from pydantic_ai import Agent
from shop import API, INSTRUCTIONS, STREAM, get_order, refund_order

MODELS = {
    "chat": "openai-chat:gpt-4o-mini",
    "responses": "openai-responses:gpt-4o-mini",
    "anthropic": "anthropic:claude-haiku-4-5",
    "gemini": "google:gemini-3.5-flash",
}
agent = Agent(
    MODELS[API or "responses"], instructions=INSTRUCTIONS, tools=[get_order, refund_order]
)


async def watch(_context, events):
    async for _ in events:
        pass


async def reply(messages, conversation):
    state = conversation["state"]
    result = await agent.run(
        messages[-1]["content"],
        message_history=state.get("history"),
        event_stream_handler=watch if STREAM else None,
    )
    state["history"] = result.all_messages()
    return result.output
