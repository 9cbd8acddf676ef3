"""Goal turns with a live agent: who plays the user, and the hooks around a trial."""

import json

import pytest

from tests.fakes.model_server import ModelServer, Say, fail
from tests.judge import Judge
from turngate import api, recovery
from turngate.language import classifier

SHOP = """
import json
orders = {}

def note(*words):
    with open("calls.log", "a") as log:
        print(*words, file=log)

def reply(messages):
    said = messages[-1]["content"]
    note("agent", said)
    print("thinking about", said)
    if said.startswith("Yes"):
        orders["7"] = "refunded"
        return {"text": "It is refunded.", "tool_calls": [{"name": "refund", "args": {"id": 7}}]}
    if said == "7":
        return "Shall I refund order 7?"
    return "You are welcome." if "Thanks" in said else "Which order is it?"

def user(messages, conversation):
    note("user", json.dumps([message["content"] for message in messages]))
    script = json.loads(conversation["goal"])
    sent = conversation["state"]["sent"] = conversation["state"].get("sent", -1) + 1
    if script[sent:] == ["raise"]:
        raise KeyError("lost")
    return script[sent] if sent < len(script) else None

def reset(conversation):
    orders["7"] = "paid"
    hook("setup", conversation)

def state(conversation):
    hook("state", conversation)
    return {"orders": orders}

def close(conversation):
    hook("teardown", conversation)

def hook(name, conversation):
    note(name)
    if conversation["user_context"] == name:
        raise OSError("no database")
"""
PYTHON_USER = {"type": "python", "callable": "agent:user"}
HOOKS = {"setup": "agent:reset", "state": "agent:state", "teardown": "agent:close"}
GOAL = "You want your money back for order 7."


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.agent(SHOP)

    def run(*cases, baseline=None, **keys):
        named = [{"name": f"case {number}", **case} for number, case in enumerate(cases)]
        return api.run(project.suite(*named, **keys), baseline=baseline)

    return run


def scripted(*messages, **more):
    return {"user": json.dumps(messages), **more}


def inputs(turn):
    return [exchange.input for exchange in turn.exchanges] or [turn.input]


def problems(turn):
    return {m.label or m.metric_name: m.reason for m in turn.metric_results if not m.passed}


def test_a_function_plays_the_user_until_it_is_done(run, project):
    goal = {"goal": scripted("Refund!", "7", "Yes"), "expected_tools": ["refund"]}
    history = [{"role": "assistant", "content": "Hello."}]
    results = run(
        {"history": history, "turns": [{"input": "Thanks"}, goal, {"input": "Thanks again"}]},
        {"input": "Hi", "goal": scripted("7", "Yes", max_exchanges=3)},
        {"input": "Hi", "goal": scripted("7", "Yes", max_exchanges=2)},
        {"turns": [{"input": "Hi", "goal": scripted("7", "raise")}, {"input": "Thanks"}]},
        {"input": "Hi", "goal": scripted(" ")},
        {"goal": scripted()},
        simulator=PYTHON_USER,
    )
    mixed, just_in_time, too_long, raising, blank, silent = results.results
    assert [inputs(turn) for turn in mixed.turns] == [
        ["Thanks"],
        ["Refund!", "7", "Yes"],
        ["Thanks again"],
    ]
    seen = ["Hello.", "Thanks", "You are welcome.", "Refund!", "Which order is it?"]
    assert f"user {json.dumps(seen)}" in project.calls()
    assert (mixed.passed, just_in_time.passed, too_long.outcome) == (True, True, "failed")
    assert list(problems(too_long.turns[0])) == ["goal_finished"]
    assert [trial.outcome for trial in (raising, blank, silent)] == ["errored"] * 3
    assert 'the simulator "agent:user" failed' in raising.turns[0].fault.message
    assert (inputs(raising.turns[0]), raising.turns[1].skipped) == (["Hi", "7"], True)
    # What the agent printed is kept only where someone will look for a cause.
    assert "thinking about 7" in too_long.turns[0].printed
    assert mixed.turns[1].printed is None


def test_hooks_surround_each_trial_and_the_state_is_graded_again_without_them(
    run, project, turngate
):
    refunded = {"input": "Yes", "expected_state": {"orders": {"7": "refunded"}}}
    results = run(
        refunded,
        {**refunded, "input": "Thanks"},
        *({**refunded, "user_context": name} for name in HOOKS),
        hooks=HOOKS,
    )
    right, wrong, *raising = results.results
    assert project.calls()[:4] == ["setup", "agent Yes", "state", "teardown"]
    assert project.calls().count("teardown") == 5
    assert (right.passed, right.turns[0].state) == (True, {"orders": {"7": "refunded"}})
    reason = '`orders.7` is `"paid"`, expected `"refunded"`'
    assert problems(wrong.turns[0]) == {"expected_state": reason}
    for name, trial in zip(HOOKS, raising, strict=True):
        assert trial.outcome == "errored"
        assert f"the {name} hook" in trial.errors[0] and "no database" in trial.errors[0]

    api.save_results(results, "results.json")
    (project.folder / "agent.py").unlink()
    paid = {"name": "case 1", "input": "Thanks", "expected_state": {"orders": {"7": "paid"}}}
    project.suite(paid, hooks=HOOKS)
    assert turngate("regrade", "results.json", "turngate.yaml", "-o", "again.json").returncode == 0
    assert project.json("again.json")["results"][0]["passed"]


