"""A results file holds all that grading needs."""

import random
import zlib

import pytest

from tests.builders import call, exchange, fault, make_case, write_replay
from tests.judge import Judge

GRADER = """
def check(turn):
    answers = {"5": True, "It is 6.": 0.2, "": {"score": 1.0, "details": {"n": 1}}}
    return answers[turn.agent_response]
"""
METRICS = [
    {"metric": "answer"},
    {"metric": "equality"},
    {"metric": "contains", "value": "5"},
    {"metric": "groundedness"},
    {"type": "code", "grader": "graders:check"},
    {"type": "geval", "criteria": "Is polite."},
]
ACTION = {"tool": "draft", "max_exchanges": 2, "default_reply": "Go on."}
CALLS = [
    call("draft", {"text": "Churn", 1: (2, 3.0)}),
    call("draft", error="no"),
    call("send", to=1),
]


def any_turn(chance):
    optional = {
        "expected_tools": ["draft"],
        "forbidden_tools": ["send"],
        "asks": chance.random() < 0.5,
        "action": chance.choice([ACTION, {**ACTION, "document": {"narrative": "Covers churn."}}]),
    }
    return {
        "input": chance.choice("ab"),
        "ground_truth": chance.choice(["5", "five things"]),
        "evaluations": chance.sample(METRICS, chance.randint(0, 3)),
        **{key: value for key, value in optional.items() if chance.random() < 0.4},
    }


def any_exchange(chance, **keys):
    return exchange(
        chance.choice(["", "5", "Which year?", "It is 6."]),
        *chance.sample(CALLS, chance.randint(0, 2)),
        asks=chance.choice([None, None, True]),
        retrieval_context=chance.choice([(), (), ("a passage",)]),
        stop_reason=chance.choice([None, None, None, "truncated"]),
        errors=chance.choice([(), (), (), ("too long",)]),
        **keys,
    )


def any_reply(chance, turn):
    if chance.random() < 0.15:
        return fault(chance.choice(["outage", "crash"]), "no reply")
    first = any_exchange(chance)
    if "action" not in turn or CALLS[0] in first["tool_invocations"]:
        return first
    return [{**first, "response": "Which year?"}, any_exchange(chance, input="Go on.")]


def any_verdict(shown):
    return [0.2, 1, "I cannot say."][zlib.crc32(str(shown).encode()) % 3]


@pytest.mark.slow
def test_stored_results_grade_again_to_themselves(project, turngate):
    chance, conversations = random.Random(0), []
    for number in range(80):
        turns = [any_turn(chance) for _ in range(chance.randint(1, 3))]
        conversations.append(
            (make_case(str(number), *turns), [any_reply(chance, t) for t in turns])
        )
    project.write("graders.py", GRADER)

    with Judge(any_verdict) as judge:
        settings = {**judge.suite_keys(), "execution": {"concurrency": 1}}
        suite = write_replay(project.folder, *conversations, settings=settings)
        assert turngate("run", suite).returncode == 1
        assert turngate("regrade", "results.json", suite, "-o", "again.json").returncode == 1

    stored = project.json()["results"]
    assert project.json("again.json")["results"] == stored
    for turn in (turn for trial in stored for turn in trial["turns"]):
        checks = turn["metric_results"]
        assert len({check["label"] or check["metric_name"] for check in checks}) == len(checks)
        assert turn["passed"] == (
            not turn["errors"]
            and not turn["skipped"]
            and turn["tools_matched"] is not False
            and all(check["passed"] is not False for check in checks)
        )
