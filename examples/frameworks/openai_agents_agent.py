from agents import Agent, Runner, function_tool
from tools import divide, subtract

agent = Agent(name="Analyst", tools=[function_tool(subtract), function_tool(divide)])


async def reply(messages, conversation):
    state = conversation["state"]
    if last := state.get("result"):
        run = Runner.run(last.last_agent, last.to_input_list() + messages[-1:])
    else:
        run = Runner.run(agent, [each for each in messages if each.keys() == {"role", "content"}])
    state["result"] = await run
    return state["result"]