def test_a_state_that_the_base_did_not_save_cannot_have_regressed(run):
    plain, checked = {"input": "Hi"}, {"input": "Hi", "expected_state": {"orders": {"7": "gone"}}}
    without, with_it = run(plain, hooks=HOOKS), run(checked, hooks=HOOKS)
    for base, head, loosened in ((without, with_it, False), (with_it, without, True)):
        [change] = api.compare(base, head).changes
        edits = [(edit.field, edit.loosened) for edit in change.edits]
        assert (change.kind, edits) == ("edited", [("expected_state", loosened)])


@pytest.mark.parametrize(
    "keys",
    [
        {"hooks": {"state": "nowhere:state"}},
        {"simulator": {**PYTHON_USER, "callable": "agent:nobody"}},
    ],
)
def test_code_that_does_not_import_is_refused_before_the_first_request(run, project, keys):
    with pytest.raises(api.UsageError, match=r"nowhere|nobody"):
        run({"input": "Hi", "goal": scripted()}, **{"simulator": PYTHON_USER, **keys})
    assert project.calls() == []


def says(message, done=False):
    return json.dumps({"message": message, "done": done})


DONE = says("", True)
ENDING = [says("7"), says("Yes"), DONE]
# What the model answers, after the opening "Hi there". The agent must hear only "7" and "Yes".
SLIPS = {
    "done at its yes": [says("7"), says("Yes", True)],
    "done while the agent asks": [says("7", True), says("Yes"), DONE],
    "leaves a question unanswered": [says("7"), DONE, says("Yes"), DONE],
    "plain words and a stop word": ['User: "7"', "Yes ###STOP###"],
    "thinks aloud": ["<think>Hm.</think>7", "Thought: agree\nUser response: Yes", DONE],
    "explains itself": [says("As the user, I should say 7."), *ENDING],
    "recites its goal": [says(GOAL), *ENDING],
    "recites its rules": [says("You play the user in a test conversation with an AI"), *ENDING],
    "recites a reminder": [says("That cannot be sent: it is empty."), *ENDING],
    "repeats its opening": [says("hi there!"), *ENDING],
    "swaps roles": [says("Of course! How can I help you?"), says("Which order is it?"), *ENDING],
    "asks the question back": [says("I see. Which order is it?"), *ENDING],
    "writes both parts": [says("7\nAssistant: Done."), *ENDING],
    "sends nothing": ["", says(" "), *ENDING],
    "breaks its JSON": ['{"message": "7', *ENDING],
}


def model(server, **more):
    return {"type": "openai", "model": "user", "base_url": server.base_url, **more}


def test_a_models_slips_never_reach_the_agent(run):
    answers = [answer for slips in SLIPS.values() for answer in slips]
    cases = [{"name": name, "input": "Hi there", "goal": GOAL} for name in SLIPS]
    with ModelServer(*answers) as server:
        results = run(*cases, simulator=model(server))
    heard = {trial.test_name: inputs(trial.turns[0]) for trial in results.results if trial.passed}
    assert heard == {name: ["Hi there", "7", "Yes"] for name in SLIPS}
    for trial, slips in zip(results.results, SLIPS.values(), strict=True):
        assert trial.turns[0].simulator_usage.total_tokens == 15 * len(slips)
        assert trial.token_usage is None
    last = server.requests[-1].json
    assert last["response_format"]["json_schema"]["schema"]["required"] == ["message", "done"]
    assert GOAL in last["messages"][0]["content"] and '"id"' not in last["messages"][1]["content"]


@pytest.mark.parametrize(
    "message",
    [
        "7. The e-mail said your order has been shipped, but nothing came.",
        "7. Your e-mail reads:\nThank you for choosing us. Your refund will be sent.",
        '7. Your bot wrote "Hi! How can I help you?" and left.',
        "7, a role-playing game. The instructions say that it has dice.",
        "7. As the customer, I expect my money back.",
    ],
)
def test_a_customer_may_quote_a_shop(run, message):
    with ModelServer(says(message), says("Yes"), DONE) as server:
        results = run({"name": "a", "input": "Hi there", "goal": GOAL}, simulator=model(server))
    assert inputs(results.results[0].turns[0])[1] == message


