from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from tools import find_order, refund

MODEL = "openai:gpt-4o-mini"


class State(MessagesState):
    active: str


def transfer_to_billing(runtime: ToolRuntime) -> Command:
    """Hand a refund to billing."""
    done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    update = {"messages": [*runtime.state["messages"], done], "active": "billing"}
    return Command(goto="billing", update=update, graph=Command.PARENT)


asking = [HumanInTheLoopMiddleware({"refund": True})]
builder = StateGraph(State)
builder.add_node(create_agent(MODEL, [transfer_to_billing], name="triage"))
builder.add_node(create_agent(MODEL, [find_order, refund], name="billing", middleware=asking))
builder.add_conditional_edges(START, lambda state: state.get("active", "triage"))
graph = builder.compile(checkpointer=InMemorySaver())


async def reply(messages, conversation):
    config = {"configurable": {"thread_id": conversation["id"]}}
    saved = await graph.aget_state(config)
    if saved.interrupts:
        decision = {"type": "approve" if "yes" in messages[-1]["content"].lower() else "reject"}
        calls = saved.interrupts[0].value["action_requests"]
        return await graph.ainvoke(Command(resume={"decisions": [decision] * len(calls)}), config)
    return await graph.ainvoke({"messages": messages[-1:] if saved.values else messages}, config)
