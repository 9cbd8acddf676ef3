from pydantic_ai import Agent, ModelRequest, ModelResponse, RunContext, TextPart
from pydantic_ai.capabilities import ReinjectSystemPrompt
from tools import Context, divide, subtract


def currency(run: RunContext[Context]) -> str:
    """Give the user's currency."""
    return run.deps.currency


tools = [subtract, divide, currency]
agent = Agent("openai-chat:gpt-4o-mini", name="Analyst", deps_type=Context, tools=tools)


def converted(messages):
    for message in messages:
        if message["role"] == "user":
            yield ModelRequest.user_text_prompt(message["content"])
        elif message["role"] == "assistant" and message["content"]:
            yield ModelResponse([TextPart(message["content"])])


async def reply(messages, conversation):
    state = conversation["state"]
    deps = state.setdefault("deps", Context(**conversation["user_context"] or {}))
    history = state.get("history") or list(converted(messages[:-1]))
    # Without this, Pydantic AI drops `system_prompt` when it is given a converted history.
    extra = [ReinjectSystemPrompt()]
    text = messages[-1]["content"]
    result = await agent.run(text, message_history=history, deps=deps, capabilities=extra)
    state["history"] = result.all_messages()
    return result
