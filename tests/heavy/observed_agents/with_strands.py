"""Strands always streams."""

from shop import API, INSTRUCTIONS, get_order, refund_order
from strands import Agent, tool

if API == "anthropic":
    from strands.models.anthropic import AnthropicModel

    model = AnthropicModel(model_id="claude-haiku-4-5", max_tokens=1000)
else:
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(model_id="gpt-4o-mini")


async def reply(messages, conversation):
    state = conversation["state"]
    if "agent" not in state:
        tools = [tool(get_order), tool(refund_order)]
        state["agent"] = Agent(
            model, system_prompt=INSTRUCTIONS, tools=tools, callback_handler=None
        )
    return str(await state["agent"].invoke_async(messages[-1]["content"])).strip()
