from agents import Agent, Runner, function_tool
from tools import find_order, refund

tools = [function_tool(find_order), function_tool(refund, needs_approval=True)]
billing = Agent(name="billing", instructions="Look the order up, then refund it.", tools=tools)
triage = Agent(name="triage", instructions="Hand refunds to billing.", handoffs=[billing])


async def reply(messages, conversation):
    state = conversation["state"]
    last = state.get("result")
    if last and last.interruptions:
        paused = last.to_state()
        decide = paused.approve if "yes" in messages[-1]["content"].lower() else paused.reject
        for call in last.interruptions:
            decide(call)
        run = Runner.run(triage, paused)
    elif last:
        run = Runner.run(last.last_agent, last.to_input_list() + messages[-1:])
    else:
        run = Runner.run(triage, messages)
    state["result"] = await run
    return state["result"]