def test_a_model_that_cannot_play_leaves_the_turn_errored(run, project, monkeypatch):
    monkeypatch.setattr(recovery, "PAUSES", [0 for _ in recovery.PAUSES])
    answers = [says("How may I assist you?"), DONE, Say("I", finish="length"), fail(400)]

    def answer(received):
        return answers[received.json["messages"][0]["content"].count("#")]

    with ModelServer(answer) as server:
        results = run(*({"goal": GOAL + "#" * n} for n in range(4)), judge=model(server))
    assert [trial.outcome for trial in results.results] == ["errored"] * 4
    assert "it speaks as the assistant" in results.results[0].turns[0].fault.message
    assert project.calls() == []


def test_the_simulators_key_is_not_stored(run, monkeypatch):
    monkeypatch.setenv("PLAYER", "a-private-value-123")
    with ModelServer(says("Thanks, a-private-value-123", True)) as server:
        results = run({"goal": GOAL}, simulator=model(server, api_key="${PLAYER}"))
    assert results.results[0].passed and "a-private-value" not in results.model_dump_json()


def test_a_judge_sees_each_exchange_of_a_goal_once_and_a_rule_sees_each_alone(run):
    polite = {"type": "geval", "criteria": "It is polite."}
    goal = {"input": "Hi", "goal": scripted("7", "Yes"), "evaluations": [polite]}
    with Judge(lambda shown: float(shown.get("reply") != "Shall I refund order 7?")) as judge:
        case = {"turns": [{"input": "Thanks"}, goal], "always": [polite]}
        [trial] = run(case, simulator=PYTHON_USER, **judge.suite_keys()).results
    [whole] = [shown for shown in judge.shown if "conversation" in shown]
    assert [said["user"] for said in whole["conversation"]] == ["Hi", "7", "Yes"]
    assert whole["earlier_conversation"] == [{"user": "Thanks", "assistant": "You are welcome."}]
    assert json.dumps(whole).count('"refund"') == 1
    alone = [shown["user_message"] for shown in judge.shown if "reply" in shown]
    assert sorted(alone) == ["7", "Hi", "Thanks", "Yes"]
    [broken] = [m for m in trial.turns[1].metric_results if not m.passed]
    assert (broken.label, broken.exchange) == ("always: geval", 1)


def test_only_a_change_to_the_simulators_own_code_is_an_edit(run, project):
    case = {"input": "Hi", "goal": scripted("7", "Yes"), "expected_tools": ["refund"]}
    base = run(case, simulator=PYTHON_USER)

    def kinds_after(old, new):
        project.agent(SHOP.replace(old, new))
        head = run(case, simulator=PYTHON_USER)
        return [(c.kind, [e.field for e in c.edits]) for c in api.compare(base, head).changes]

    assert kinds_after("return script[sent] if", "return 'No' if") == [("edited", ["simulator"])]
    assert kinds_after('"name": "refund"', '"name": "pay"') == [("newly_failing", [])]


@pytest.mark.slow
def test_a_huge_reply_is_never_classified_where_the_conversations_run(run, project, monkeypatch):
    read_here = []
    monkeypatch.setattr(classifier, "sentences", lambda text: read_here.append(len(text)) or ())
    project.agent("def reply(messages): return 'All is well. ' * 20_000 + 'Shall I refund it?'")
    action = {"tool": "refund", "max_exchanges": 2}
    with Judge() as judge:
        [trial] = run({"input": "Hi", "action": action}, **judge.suite_keys()).results
    assert [exchange.reply_kind for exchange in trial.turns[0].exchanges] == ["confirmation"] * 2
    assert read_here == []


@pytest.mark.slow
def test_by_default_no_trial_resets_the_world_under_another(run, project):
    project.agent("""
        import pathlib, time
        world = pathlib.Path("world.txt")

        def reset(conversation):
            world.write_text("")

        def reply(messages):
            world.write_text(messages[-1]["content"])
            time.sleep(0.2)
            return "Done."

        def state(conversation):
            return {"refunded": world.read_text()}
    """)
    cases = [{"input": order, "expected_state": {"refunded": order}} for order in "ABCD"]
    results = run(*cases, hooks={"setup": "agent:reset", "state": "agent:state"})
    assert results.summary.passed == 4


def test_a_suite_with_hooks_may_still_choose_to_run_side_by_side(run, project):
    project.agent("""
        import os, time

        def reset(conversation):
            open(conversation["id"] + ".began", "w").close()

        def reply(messages):
            while sum(name.endswith(".began") for name in os.listdir()) < 2:
                time.sleep(0.01)
            return "Done."
    """)
    execution = {"concurrency": 4, "timeout": 20}
    results = run(
        {"input": "A"}, {"input": "B"}, hooks={"setup": "agent:reset"}, execution=execution
    )
    assert (results.summary.passed, results.notices[1:]) == (2, ())
