from collections import Counter

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.builders import make_case, make_results, replay
from tests.compare.scenes import CRASH, OUTAGE, TIMEOUT, compare, kinds, reopened

few = settings(max_examples=20)

# Few words, so that inputs repeat and cases resemble each other.
turns = st.lists(
    st.tuples(st.sampled_from(["yes", "next", "the total?", "the sum?"]), st.sampled_from("12")),
    min_size=1,
    max_size=4,
)
suites = st.dictionaries(st.sampled_from("abcdef"), turns, min_size=1).map(
    lambda cases: [make_case(name, *held) for name, held in cases.items()]
)
ANSWERS = st.sampled_from("12")
ANYTHING = st.sampled_from(["1", "2", "1", "2", CRASH, OUTAGE, TIMEOUT])


@st.composite
def conversations(draw, cases=None, replies=ANYTHING, most_trials=4):
    trials = draw(st.integers(1, most_trials))
    return [
        (case, *([draw(replies) for _ in case["turns"]] for _ in range(trials)))
        for case in cases or draw(suites)
    ]


def trials_of(case, results):
    return [trial for trial in results.results if trial.test_name == case["name"]]


@few
@given(conversations())
def test_results_compared_with_themselves_have_no_blocking_change(held):
    results = make_results(*held)
    comparison = compare(results, results)
    assert comparison.verdict != "regressed"
    assert {change.kind for change in comparison.changes} <= {"still_failing", "flaky", "errored"}


@few
@given(conversations(), conversations(), st.randoms())
def test_the_order_of_cases_never_matters(base, head, random):
    def outcome():
        comparison = compare(make_results(*base), make_results(*head))
        changes = sorted(change.model_dump_json() for change in comparison.changes)
        return comparison.verdict, changes, comparison.pass_rate, comparison.notes

    in_order = outcome()
    random.shuffle(base)
    random.shuffle(head)
    assert outcome() == in_order


@few
@given(suites, st.data())
def test_swapping_one_trial_results_swaps_newly_failing_and_fixed(cases, data):
    one, other = (make_results(*data.draw(conversations(cases, ANSWERS, 1))) for _ in range(2))
    swapped = {"newly_failing": "fixed", "fixed": "newly_failing", "still_failing": "still_failing"}
    expected = [(case, turn, swapped[kind]) for case, turn, kind in kinds(compare(one, other))]
    assert kinds(compare(other, one)) == expected


@few
@given(conversations(replies=ANSWERS), conversations(replies=ANSWERS, most_trials=1))
def test_whatever_the_edit_a_green_run_fails_only_turns_that_failed_on_the_base(before, after):
    base, head = make_results(*before), make_results(*after)
    comparison = compare(base, head)
    changes = {(c.case, c.turn_index): c for c in comparison.changes if c.kind != "removed"}
    assert len(changes) + comparison.count("removed") == len(comparison.changes)
    for result in head.results:
        for turn in result.turns:
            if not turn.passed:
                change = changes[result.test_name, turn.turn_index]
                if comparison.verdict == "pass":
                    assert change.base_rate.passes < change.base_rate.trials


@few
@given(suites, st.data())
def test_a_turn_that_got_no_grade_or_always_passed_and_now_never_does_is_not_green(cases, data):
    base = make_results(*data.draw(conversations(cases)))
    head = replay(*data.draw(conversations(cases, most_trials=2)), baseline=base)
    ungraded = any(
        turn.outcome == "errored" for r in head.results if not r.confirming for turn in r.turns
    )
    broken = any(
        all(trial.turns[index].passed for trial in trials_of(case, base))
        and not any(trial.turns[index].passed for trial in trials_of(case, head))
        for case in cases
        for index in range(len(case["turns"]))
    )
    assume(ungraded or broken)
    assert compare(base, head).verdict != "pass"


@few
@given(conversations(), conversations(), st.integers(0, 6))
def test_confirmation_keeps_to_its_budget_and_saved_files_give_the_live_verdict(base, head, budget):
    base = make_results(*base)
    head = replay(*head, baseline=base, confirm=budget)
    confirming = Counter(trial.test_name for trial in head.results if trial.confirming)
    assert max(confirming.values(), default=0) <= budget
    assert compare(base, reopened(head)) == compare(base, head)
    assert compare(head, head).verdict != "regressed"
