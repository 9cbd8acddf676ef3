from pydantic_ai import Agent, ModelRequest, ModelResponse, TextPart
from tools import divide, subtract

agent = Agent("openai-chat:gpt-4o-mini", name="Analyst", tools=[subtract, divide])


def converted(messages):
    for message in messages:
        if message["role"] == "user":
            yield ModelRequest.user_text_prompt(message["content"])
        elif message["role"] == "assistant" and message["content"]:
            yield ModelResponse([TextPart(message["content"])])


async def reply(messages, conversation):
    state = conversation["state"]
    history = state.get("history") or list(converted(messages[:-1]))
    result = await agent.run(messages[-1]["content"], message_history=history)
    state["history"] = result.all_messages()
    return result
