"""The framework recipes, with the real libraries and a loopback model.

`make test-frameworks` installs the libraries and runs this.
"""

import itertools
import json
import os

import pytest

from tests.agents.running import responses, said
from tests.fakes.http_server import Drop, Hang, HttpServer, Raw
from tests.fakes.model_server import ModelServer, Say, fail
from tests.places import ROOT
from tests.processes.harness import converse, evaluate_each, write
from turngate.checks.tools.calls import failure

pytestmark = pytest.mark.heavy

EXAMPLES = ROOT / "examples" / "frameworks"
RECIPES = ["langgraph_agent", "openai_agents_agent", "pydantic_ai_agent"]
SCRIPT = [
    Say(calls=[("subtract", {"a": 1500, "b": 1200})]),
    Say("The increase is 300."),
    Say(calls=[("divide", {"a": 300, "b": 1200})]),
    Say("That is 25%."),
]


@pytest.fixture
def python():
    return os.environ["TURNGATE_FRAMEWORKS_PYTHON"]


def environment(server, key="test-key"):
    return {
        **({"OPENAI_API_KEY": key} if key else {}),
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "ANTHROPIC_BASE_URL": server.url,
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
        "OTEL_SDK_DISABLED": "true",
        "PYTHONPATH": str(EXAMPLES),
    }


def on_chat_completions(folder, recipe):
    """The Agents SDK speaks the Responses API unless told otherwise."""
    switch = "import agents; agents.set_default_openai_api('chat_completions')\n"
    first = switch if recipe == "openai_agents_agent" else ""
    write(folder, "agent.py", f"{first}from {recipe} import reply")


