import pytest

from tests.compare.scenes import CASH, RIGHT, WRONG_AT_2, ScriptedRun, compare, kinds, without_cases
from tests.internal_builders import make_case, make_results
from turngate.results.evidence import Evidence

POLITE = {"type": "geval", "name": "polite", "criteria": "It is polite."}
CODE = {"type": "code", "grader": "graders:polite"}


def run(metric, reply, source, accepts, also=()):
    """An agent that always gives `reply`, and an assessor that passes the replies it `accepts`."""

    def assess(request):
        if accepts is None:
            return Evidence(key=request.key, source=source, error="it went wrong")
        return Evidence(key=request.key, source=source, score=float(request.response in accepts))

    case = make_case("chat", ("Hello", "hi"), evaluations=[metric, *also])
    return ScriptedRun([case], lambda *_: [reply], assess)


def graded_by_older_rules(replies):
    """Results in which those replies passed, as they do not today."""
    results = make_results((CASH, RIGHT), versions={"grading": "0"})
    [trial] = results.results
    turns = [
        t.model_copy(update={"response": r}) for t, r in zip(trial.turns, replies, strict=True)
    ]
    return results.model_copy(update={"results": (trial.model_copy(update={"turns": turns}),)})


def test_stricter_rules_are_visible_and_not_blamed_on_the_change():
    comparison = compare(graded_by_older_rules(WRONG_AT_2), make_results((CASH, WRONG_AT_2)))
    assert (comparison.verdict, kinds(comparison)) == ("pass", [("cash", 1, "still_failing")])
    assert comparison.notes == (
        "Grading has changed since the baseline (`grading` `0` → `2`). "
        "The base's replies were graded again, which changed the result of 1 turn.",
    )


def test_new_rules_do_not_hide_a_real_break():
    comparison = compare(graded_by_older_rules(RIGHT), make_results((CASH, WRONG_AT_2)))
    assert kinds(comparison) == [("cash", 1, "newly_failing")]


def test_a_head_graded_by_older_rules_is_graded_again_too():
    comparison = compare(make_results((CASH, RIGHT)), graded_by_older_rules(WRONG_AT_2))
    assert kinds(comparison) == [("cash", 1, "newly_failing")]


def test_a_failure_under_a_new_library_that_cannot_be_graded_again_is_inconclusive():
    base, head = (
        without_cases(make_results((CASH, replies))).model_copy(update={"versions": versions})
        for replies, versions in ((RIGHT, {"sacrebleu": "2.4"}), (WRONG_AT_2, {"sacrebleu": "2.6"}))
    )
    assert kinds(compare(base, head)) == [("cash", 1, "errored")]


def stricter(metric):
    """A code grader is part of the pull request, so its edit blocks. A judge may not be."""
    if metric is CODE:
        return "regressed", [("chat", 0, "edited")]
    return "pass", [("chat", 0, "still_failing")]


@pytest.mark.parametrize("metric", [POLITE, CODE])
class TestANewAssessor:
    def base(self, metric):
        return run(metric, "hi", "old", {"hi"}).first_pass(3)

    def test_that_is_stricter_is_not_blamed_on_the_agent(self, metric):
        live = run(metric, "hi", "new", set())
        comparison = live.against(self.base(metric))
        assert (comparison.verdict, kinds(comparison)) == stricter(metric)
        assert "a judge or code grader" in comparison.notes[0]

    def test_does_not_hide_a_real_break(self, metric):
        comparison = run(metric, "go away", "new", {"hi"}).against(self.base(metric))
        assert kinds(comparison) == [("chat", 0, "newly_failing")]

    def test_that_never_saw_the_baseline_does_not_blame_the_agent(self, metric):
        comparison = compare(self.base(metric), run(metric, "hi", "new", set()).first_pass())
        assert kinds(comparison) == [("chat", 0, "edited" if metric is CODE else "errored")]

    def test_that_never_saw_the_baseline_does_not_hide_another_check(self, metric):
        also = [{"metric": "answer"}]
        base = run(metric, "hi", "old", {"hi"}, also).first_pass()
        comparison = compare(base, run(metric, "no", "new", set(), also).first_pass())
        assert kinds(comparison) == [("chat", 0, "newly_failing")]

    def test_that_fails_on_everything_is_never_green(self, metric):
        comparison = run(metric, "hi", "new", None).against(self.base(metric))
        assert comparison.verdict == ("regressed" if metric is CODE else "inconclusive")

    def test_is_asked_even_with_no_budget_for_trials(self, metric):
        comparison = run(metric, "hi", "new", set()).against(self.base(metric), 0)
        assert (comparison.verdict, kinds(comparison)) == stricter(metric)


def test_the_same_judge_is_not_paid_again_for_a_changed_threshold():
    live = run({**POLITE, "threshold": 0.9}, "hi", "judge", {"hi"})
    comparison = live.against(run(POLITE, "hi", "judge", {"hi"}).first_pass())
    assert (kinds(comparison), live.regraded) == ([("chat", 0, "edited")], 0)


def test_new_criteria_are_put_to_the_judge_with_the_bases_reply():
    live = run({**POLITE, "criteria": "It greets."}, "go away", "judge", {"hi"})
    [change] = live.against(run(POLITE, "hi", "judge", {"hi"}).first_pass()).changes
    assert (change.kind, change.edits[0].field) == ("newly_failing", "polite.criteria")


def test_a_judges_fault_on_the_base_is_made_good():
    base = run(POLITE, "hi", "judge", None).first_pass()
    assert run(POLITE, "go away", "judge", {"hi"}).against(base).verdict == "regressed"


def test_a_judges_fault_is_not_hidden_by_a_check_that_already_failed():
    also = [{"metric": "answer"}]
    base = run(POLITE, "no", "judge", {"no"}, also).first_pass()
    assert (
        compare(base, run(POLITE, "no", "judge", None, also).first_pass()).verdict == "inconclusive"
    )


def test_a_grader_that_changes_its_mind_counts_as_edited():
    base = run(CODE, "hi", "same", {"hi"}).first_pass(3)
    comparison = run(CODE, "hi", "same", set()).against(base)
    assert kinds(comparison) == [("chat", 0, "edited")]
    assert "something that the grader reads" in comparison.changes[0].note


def test_a_grader_that_stands_by_the_base_accuses_the_change():
    live = run(CODE, "go away", "same", {"hi"})
    assert live.against(run(CODE, "hi", "same", {"hi"}).first_pass(3)).verdict == "regressed"
    assert live.results.baseline_evidence == ()
