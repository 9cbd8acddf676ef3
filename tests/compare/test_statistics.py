from collections import Counter
from itertools import combinations, product
from math import comb

import numpy as np
import pytest

from tests.builders import make_case, make_results
from tests.compare.scenes import OUTAGE, compare, counts, task
from turngate.compare.statistics import Rate, permutation_p_value, stratified_p_value
from turngate.verdict.belief import RATES, belief_after, spread_of


@pytest.fixture(scope="module")
def stats():
    """Imported late, since it takes seconds and every worker collects this file."""
    from scipy import stats

    return stats


@pytest.mark.parametrize(("base", "head"), [((5, 5), (0, 9)), ((8, 10), (6, 10)), ((2, 7), (3, 4))])
def test_one_conversation_gives_fishers_test(stats, base, head):
    base, head = Rate(*base), Rate(*head)
    table = [[base.passes, base.failures], [head.passes, head.failures]]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert stratified_p_value({(base, head): 1}) == pytest.approx(expected)


@pytest.mark.parametrize(("broke", "fixed", "tolerance"), [(15, 10, 1e-9), (640, 560, 0.01)])
def test_one_trial_a_side_gives_mcnemars_test(stats, broke, fixed, tolerance):
    yes, no = Rate(1, 1), Rate(0, 1)
    strata = {(yes, no): broke, (no, yes): fixed, (yes, yes): 100, (no, no): 7}
    expected = stats.binomtest(fixed, broke + fixed, alternative="less").pvalue
    assert stratified_p_value(strata) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(("times", "tolerance"), [(1, 1e-9), (150, 0.02)])
def test_many_conversations_give_the_sum_of_their_hypergeometric_draws(stats, times, tolerance):
    strata = [((4, 5), (0, 1)), ((1, 3), (1, 2)), ((5, 5), (2, 3)), ((2, 9), (2, 4))] * times
    total = np.ones(1)
    for (b, nb), (h, nh) in strata:
        total = np.convolve(total, stats.hypergeom.pmf(range(nh + 1), nb + nh, b + h, nh))
    expected = total[: sum(h for _, (h, _) in strata) + 1].sum()
    found = stratified_p_value(Counter((Rate(*base), Rate(*head)) for base, head in strata))
    assert found == pytest.approx(expected, rel=tolerance, abs=1e-4 * (times > 1))


def test_whole_trials_are_dealt_as_in_a_permutation_test():
    strata = [((20, 19, 20), (15,)), ((3, 0, 3, 3), (0, 3)), ((5, 4), (5, 2, 1))]
    hands = [list(combinations(base + head, len(head))) for base, head in strata]
    sums = [sum(map(sum, dealt)) for dealt in product(*hands)]
    expected = sum(total <= 15 + 3 + 8 for total in sums) / len(sums)
    assert permutation_p_value(Counter(strata)) == pytest.approx(expected)


SPREAD = spread_of({Rate(15, 15): 30, Rate(10, 15): 15, Rate(0, 15): 5})


@pytest.mark.parametrize("runs", [[(5, 5)], [(5, 5), (0, 1), (1, 1), (2, 3)], [(0, 5), (6, 6)]])
def test_the_odds_of_a_fall_average_one_for_an_unchanged_check(runs):
    """So they pass N at most one time in N, however often they are looked at."""
    belief = belief_after(SPREAD, tuple(Rate(*run) for run in runs))
    chances = [
        sum(
            w * comb(8, k) * p**k * (1 - p) ** (8 - k)
            for p, w in zip(RATES, belief.weights, strict=True)
        )
        for k in range(9)
    ]
    mean = sum(chance * belief.odds_of_fall(Rate(k, 8)) for k, chance in enumerate(chances))
    assert mean == pytest.approx(1)


@pytest.mark.parametrize(
    ("runs", "record"),
    [
        ([(5, 5), (1, 1), (2, 3), (1, 1)], (9, 10)),
        ([(5, 5), *[(1, 1)] * 9, (0, 8), (0, 1)], (0, 9)),
        ([(9, 9), (0, 8), (0, 1), (6, 6), (1, 1)], (7, 7)),
        ([(5, 5), (0, 0), (1, 1)], (6, 6)),
        ([(3000, 3000), (0, 3000)], (0, 3000)),
    ],
)
def test_a_record_goes_back_to_where_the_rate_last_moved(runs, record):
    assert belief_after(SPREAD, tuple(Rate(*run) for run in runs)).record == record


def every(count, record):
    return counts(**{f"t{number}": record for number in range(count)})


