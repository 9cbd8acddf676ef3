"""Its prompt holds the current time, as in LangChain's own template."""

from datetime import UTC, datetime

from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from shop import API, INSTRUCTIONS, STREAM, get_order, refund_order


@dynamic_prompt
def prompt(_request):
    return f"{INSTRUCTIONS}\nSystem time: {datetime.now(UTC).isoformat()}"


model = ChatOpenAI(model="gpt-4o-mini", use_responses_api=API == "responses", streaming=STREAM)
graph = create_agent(
    model, [get_order, refund_order], middleware=[prompt], checkpointer=InMemorySaver()
)


async def reply(messages, conversation):
    config = {"configurable": {"thread_id": conversation["id"]}}
    result = await graph.ainvoke({"messages": messages[-1:]}, config)
    return str(result["messages"][-1].text)
