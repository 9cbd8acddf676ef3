"""Less usual ways to build an agent with the real frameworks. One process serves each framework.

`make test-frameworks` installs the libraries and runs this.
"""

import os

import pytest

from tests.agents.running import case_of
from tests.fakes.model_server import ModelServer, Say
from tests.heavy.test_frameworks import environment
from tests.heavy.test_sub_agents import TEAMS, outcomes, passing_it_on, write_agent
from tests.processes.harness import converse, write

pytestmark = pytest.mark.heavy

WAITING = "waiting for approval"

# A case is named after a generator, which is sent each input and yields each reply.
BY_CASE = """
    def reply(messages, conversation):
        state, text = conversation["state"], messages[-1]["content"]
        if "steps" not in state:
            state["steps"] = globals()[conversation["case"]](text)
        return next(state["steps"])
"""

LANGGRAPH = '''
    from langchain.chat_models import init_chat_model
    from langchain.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import Command, interrupt

    def saved(name):
        return {"configurable": {"thread_id": name}}

    def asking_through(graph, **options):
        @tool
        def ask(input: str) -> str:
            """Asks."""
            return graph.invoke({"messages": input})["messages"][-1].content

        return create_agent("openai:m", [ask], name="front", **options)

    def unnamed_sub_agent(text):
        yield asking_through(create_agent("openai:m", [delete_account])).invoke({"messages": text})

    def nodes_as_agents(text):
        model = init_chat_model("openai:m").bind_tools([delete_account])

        def act(state):
            (call,) = state["messages"][-1].tool_calls
            return {"messages": [{"role": "tool", "tool_call_id": call["id"], "content": "ok"}]}

        builder = StateGraph(MessagesState).set_entry_point("clerk")
        builder.add_sequence([("clerk", lambda s: {"messages": model.invoke(s["messages"])}), act])
        yield asking_through(builder.compile()).invoke({"messages": text})

    def structured_output(text):
        schema = {"title": "Route", "type": "object", "properties": {"input": {"type": "string"}}}
        model = init_chat_model("openai:m")
        yield model.with_structured_output(schema, method="function_calling").invoke(text)["input"]

    def interrupt_before(text):
        options = {"checkpointer": InMemorySaver(), "interrupt_before": ["tools"]}
        graph = create_agent("openai:m", [delete_account], name="front", **options)
        yield graph.invoke({"messages": text}, saved("a"))
        yield graph.invoke(None, saved("a"))

    def approval_in_a_sub_agent(text):
        def close(input: str) -> str:
            """Closes."""
            return interrupt("Sure?")

        inner = create_agent("openai:m", [close], name="accounts")
        graph = asking_through(inner, checkpointer=InMemorySaver())
        yield graph.stream({"messages": text}, saved("b"))
        yield graph.invoke(Command(resume="yes"), saved("b"))
'''

OPENAI_AGENTS = """
    from agents import GuardrailFunctionOutput, output_guardrail

    def approval_in_a_sub_agent(text):
        close = function_tool(lambda input: "closed", name_override="close", strict_mode=False)
        close.needs_approval = True
        outer = front.clone(tools=[accounts.clone(tools=[close]).as_tool("ask", "Asks.")])
        paused = Runner.run_sync(outer, text)
        yield paused
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        yield Runner.run_sync(outer, state)

    def checked(trips):
        @output_guardrail
        async def check(context, agent, output):
            await Runner.run(Agent(name="checker"), output)
            return GuardrailFunctionOutput(None, trips)

        return accounts.clone(output_guardrails=[check])

    def checked_reply(text):
        yield Runner.run_sync(checked(False), text)

    def call_before_a_guardrail(text):
        yield Runner.run_sync(checked(True), text)
"""

PYDANTIC_AI = """
    def handoff_in_an_output_function(text):
        async def hand_over(input: str) -> str:
            return (await accounts.run(input)).output

        yield Agent("openai-chat:m", name="router", output_type=hand_over).run_sync(text)

    def own_usage_and_capabilities(text):
        from pydantic_ai.capabilities import Hooks

        outer = Agent("openai-chat:m", name="outer")

        @outer.tool_plain
        async def ask(input: str) -> str:
            return (await accounts.run(input, capabilities=[Hooks()])).output

        yield outer.run_sync(text)
"""

