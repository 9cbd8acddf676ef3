"""Agents that return only text, so that all else has to come from their model requests."""

import json

import openai
from agents import Agent as OpenAiAgent
from agents import OpenAIChatCompletionsModel, Runner, function_tool
from google import genai
from google.adk import Agent as AdkAgent
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from pydantic import BaseModel
from refunds import refund
from strands import Agent as StrandsAgent
from strands import tool
from strands.models.openai import OpenAIModel

GEMINI = "gemini-2.5-flash"
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]
client = openai.OpenAI(max_retries=1)


class Receipt(BaseModel):
    status: str


def bare_loop(messages, conversation):
    """It holds each call until the user says yes, and apologises for any error."""
    history = conversation["state"].setdefault("history", [])
    if history and history[-1].tool_calls:
        (call,) = history[-1].tool_calls
        is_approved = messages[-1]["content"] == "Yes."
        result = refund(**json.loads(call.function.arguments)) if is_approved else "Declined."
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    else:
        history.append(messages[-1])
    try:
        response = client.chat.completions.create(model="gpt-4o", messages=history, tools=TOOLS)
    except openai.APIError:
        return "Sorry, try again later."
    history.append(said := response.choices[0].message)
    return "Shall I?" if said.tool_calls else said.content


async def agents_sdk(messages):
    """The SDK turns an error in the aide into a tool's result."""
    model = OpenAIChatCompletionsModel("gpt-4o", openai.AsyncOpenAI(max_retries=0))
    aide = OpenAiAgent(name="aide", model=model).as_tool("ask_aide", "Asks the aide.")
    agent = OpenAiAgent(name="shop", model=model, tools=[function_tool(refund), aide])
    return (await Runner.run(agent, messages[-1:])).final_output


def strands_structured(messages, conversation):
    model = OpenAIModel(model_id="gpt-4o")
    new = StrandsAgent(model, tools=[tool(refund)], callback_handler=None)
    agent = conversation["state"].setdefault("agent", new)
    return agent(messages[-1]["content"], structured_output_model=Receipt).structured_output.status


async def _run_adk(agent, part, conversation):
    runner = conversation["state"].setdefault("runner", InMemoryRunner(agent))
    runner.auto_create_session = True
    said = genai.types.UserContent([part])
    events = runner.run_async(user_id="user", session_id=conversation["id"], new_message=said)
    return [part async for event in events if event.content for part in event.content.parts]


async def adk_handoff(messages, conversation):
    billing = AdkAgent(name="billing", model=GEMINI, instruction="You bill.", tools=[refund])
    desk = AdkAgent(name="desk", model=GEMINI, instruction="You route.", sub_agents=[billing])
    return (await _run_adk(desk, messages[-1]["content"], conversation))[-1].text


async def adk_approval(messages, conversation):
    state, part = conversation["state"], messages[-1]["content"]
    if held := state.pop("held", None):
        answer = {"id": held.id, "name": held.name, "response": {"confirmed": part == "Yes."}}
        part = genai.types.Part(function_response=answer)
    guarded = FunctionTool(refund, require_confirmation=True)
    parts = await _run_adk(AdkAgent(name="shop", model=GEMINI, tools=[guarded]), part, conversation)
    for call in (each.function_call for each in parts if each.function_call):
        if call.name == "adk_request_confirmation":
            state["held"] = call
    return "Shall I?" if "held" in state else parts[-1].text
