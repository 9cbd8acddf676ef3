from agents import (
    Agent,
    ModelSettings,
    Runner,
    function_tool,
    set_default_openai_api,
    set_tracing_disabled,
)
from shop import API, INSTRUCTIONS, STREAM, get_order, refund_order

# Otherwise it uploads its traces to OpenAI.
set_tracing_disabled(True)
set_default_openai_api("chat_completions" if API == "chat" else "responses")

tools = [function_tool(get_order), function_tool(refund_order)]
# Away from OpenAI's own host, it does not otherwise ask a stream for its token counts.
settings = ModelSettings(include_usage=True)
agent = Agent(
    name="Shop",
    model="gpt-4o-mini",
    model_settings=settings,
    instructions=INSTRUCTIONS,
    tools=tools,
)


async def reply(messages, conversation):
    state = conversation["state"]
    items = state.get("items", []) + messages[-1:]
    if STREAM:
        result = Runner.run_streamed(agent, items)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, items)
    state["items"] = result.to_input_list()
    return result.final_output