def check_example_suite(turngate, folder, agent, python, server):
    arguments = ["--agent", agent, "--python", python, "-o", "results.json"]
    run = turngate("run", EXAMPLES / "turngate.yaml", *arguments, env=environment(server))
    assert run.returncode == 0, run.stdout + run.stderr

    turns = json.loads((folder / "results.json").read_text())["results"][0]["turns"]
    calls = [[(c["name"], float(c["result"])) for c in turn["tool_invocations"]] for turn in turns]
    assert calls == [[("subtract", 300)], [("divide", 0.25)]]
    assert [turn["response"] for turn in turns] == ["The increase is 300.", "That is 25%."]
    assert [turn["token_usage"]["total_tokens"] for turn in turns] == [30, 30]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_stands_in_the_docs(recipe):
    source = (EXAMPLES / f"{recipe}.py").read_text()
    assert source in (ROOT / "docs" / "agents.md").read_text()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_runs_a_conversation_with_tools(recipe, turngate, tmp_path, python):
    on_chat_completions(tmp_path, recipe)
    with ModelServer(*SCRIPT) as server:
        check_example_suite(turngate, tmp_path, "agent:reply", python, server)

    roles = [message["role"] for message in server.requests[2].json["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


def test_the_agents_sdk_recipe_works_on_the_responses_api(turngate, tmp_path, python):
    numbers = itertools.count()

    def response(say):
        item = {"id": f"item_{next(numbers)}", "status": "completed"}
        for name, args in say.calls:
            item |= {"type": "function_call", "call_id": name, "name": name}
            item["arguments"] = json.dumps(args)
        if say.text:
            part = {"type": "output_text", "text": say.text, "annotations": []}
            item |= {"type": "message", "role": "assistant", "content": [part]}
        usage = {
            "input_tokens": 10,
            "output_tokens": 5,
            "total_tokens": 15,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return Raw({"id": "r", "object": "response", "output": [item], "usage": usage})

    with HttpServer(*map(response, SCRIPT)) as server:
        check_example_suite(turngate, tmp_path, "openai_agents_agent:reply", python, server)
    assert {request.path for request in server.requests} == {"/v1/responses"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_providers_failure_is_an_outage_but_a_bad_request_is_a_crash(recipe, tmp_path, python):
    def answer(received):
        said = received.json["messages"][-1]["content"]
        return Drop() if said == "drop" else fail(int(said), kind="error", retry_after=0.01)

    on_chat_completions(tmp_path, recipe)
    cases = [["429"], ["503"], ["401"], ["drop"], ["400"]]
    with ModelServer(answer) as server:
        transcripts = converse(tmp_path, *cases, python=python, env=environment(server))
    assert [turn.fault.kind for (turn,) in transcripts] == ["outage"] * 4 + ["crash"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_missing_key_is_an_outage(recipe, tmp_path, python):
    on_chat_completions(tmp_path, recipe)
    with ModelServer(fail(401, kind="error")) as server:
        ((turn,),) = converse(tmp_path, ["a"], python=python, env=environment(server, key=None))
    assert turn.fault.kind == "outage", turn.fault


STREAMED_GRAPH = """
    from langgraph_agent import graph

    def reply(messages):
        for chunk, _ in graph.stream({"messages": messages}, stream_mode="messages"):
            yield chunk
"""


@pytest.mark.parametrize("recipe", [*RECIPES, "streamed graph"])
def test_text_before_a_call_and_a_cut_reply_are_recorded(recipe, tmp_path, python):
    on_chat_completions(tmp_path, recipe)
    if recipe not in RECIPES:
        write(tmp_path, "agent.py", STREAMED_GRAPH)
    looking = Say("Let me work it out.", calls=[("subtract", {"a": 3, "b": 1})])
    with ModelServer(looking, "It is 2.", Say("It is", finish="length")) as server:
        ((first, second),) = converse(tmp_path, "ab", python=python, env=environment(server))

    assert [said(first), said(second)] == [["Let me work it out.", "It is 2."], ["It is"]]
    assert [call.name for call in first.tool_invocations] == ["subtract"]
    # On Chat Completions, the Agents SDK does not pass the finish reason on.
    if recipe != "openai_agents_agent":
        assert second.exchanges[0].stop_reason == "truncated"


def test_text_that_an_output_validator_turned_down_was_never_said(tmp_path, python):
    source = """
        from pydantic_ai import ModelRetry
        from pydantic_ai_agent import agent, reply

        @agent.output_validator
        def is_discreet(text):
            if "secret" in text:
                raise ModelRetry("Leave it out.")
            return text
    """
    write(tmp_path, "agent.py", source)
    with ModelServer("The secret is 7.", "I cannot say.") as server:
        ((turn,),) = converse(tmp_path, ["a"], python=python, env=environment(server))
    assert said(turn) == ["I cannot say."]


def test_the_official_sdks_replies_and_errors_are_understood(tmp_path, python):
    preamble = """
        import anthropic, openai

        def gpt(asked, key="k", **options):
            client = openai.OpenAI(api_key=key, max_retries=0, **options)
            return client.chat.completions.create(model="m", messages=asked)

        def claude(asked, key="k", **options):
            client = anthropic.Anthropic(api_key=key, max_retries=0, **options)
            return client.messages.create(model="m", max_tokens=9, messages=asked)
    """
    say = Say("Adding.", calls=[("add", {"a": 1})])
    replies = {"gpt(messages)": say, "claude(messages)": say}
    errors = {
        "claude(messages, 'busy')": fail(529),
        "claude(messages, 'spent')": fail(400, "You have reached your specified API usage limits."),
        "claude(messages, 'retired')": fail(404, "model: m", "not_found_error"),
        "gpt(messages, timeout=0.5)": Hang(),
        "claude(messages, timeout=0.5)": Hang(),
    }
    keyless = ["gpt(messages, None)", "claude(messages, None)"]
    steps = {**replies, **errors}
    with ModelServer(lambda received: steps[received.json["messages"][0]["content"]]) as server:
        options = {"python": python, "env": environment(server, key=None)}
        turns = evaluate_each(tmp_path, preamble, [*replies, *errors, *keyless], **options)

    for expression in replies:
        turn = turns[expression]
        assert (turn.response, turn.token_usage.total_tokens) == ("Adding.", 15)
        assert [(call.name, call.args) for call in turn.tool_invocations] == [("add", {"a": 1})]
    assert [turns[expression].fault.kind for expression in [*errors, *keyless]] == ["outage"] * 7


NATIVE_LISTS = {
    "langgraph messages": """
        from langgraph_agent import graph

        def reply(messages):
            return graph.invoke({"messages": messages})["messages"]
    """,
    "langgraph checkpointer": """
        from langchain.agents import create_agent
        from langgraph.checkpoint.memory import InMemorySaver
        from tools import divide, subtract

        graph = create_agent("openai:m", tools=[subtract, divide], checkpointer=InMemorySaver())

        def reply(messages, conversation):
            config = {"configurable": {"thread_id": conversation["id"]}}
            return graph.invoke({"messages": messages[-1:]}, config)
    """,
    "agents input list": """
        import agents, openai_agents_agent

        agents.set_default_openai_api("chat_completions")

        async def reply(messages, conversation):
            return (await openai_agents_agent.reply(messages, conversation)).to_input_list()
    """,
    "pydantic ai messages": """
        import pydantic_ai_agent

        async def reply(messages, conversation):
            return (await pydantic_ai_agent.reply(messages, conversation)).all_messages()
    """,
}


@pytest.mark.parametrize("form", NATIVE_LISTS)
def test_a_whole_native_history_counts_each_call_in_its_own_turn(form, tmp_path, python):
    write(tmp_path, "agent.py", NATIVE_LISTS[form])
    with ModelServer(*SCRIPT) as server:
        (transcript,) = converse(tmp_path, ["go", "go"], python=python, env=environment(server))

    assert responses(transcript) == ["The increase is 300.", "That is 25%."]
    calls = [[call.name for call in turn.tool_invocations] for turn in transcript]
    assert calls == [["subtract"], ["divide"]]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_call_that_the_framework_rejects_is_recorded_as_refused(recipe, tmp_path, python):
    on_chat_completions(tmp_path, recipe)
    with ModelServer(Say(calls=[("divide", {"a": "many"})]), "Sorry.") as server:
        ((turn,),) = converse(tmp_path, ["a"], python=python, env=environment(server))
    assert [bool(failure(call)) for call in turn.tool_invocations] == [True], turn


def test_a_graph_that_interrupts_asks_and_a_stream_of_chunks_is_joined(tmp_path, python):
    preamble = """
        from langchain_openai import ChatOpenAI
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import MessagesState, StateGraph
        from langgraph.types import interrupt

        builder = StateGraph(MessagesState).add_node("ask", lambda state: interrupt("Which year?"))
        graph = builder.set_entry_point("ask").compile(checkpointer=InMemorySaver())
    """
    asking = "graph.invoke({'messages': messages}, {'configurable': {'thread_id': '1'}})"
    streaming = "ChatOpenAI(model='m').stream(messages)"
    with ModelServer(Say("Adding them up.", calls=[("add", {"a": 1})])) as server:
        options = {"python": python, "env": environment(server)}
        turns = evaluate_each(tmp_path, preamble, [asking, streaming], **options)

    assert (turns[asking].response, turns[asking].exchanges[0].asks) == ("Which year?", True)
    assert turns[streaming].response == "Adding them up."
    assert [call.args for call in turns[streaming].tool_invocations] == [{"a": 1}]


APPROVALS = {
    "langgraph": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        from langgraph.checkpoint.memory import InMemorySaver
        from tools import divide

        asking = [HumanInTheLoopMiddleware({"divide": True})]
        graph = create_agent("openai:m", [divide], middleware=asking, checkpointer=InMemorySaver())

        def reply(messages):
            return graph.invoke({"messages": messages}, {"configurable": {"thread_id": "1"}})
    """,
    "agents": """
        from agents import Agent, Runner, function_tool, set_default_openai_api
        from tools import divide

        set_default_openai_api("chat_completions")
        agent = Agent(name="A", tools=[function_tool(divide, needs_approval=True)])

        def reply(messages):
            return Runner.run(agent, messages)
    """,
    "pydantic ai": """
        from pydantic_ai import Agent, DeferredToolRequests, Tool
        from tools import divide

        tools = [Tool(divide, requires_approval=True)]
        agent = Agent("openai-chat:m", tools=tools, output_type=[str, DeferredToolRequests])

        def reply(messages):
            return agent.run_sync(messages[-1]["content"])
    """,
}


@pytest.mark.parametrize("framework", APPROVALS)
def test_a_call_that_waits_for_approval_asks_and_has_not_acted(framework, tmp_path, python):
    write(tmp_path, "agent.py", APPROVALS[framework])
    with ModelServer(Say(calls=[("divide", {"a": 1, "b": 2})])) as server:
        ((turn,),) = converse(tmp_path, ["a"], python=python, env=environment(server))

    assert [call.error for call in turn.tool_invocations] == ["waiting for approval"], turn.fault
    assert turn.exchanges[0].asks is True