@pytest.mark.slow
def test_the_same_drop_takes_more_evidence_among_many_unsteady_turns():
    def kind(others):
        rest = {f"t{number}": others for number in range(40)}
        return compare(counts(a=(12, 12), **rest), counts(a=(3, 10), **rest)).changes[0].kind

    assert (kind((5, 5)), kind((3, 5))) == ("newly_failing", "flaky")


def test_one_failure_in_many_trials_is_chance():
    assert compare(counts(a=(60, 60)), counts(a=(59, 60))).verdict == "pass"


@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [((0, 3), (1, 1), "fixed"), ((1, 10), (9, 10), "fixed"), ((2, 3), (1, 1), "flaky")],
)
def test_a_rise_is_a_fix_unless_chance_explains_it(base, head, kind):
    assert compare(counts(a=base), counts(a=head)).changes[0].kind == kind


@pytest.mark.slow
def test_a_broad_decline_that_no_turn_proves_is_a_regression():
    comparison = compare(every(50, (8, 10)), every(50, (6, 10)))
    assert (comparison.verdict, comparison.count("flaky")) == ("regressed", 50)
    rate = comparison.pass_rate
    assert (rate.before, rate.after, rate.blocks) == (pytest.approx(0.8), pytest.approx(0.6), True)
    assert (rate.low, rate.high) == pytest.approx((-0.258, -0.142), abs=0.001)


def test_the_same_decline_in_a_few_conversations_is_chance():
    comparison = compare(every(4, (8, 10)), every(4, (6, 10)))
    assert comparison.verdict == "pass"
    assert comparison.pass_rate.low < 0 < comparison.pass_rate.high


def test_a_turn_that_always_fails_does_not_mask_a_decline_of_the_others():
    def run(passes):
        cases = [make_case(f"c{n}", (f"Go {n}", "ok"), ("Too hard", "ok")) for n in range(20)]
        trials = [["ok", "no"]] * passes + [["no", "no"]] * (5 - passes)
        return make_results(*((case, *trials) for case in cases))

    comparison = compare(run(4), run(2))
    assert (comparison.verdict, comparison.count("newly_failing")) == ("regressed", 0)


def long_conversations(*trials):
    """Ten of twenty turns each. A trial is the number of its last turns that fail."""
    cases = [make_case(f"c{n}", *((f"Go {n}.{t}", "ok") for t in range(20))) for n in range(10)]
    return make_results(
        *(
            (
                case,
                *(["ok"] * (20 - bad[n % len(bad)]) + ["no"] * bad[n % len(bad)] for bad in trials),
            )
            for n, case in enumerate(cases)
        )
    )


def test_long_conversations_whose_turns_all_got_worse_are_a_decline():
    base = long_conversations([1], [1, 2], [2, 1])
    rate = compare(base, long_conversations([4])).pass_rate
    assert (rate.after, rate.blocks) == (pytest.approx(0.8), True)


def test_turns_that_fail_together_count_as_one_accident():
    base = long_conversations([0], [0], [0])
    rate = compare(base, long_conversations([20, 0, 0, 0, 0])).pass_rate
    assert (rate.before, rate.after, rate.blocks) == (1, pytest.approx(0.8), False)


@pytest.mark.parametrize("edit", [{"input": "Go?"}, {"user_context": {"locale": "en"}}])
def test_a_harmless_edit_does_not_hide_a_decline(edit):
    def run(passes, input="Go", **keys):
        cases = [make_case(f"c{n}", (f"{n}: {input}", "ok"), **keys) for n in range(30)]
        return make_results(*((c, *[["ok"]] * passes, *[["no"]] * (3 - passes)) for c in cases))

    comparison = compare(run(3), run(2, **edit))
    assert (comparison.verdict, comparison.pass_rate.blocks) == ("regressed", True)


def test_an_outage_is_not_a_decline():
    head = make_results(*((task(f"t{number}"), [OUTAGE]) for number in range(50)))
    comparison = compare(every(50, (3, 3)), head)
    assert (comparison.verdict, comparison.pass_rate) == ("inconclusive", None)


def test_stricter_expectations_are_not_a_decline():
    def run(truth):
        cases = [make_case(f"c{number}", (f"Go {number}", truth)) for number in range(30)]
        return make_results(*((case, ["red"], ["red"], ["red"], ["red fox"]) for case in cases))

    comparison = compare(run("red"), run("red fox"))
    assert (comparison.verdict, comparison.count("edited")) == ("pass", 30)
