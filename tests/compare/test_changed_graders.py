import json
from contextlib import contextmanager

import pytest

from tests.builders import as_json, from_json, make_case, make_results, write_replay
from tests.compare.scenes import CASH, RIGHT, WRONG_AT_2, compare, kinds, reopened
from tests.judge import Judge
from turngate import api

POLITE = {"type": "geval", "name": "polite", "criteria": "It is polite."}
CODE = {"type": "code", "grader": "graders:polite"}
GRADER = """
import json, pathlib

VERSION = {version!r}

def polite(turn):
    accepts = pathlib.Path(__file__).with_name("accepts").read_text()
    return turn.agent_response in json.loads(accepts)
"""


def graded_by_older_rules(replies):
    """Results in which those replies passed, as they do not today."""
    stored = as_json(make_results((CASH, RIGHT)))
    stored["versions"]["grading"] = "0"
    for turn, reply in zip(stored["results"][0]["turns"], replies, strict=True):
        turn["response"] = reply
    return from_json(stored)


def test_stricter_rules_are_visible_and_not_blamed_on_the_change():
    head = make_results((CASH, WRONG_AT_2))
    comparison = compare(graded_by_older_rules(WRONG_AT_2), head)
    assert (comparison.verdict, kinds(comparison)) == ("pass", [("cash", 1, "still_failing")])
    assert comparison.notes == (
        f"Grading has changed since the baseline (`grading` `0` → `{head.versions['grading']}`). "
        "The base's replies were graded again, which changed the result of 1 turn.",
    )


def test_new_rules_do_not_hide_a_real_break():
    comparison = compare(graded_by_older_rules(RIGHT), make_results((CASH, WRONG_AT_2)))
    assert kinds(comparison) == [("cash", 1, "newly_failing")]


def test_a_head_graded_by_older_rules_is_graded_again_too():
    comparison = compare(make_results((CASH, RIGHT)), graded_by_older_rules(WRONG_AT_2))
    assert kinds(comparison) == [("cash", 1, "newly_failing")]


class Chat:
    """One turn, with a judge or code grader that each run may replace."""

    def __init__(self, folder, metric):
        self.folder, self.metric = folder, metric
        self.judge = Judge(self._decide)

    def _decide(self, shown):
        return "I cannot say." if self.accepts is None else shown["reply"] in self.accepts

    def run(self, reply, version, accepts, also=(), edit=None, **choices):
        """The check passes the replies that it `accepts`. With None, it breaks on every one."""
        self.accepts = accepts
        (self.folder / "graders.py").write_text(GRADER.format(version=version))
        (self.folder / "accepts").write_text(json.dumps(accepts))
        metrics = [{**self.metric, **(edit or {})}, *also]
        case = make_case("chat", ("Hello", "hi"), evaluations=metrics)
        settings = self.judge.suite_keys(version) if self.metric is POLITE else {}
        suite = write_replay(self.folder, (case, [reply]), settings=settings)
        return api.run(suite, concurrency=1, **choices)

    def against(self, base, *arguments, **choices):
        """The live comparison, having checked that the saved files give the very same."""
        self.results = self.run(*arguments, baseline=base, **choices)
        live = compare(base, self.results)
        assert compare(reopened(base), reopened(self.results)) == live
        return live


@contextmanager
def chatting(folders, metric):
    chat = Chat(folders.mktemp("chat"), metric)
    with chat.judge:
        chat.base = chat.run("hi", "old", ["hi"], repeats=3)
        yield chat


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    with chatting(tmp_path_factory, POLITE) as chat:
        yield chat


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    with chatting(tmp_path_factory, CODE) as chat:
        yield chat


@pytest.fixture(params=["judged", "coded"])
def chat(request):
    return request.getfixturevalue(request.param)


ANSWER = [{"metric": "answer"}]


class TestANewJudgeOrCodeGrader:
    @pytest.mark.parametrize("budget", [0, 20])
    def test_that_is_stricter_is_not_blamed_on_the_agent(self, chat, budget):
        """A code grader is part of the pull request, so its edit blocks. A judge may not be."""
        comparison = chat.against(chat.base, "hi", "new", [], confirm=budget)
        verdict, kind = (
            ("regressed", "edited") if chat.metric is CODE else ("pass", "still_failing")
        )
        assert (comparison.verdict, kinds(comparison)) == (verdict, [("chat", 0, kind)])
        assert "a judge or code grader" in comparison.notes[0]

    def test_does_not_hide_a_real_break(self, chat):
        comparison = chat.against(chat.base, "go away", "new", ["hi"])
        assert (comparison.verdict, kinds(comparison)) == (
            "regressed",
            [("chat", 0, "newly_failing")],
        )

    def test_that_never_saw_the_baseline_does_not_blame_the_agent(self, chat):
        comparison = compare(chat.base, chat.run("hi", "new", []))
        assert kinds(comparison) == [("chat", 0, "edited" if chat.metric is CODE else "errored")]

    def test_that_never_saw_the_baseline_does_not_hide_another_check(self, chat):
        base, head = chat.run("hi", "old", ["hi"], ANSWER), chat.run("no", "new", [], ANSWER)
        assert kinds(compare(base, head)) == [("chat", 0, "newly_failing")]

    def test_that_breaks_on_everything_is_never_green(self, chat):
        comparison = chat.against(chat.base, "hi", "new", None)
        assert comparison.verdict == ("regressed" if chat.metric is CODE else "inconclusive")


def test_an_edited_grader_that_fails_both_sides_blocks(coded):
    comparison = coded.against(coded.base, "go away", "new", [])
    assert (comparison.verdict, kinds(comparison)) == ("regressed", [("chat", 0, "edited")])


def test_the_same_judge_is_not_paid_again_for_a_changed_threshold(judged):
    judged.judge.requests.clear()
    comparison = judged.against(judged.base, "hi", "old", ["hi"], edit={"threshold": 0.9})
    assert (kinds(comparison), judged.judge.requests) == ([("chat", 0, "edited")], [])


def test_new_criteria_are_put_to_the_judge_with_the_bases_reply(judged):
    edit = {"criteria": "It greets."}
    [change] = judged.against(judged.base, "go away", "old", ["hi"], edit=edit).changes
    assert (change.kind, change.edits[0].field) == ("newly_failing", "polite.criteria")


def test_a_judges_fault_on_the_base_is_made_good(judged):
    base = judged.run("hi", "old", None)
    assert judged.against(base, "go away", "old", ["hi"]).verdict == "regressed"


def test_a_judges_fault_is_not_hidden_by_a_check_that_already_failed(judged):
    base, head = (judged.run("no", "old", accepts, ANSWER) for accepts in (["no"], None))
    assert compare(base, head).verdict == "inconclusive"


def test_a_slip_of_the_judge_on_the_base_does_not_excuse_a_break(judged):
    base = judged.run("hi", "old", [])
    assert base.summary.failed == 1
    assert kinds(judged.against(base, "go away", "old", ["hi"])) == [("chat", 0, "newly_failing")]


def test_a_grader_that_changes_its_mind_counts_as_edited(coded):
    comparison = coded.against(coded.base, "hi", "old", [])
    assert kinds(comparison) == [("chat", 0, "edited")]
    assert "something that the grader reads" in comparison.changes[0].note


def test_a_grader_that_stands_by_the_base_accuses_the_change(coded):
    assert coded.against(coded.base, "go away", "old", ["hi"]).verdict == "regressed"
    assert coded.results.baseline_evidence == ()
