from collections import Counter, defaultdict
from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest

from tests.builders import make_case, make_results
from tests.compare.scenes import OUTAGE, compare, counts, task
from turngate.compare.significance import Drop, Levels, is_broken, is_open
from turngate.compare.statistics import Rate, chance_of_at_most, chance_of_drop, stratified_p_value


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


@pytest.mark.parametrize(
    ("base", "head", "first"),
    [((5, 5), (0, 9), 1), ((4, 5), (3, 21), 1), ((10, 10), (6, 10), 10), ((90, 99), (70, 99), 3)],
)
def test_the_chance_of_a_drop_is_that_of_the_most_misleading_pass_rate(stats, base, head, first):
    rates = np.linspace(0, 1, 5001)
    as_bad = stats.binom.cdf(head[0], head[1], rates)
    never_run_again = rates**first * stats.binom.cdf(head[0] - first, head[1] - first, rates)
    if head[0] < first:
        never_run_again = 0
    expected = (stats.binom.sf(base[0] - 1, base[1], rates) * (as_bad - never_run_again)).max()
    assert chance_of_drop(Rate(*base), Rate(*head), first) == pytest.approx(expected, rel=1e-3)


def test_the_outlook_of_further_trials_is_beta_binomial(stats):
    assert chance_of_at_most(4, 18, Rate(1, 3)) == pytest.approx(stats.betabinom.cdf(4, 18, 2, 3))


@cache
def accusing_records(base, repeats, levels, budget=20):
    """Every way in which the sequential test ends in an accusation, and the number of its paths."""
    paths = {Rate(k, repeats): comb(repeats, k) for k in range(repeats)}
    ends = {}
    while paths:
        going_on = defaultdict(float)
        for head, ways in paths.items():
            drop = Drop(base, head, repeats)
            if is_open(drop, levels, repeats + budget - head.trials):
                going_on[Rate(head.passes, head.trials + 1)] += ways
                going_on[Rate(head.passes + 1, head.trials + 1)] += ways
            elif is_broken(drop, levels):
                ends[head] = ways
        paths = going_on
    return ends


@pytest.mark.parametrize(
    ("trials", "repeats", "unsteady"), list(product([3, 5, 10], [1, 3], [0, 20]))
)
def test_early_stopping_keeps_false_alarms_near_the_level_at_every_pass_rate(
    trials, repeats, unsteady
):
    levels, rates = Levels.among(unsteady, mostly_failing=unsteady), np.linspace(0, 1, 201)
    false_alarms = sum(
        comb(trials, passes)
        * ways
        * rates ** (passes + head.passes)
        * (1 - rates) ** (trials - passes + head.failures)
        for passes in range(trials + 1)
        for head, ways in accusing_records(Rate(passes, trials), repeats, levels).items()
    )
    assert 0 < false_alarms.max() < 1.5 * levels.drop


def every(count, record):
    return counts(**{f"t{number}": record for number in range(count)})


@pytest.mark.slow
def test_the_same_drop_takes_more_evidence_among_many_unsteady_turns():
    def kind(others):
        rest = {f"t{number}": others for number in range(40)}
        return compare(counts(a=(5, 5), **rest), counts(a=(1, 8), **rest)).changes[0].kind

    assert (kind((5, 5)), kind((3, 5))) == ("newly_failing", "flaky")


def test_a_longer_baseline_is_held_to_a_stricter_level():
    levels = Levels.among(unsteady=0, mostly_failing=0)
    short, long = Drop(Rate(5, 5), Rate(10, 21), 1), Drop(Rate(10, 10), Rate(15, 21), 1)
    assert chance_of_drop(long.base, long.head, 1) < chance_of_drop(short.base, short.head, 1)
    assert (is_broken(short, levels), is_broken(long, levels)) == (True, False)


def test_one_failure_in_many_trials_is_chance():
    assert compare(counts(a=(60, 60)), counts(a=(59, 60))).verdict == "pass"


@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [((0, 3), (1, 1), "fixed"), ((1, 10), (9, 10), "fixed"), ((2, 3), (1, 1), "flaky")],
)
def test_a_rise_is_a_fix_unless_chance_explains_it(base, head, kind):
    assert compare(counts(a=base), counts(a=head)).changes[0].kind == kind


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
    assert "leave aside turns that fail every trial" in comparison.notes[-1]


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
