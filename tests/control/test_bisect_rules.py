"""The pure parts of the search for a guilty edit: which trial comes next, and what a hunk is."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turngate.compare.statistics import Rate
from turngate.control.bisect.belief import Observation
from turngate.control.bisect.hunks import ChangedFile, Version, hunks_of, with_hunks
from turngate.control.bisect.search import Break, Try, next_step


@pytest.fixture(autouse=True)
def _default_inputs():
    """These tests need no runner."""


def search(live, recorded=None, hunks=12, budget=30):
    """Each function gives a subset's outcome."""
    broken, seen = Break(hunks, Rate(9, 10), Rate(0, 6), Rate(4, 4), recorded is not None), []
    while isinstance(step := next_step(broken, seen, budget - live_trials(seen)), Try):
        outcome = (live if step.live else recorded)(step.subset)
        seen.append(Observation(step.subset, outcome, step.live))
    return step, seen


def live_trials(seen):
    return sum(each.live for each in seen)


def fails_with(*guilty):
    return lambda subset: "failed" if subset.issuperset(guilty) else "passed"


@pytest.mark.parametrize(("hunks", "guilty"), [(1, 0), (2, 0), (12, 0), (12, 11), (100, 63)])
def test_a_hunk_is_named_after_the_change_has_passed_without_it(hunks, guilty):
    found, seen = search(fails_with(guilty), hunks=hunks)

    assert (found.outcome, found.hunks) == ("one", {guilty})
    assert found.contrast.without_it.passes >= 3
    assert Observation(frozenset(range(hunks)), "failed", live=True) in seen


def test_no_live_trial_is_spent_on_hunks_that_change_no_request():
    def recorded(subset):
        return "differs" if 7 in subset else "passed"

    found, seen = search(fails_with(7), recorded, hunks=30)

    assert found.hunks == {7}
    everything = frozenset(range(30))
    assert {each.subset for each in seen if each.live} == {
        everything,
        everything - {7},
        found.hunks,
    }


def test_a_break_that_only_a_live_model_shows_is_not_put_down_to_a_prompt_edit():
    found, _ = search(fails_with(3), lambda subset: "differs" if 7 in subset else "passed")

    assert (found.outcome, found.hunks) == ("one", {3})


@pytest.mark.parametrize("halves", [(0, 11), (1, 2), (4, 6)])
def test_half_of_a_rename_is_not_blamed_for_failing_without_the_other(halves):
    def live(subset):
        return "failed" if 5 in subset or len(subset.intersection(halves)) == 1 else "passed"

    found, _ = search(live)

    assert found.contrast is None or found.hunks == {5}


@pytest.mark.parametrize("budget", range(7))
def test_with_too_few_trials_nothing_is_named(budget):
    found, seen = search(fails_with(5), hunks=30, budget=budget)

    assert (found.outcome, found.contrast, live_trials(seen)) == ("unfinished", None, budget)
    assert 5 in found.hunks


def test_an_outage_ends_the_search():
    found, seen = search(lambda subset: "ungraded")

    assert (found.outcome, len(seen)) == ("unfinished", 3)


@pytest.mark.slow
def test_nothing_is_named_when_only_the_whole_change_runs():
    found, _ = search(lambda subset: {0: "passed", 12: "failed"}.get(len(subset), "unrunnable"))

    assert found.contrast is None


def test_a_removed_line_stands_where_the_next_one_does():
    old, new = (Version(text, "file") for text in (b"a\nb\nc\nd\n", b"a\r\nc\r\n"))

    hunks = hunks_of(ChangedFile("prompt.txt", old, new))

    assert [(hunk.removed, hunk.place()) for hunk in hunks] == [
        ([b"b\n"], (2, 2)),
        ([b"d\n"], (2, 2)),
    ]


@pytest.mark.slow
@settings(deadline=None)
@given(*[st.text("ab\n", max_size=14).map(lambda text: Version(text.encode(), "file"))] * 2)
def test_a_subset_of_hunks_changes_just_its_own_lines(old, new):
    hunks = hunks_of(ChangedFile("file", old, new))

    for size in range(len(hunks) + 1):
        for subset in combinations(hunks, size):
            lines = old.lines
            for hunk in reversed(subset):
                lines[hunk.old] = hunk.added
            assert with_hunks(hunks, subset).data == b"".join(lines)
