"""Each call serves one entry of `expected_tools`, and as many entries as possible are served."""

import inspect
import random
import sys
from functools import cache

import pytest

from tests.builders import call
from tests.checks.one_turn import graded_turns

CALLS = 6


def turn_wanting(wants, calls, **keys):
    """A turn and its reply. Entry n is met by the calls whose positions are in `wants[n]`."""
    expected = [{"name": "t", "args": {f"fits{n}": True}} for n in range(len(wants))]
    made = [call("t") for _ in range(calls)]
    for n, positions in enumerate(wants):
        for position in positions:
            made[position]["args"][f"fits{n}"] = True
    return {"expected_tools": expected, **keys}, ("Done.", *made)


def most_by_trying_everything(wants, *, in_order):
    @cache
    def best(index, used):
        if index == len(wants):
            return 0
        free = [i for i in wants[index] - used if not in_order or i > max(used, default=-1)]
        return max([best(index + 1, used), *(1 + best(index + 1, used | {i}) for i in free)])

    return best(0, frozenset())


@pytest.mark.parametrize("order", ["any", "in_order"])
def test_no_pairing_is_larger(order):
    chance = random.Random(0)
    rows = [
        [
            set(chance.sample(range(CALLS), chance.randint(0, 3)))
            for _ in range(chance.randint(1, 7))
        ]
        for _ in range(200)
    ]
    turns = graded_turns(turn_wanting(wants, CALLS, tool_order=order) for wants in rows)
    for wants, turn in zip(rows, turns, strict=True):
        missing = sum(problem.kind == "missing" for problem in turn.tool_problems)
        served = most_by_trying_everything(wants, in_order=False)
        in_place = most_by_trying_everything(wants, in_order=order == "in_order")
        assert missing == len(wants) - served, wants
        assert (len(turn.tool_problems) > missing) is (in_place < served), wants


def test_a_chain_of_moves_longer_than_the_stack_is_followed_to_its_end():
    length, usual = 200, sys.getrecursionlimit()
    wants = [*({position, position + 1} for position in range(length - 1)), {0}]
    graded_turns([turn_wanting([{0}], 1)])  # Imports need a deep stack.
    sys.setrecursionlimit(len(inspect.stack(0)) + length)
    try:
        [turn] = graded_turns([turn_wanting(wants, length)])
    finally:
        sys.setrecursionlimit(usual)
    assert turn.tools_matched
