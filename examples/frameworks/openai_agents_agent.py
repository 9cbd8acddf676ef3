from agents import Agent, Runner, function_tool
from tools import divide, subtract

agent = Agent(name="Analyst", tools=[function_tool(subtract), function_tool(divide)])


async def reply(messages, conversation):
    result = await Runner.run(agent, conversation["state"].get("items", []) + messages[-1:])
    conversation["state"]["items"] = result.to_input_list()
    return result
