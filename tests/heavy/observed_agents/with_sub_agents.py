"""A front desk that hands each conversation to one of two sub-agents."""

from agents import Agent, Runner, function_tool, set_tracing_disabled
from shop import get_order

set_tracing_disabled(True)

MODEL = "gpt-4o-mini"
tools = [function_tool(get_order)]
orders = Agent(name="orders", model=MODEL, instructions="You track orders.", tools=tools)
billing = Agent(name="billing", model=MODEL, instructions="You explain invoices.")
desk = Agent(name="desk", model=MODEL, instructions="You hand over.", handoffs=[orders, billing])


async def reply(messages):
    return (await Runner.run(desk, messages[-1:])).final_output
