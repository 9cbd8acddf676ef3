"""One agent in each framework, under real instrumentors. `STACK` picks which.

`front` has the tool `lookup`, and the sub-agent `accounts`, whose tool is `delete_account`.
"""

import json
import os

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)


def lookup(order: str) -> str:
    """Finds an order."""
    return f"{order} has shipped"


def delete_account(user: str) -> str:
    """Deletes an account."""
    return f"{user} is gone"


def pydantic_ai():
    from pydantic_ai import Agent

    Agent.instrument_all()
    inner = Agent("openai-chat:gpt-4o-mini", name="accounts", tools=[delete_account])

    async def accounts(input: str) -> str:
        return (await inner.run(input)).output

    front = Agent("openai-chat:gpt-4o-mini", name="front", tools=[lookup, accounts])

    async def answer(message):
        return (await front.run(message)).output

    return answer


def pydantic_ai_twice():
    """Two instrumentors see each request to the model."""
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
    return pydantic_ai()


def openai_agents():
    from agents import Agent, Runner, function_tool, set_default_openai_api
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    set_default_openai_api("chat_completions")
    # As the only processor, it replaces the SDK's own upload.
    OpenAIAgentsInstrumentor().instrument(exclusive_processor=True)
    inner = Agent(name="accounts", model="gpt-4o-mini", tools=[function_tool(delete_account)])
    tools = [function_tool(lookup), inner.as_tool("accounts", "Handles accounts.")]
    billing = Agent(name="billing", model="gpt-4o-mini")
    front = Agent(name="front", model="gpt-4o-mini", tools=tools, handoffs=[billing])

    async def answer(message):
        return (await Runner.run(front, message)).final_output

    return answer


def langgraph():
    from langchain.agents import create_agent
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
    inner = create_agent("openai:gpt-4o-mini", tools=[delete_account], name="accounts")

    async def ask(graph, message):
        return (await graph.ainvoke({"messages": [("user", message)]}))["messages"][-1].content

    async def accounts(input: str) -> str:
        """Handles accounts."""
        return await ask(inner, input)

    front = create_agent("openai:gpt-4o-mini", tools=[lookup, accounts], name="front")

    async def answer(message):
        return await ask(front, message)

    return answer


def own_loop():
    """No tool has a span: only the model's client is instrumented."""
    from openai import AsyncOpenAI
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
    client = AsyncOpenAI()

    async def run(call):
        args = json.loads(call.function.arguments)
        if call.function.name == "accounts":
            return await answer(args["input"])
        return {"lookup": lookup, "delete_account": delete_account}[call.function.name](**args)

    async def answer(message):
        messages = [{"role": "user", "content": message}]
        while True:
            response = await client.chat.completions.create(model="gpt-4o-mini", messages=messages)
            said = response.choices[0].message
            if not said.tool_calls:
                return said.content
            messages.append(said.model_dump(exclude_none=True))
            for call in said.tool_calls:
                result = await run(call)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    return answer


answer = globals()[os.environ["STACK"]]()


async def reply(messages):
    return await answer(messages[-1]["content"])
