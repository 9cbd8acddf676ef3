from itertools import combinations

import pytest

from tests.builders import fault, make_case, replay

# One letter a trial: passed, failed, errored.
REPLIES = {"p": "1", "f": "0", "e": fault("outage", "HTTP 503")}


def summary(*histories, gate="all", **choices):
    conversations = [
        (make_case(f"case {n}", (f"q{n}", "1"), gate=gate), *([REPLIES[mark]] for mark in history))
        for n, history in enumerate(histories)
    ]
    return replay(*conversations, **{"repeats": len(histories[0]), **choices}).summary


def counts(summary):
    return summary.total_tests, summary.passed, summary.failed, summary.errored


def test_cases_are_counted_and_an_outage_is_among_those_that_did_not_pass():
    single = summary("p", "f", "e")
    assert counts(single) == (3, 1, 2, 1)
    assert single.pass_power_k == single.pass_at_k == single.turn_rates == {}


@pytest.mark.parametrize(
    ("gate", "history", "expected"),
    [
        ("all", "pp", (1, 1, 0, 0)),
        ("all", "pf", (1, 0, 1, 0)),
        ("all", "pe", (1, 0, 1, 1)),
        ("all", "fe", (1, 0, 1, 0)),
        ("any", "fp", (1, 1, 0, 0)),
        ("any", "ep", (1, 1, 0, 0)),
        ("any", "ff", (1, 0, 1, 0)),
        ("any", "fe", (1, 0, 1, 1)),
    ],
)
def test_the_gate_decides_a_repeated_case(gate, history, expected):
    assert counts(summary(history, gate=gate)) == expected


@pytest.mark.parametrize("gate", ["all", "any"])
def test_confirming_trials_play_no_part(gate):
    base = replay((make_case("case 0", ("q0", "1"), gate=gate), ["1"]), repeats=3)
    assert summary("fpppp", gate=gate, repeats=1, baseline=base) == summary("f", gate=gate)
    assert summary("pfffff", gate=gate, repeats=2, baseline=base) == summary("pf", gate=gate)


def test_errored_trials_are_not_failures_in_the_rates():
    rates = summary("ppe", "pee", "eee")
    assert rates.pass_power_k == rates.pass_at_k == {"1": 1.0, "2": 1.0}


@pytest.mark.parametrize("history", ["pp", "ff", "pf", "fpf", "ppfp", "fpffp", "pfppfpp"])
def test_the_estimates_are_the_share_of_all_subsets_of_trials(history):
    rates = summary(history)
    for k in range(1, len(history) + 1):
        subsets = list(combinations(history, k))
        every = sum("f" not in subset for subset in subsets) / len(subsets)
        some = sum("p" in subset for subset in subsets) / len(subsets)
        assert (rates.pass_power_k[str(k)], rates.pass_at_k[str(k)]) == pytest.approx((every, some))


def test_each_turn_has_its_own_rate():
    case = make_case("two", ("a", "1"), ("b", "1"))
    trials = [("1", "1"), ("1", "0"), ("1", REPLIES["e"])]
    rates = replay((case, *trials), repeats=3).summary.turn_rates["two"]
    assert [(rate.passes, rate.trials) for rate in rates] == [(3, 3), (1, 2)]


def test_tau_benchs_rewards_give_its_published_figures(shared_rows):
    histories = {}
    for row in shared_rows("tau_airline_gpt4o"):
        histories.setdefault(row["task_id"], []).append("p" if row["reward"] == 1 else "f")
    rates = summary(*histories.values()).pass_power_k
    assert [round(rate, 3) for rate in rates.values()] == [0.420, 0.273, 0.220, 0.200]