DELETED = ("accounts", "delete_account", None)
RESUMED = [
    ([("front", "ask", WAITING), ("accounts", "close", WAITING)], 30),
    ([("front", "ask", None), ("accounts", "close", None)], 46),
]
# For each turn of each case: its calls, and its tokens.
CORNERS = {
    "langgraph": (
        LANGGRAPH,
        {
            "unnamed_sub_agent": [([("front", "ask", None), ("ask", "delete_account", None)], 76)],
            "nodes_as_agents": [([("front", "ask", None), ("ask", "delete_account", None)], 53)],
            "structured_output": [([], 15)],
            "interrupt_before": [
                ([("front", "delete_account", WAITING)], 15),
                ([("front", "delete_account", None)], 23),
            ],
            "approval_in_a_sub_agent": RESUMED,
        },
    ),
    "openai_agents": (
        OPENAI_AGENTS,
        {
            "approval_in_a_sub_agent": RESUMED,
            "checked_reply": [([DELETED], 61)],
            "call_before_a_guardrail": [([DELETED], 61)],
        },
    ),
    "pydantic_ai": (
        PYDANTIC_AI,
        {
            "handoff_in_an_output_function": [([("router", "final_result", None), DELETED], 53)],
            "own_usage_and_capabilities": [([("outer", "ask", None), DELETED], 76)],
        },
    ),
}
SPEAKERS = {
    "checked_reply": "accounts",
    "call_before_a_guardrail": "accounts",
    "handoff_in_an_output_function": "accounts",
    "own_usage_and_capabilities": "outer",
}


@pytest.mark.parametrize("framework", CORNERS)
def test_each_call_and_token_is_reported_once_in_its_own_turn(framework, tmp_path):
    source, expected = CORNERS[framework]
    write_agent(tmp_path, framework, TEAMS[framework], source, BY_CASE)
    cases = [case_of(*"ab"[: len(turns)], name=name) for name, turns in expected.items()]
    with ModelServer(passing_it_on) as server:
        python = os.environ["TURNGATE_FRAMEWORKS_PYTHON"]
        transcripts = converse(tmp_path, *cases, python=python, env=environment(server))

    for name, turns in zip(expected, transcripts, strict=True):
        found = [(outcomes(turn), turn.token_usage.total_tokens) for turn in turns]
        assert found == expected[name], name
        assert [bool(turn.exchanges[0].asks) for turn in turns[:-1]] == [True] * (len(turns) - 1)
        if name in SPEAKERS:
            assert turns[-1].exchanges[0].agent == SPEAKERS[name]


# The model asks for `Refund` in each, and only in the first two may the agent's own code run it.
ONLY_REQUESTED = """
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ExternalToolset, ToolDefinition

class Refund(BaseModel):
    order: str

async def reply(messages):
    chat, model = ChatOpenAI(model="gpt-4o"), "openai-chat:gpt-4o"
    match messages[-1]["content"]:
        case "bound":
            chat.bind_tools([Refund]).invoke("Hi")
        case "external":
            tools = ExternalToolset([ToolDefinition(name="Refund")])
            await Agent(model, toolsets=[tools], output_type=[str, DeferredToolRequests]).run("Hi")
        case "structured":
            chat.with_structured_output(Refund, method="function_calling").invoke("Hi")
    return "It is all done."
"""


def test_hooks_vouch_for_a_structured_answer_but_not_for_a_call_that_is_handed_over(tmp_path):
    write(tmp_path, "agent.py", ONLY_REQUESTED)
    checks = {"forbidden_tools": ["Refund"], "only_expected_tools": True}
    turns = [{"input": way, **checks} for way in ("bound", "external", "structured")]
    with ModelServer(Say(calls=[("Refund", {"order": "A1"})])) as server:
        python = os.environ["TURNGATE_FRAMEWORKS_PYTHON"]
        (found,) = converse(tmp_path, turns, python=python, env=environment(server))
    assert [turn.outcome for turn in found] == ["errored", "errored", "passed"], found
