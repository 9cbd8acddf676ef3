from langchain.agents import create_agent
from tools import divide, subtract

graph = create_agent("openai:gpt-4o-mini", tools=[subtract, divide])


async def reply(messages):
    return await graph.ainvoke({"messages": messages})
