from pydantic_ai import Agent
from tools import divide, subtract

agent = Agent("openai-chat:gpt-4o-mini", tools=[subtract, divide])


async def reply(messages, conversation):
    state = conversation["state"]
    result = await agent.run(messages[-1]["content"], message_history=state.get("history"))
    state["history"] = result.all_messages()
    return result
