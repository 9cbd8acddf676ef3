from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool, ToolOutput
from tools import find_order, refund

MODEL = "openai-chat:gpt-4o-mini"

tools = [find_order, Tool(refund, requires_approval=True)]
billing = Agent(MODEL, name="billing", tools=tools, output_type=[str, DeferredToolRequests])
handoff = ToolOutput(lambda: billing, name="transfer_to_billing", description="For refunds.")
triage = Agent(MODEL, name="triage", output_type=[str, handoff])


async def reply(messages, conversation):
    state, text = conversation["state"], messages[-1]["content"]
    agent, last = state.get("agent", triage), state.get("result")
    history = last and last.all_messages()
    if last and isinstance(last.output, DeferredToolRequests):
        approvals = {call.tool_call_id: "yes" in text.lower() for call in last.output.approvals}
        decisions = DeferredToolResults(approvals=approvals)
        result = await agent.run(message_history=history, deferred_tool_results=decisions)
    else:
        result = await agent.run(text, message_history=history)
    if isinstance(result.output, Agent):
        state["agent"] = result.output
        result = await state["agent"].run(text, message_history=history)
    state["result"] = result
    return result
