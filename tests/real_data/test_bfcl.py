"""BFCL's dialogues as a suite with exact names and arguments."""

import copy
import random

from tests.builders import replay
from turngate import api


def conversations(dialogues, script):
    def turn(spec):
        expected = [{**call, "exact": True} for call in spec["calls"]]
        tools = {"expected_tools": expected, "tool_order": "in_order"} if expected else {}
        return {"input": spec["user"], "only_expected_tools": True, **tools}

    for row in dialogues:
        case = {"name": row["id"], "turns": list(map(turn, row["turns"]))}
        yield case, [("Done.", *calls) for calls in script[row["id"]]]


def changed(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, list):
        return [*value, "extra"]
    if isinstance(value, dict):
        return {key: changed(inner) for key, inner in value.items()}
    return value + ("x" if isinstance(value, str) else 1)


def damage(turns, fault, rng):
    """Seeds one fault in a dialogue, and returns the indexes of the turns that it touched."""
    spots = [
        (t, c) for t, calls in enumerate(turns) for c, call in enumerate(calls) if call["args"]
    ]
    turn, position = rng.choice(spots)
    if fault == "change":
        args = turns[turn][position]["args"]
        key = rng.choice(sorted(args))
        args[key] = changed(args[key])
        return {turn}
    taken = turns[turn].pop(position)
    # `count` is a minimum, so a second copy of an expected call would damage nothing.
    others = [t for t, calls in enumerate(turns) if t != turn and taken not in calls]
    if fault == "drop" or not others:
        return {turn}
    target = rng.choice(others)
    turns[target].append(taken)
    return {turn, target}


def test_gold_calls_pass_and_the_comparison_names_exactly_the_damaged_turns(shared_rows):
    dialogues = shared_rows("bfcl_multi_turn_base")
    gold = {row["id"]: [turn["calls"] for turn in row["turns"]] for row in dialogues}

    base = replay(*conversations(dialogues, gold))
    turns = [turn for trial in base.results for turn in trial.turns]
    assert [(turn.passed, turn.tools_matched) for turn in turns] == [(True, True)] * 734

    rng, script, damaged = random.Random(1), copy.deepcopy(gold), set()
    for name, fault in zip(
        rng.sample(sorted(gold), 120), ["drop", "change", "move"] * 40, strict=True
    ):
        damaged |= {(name, turn) for turn in damage(script[name], fault, rng)}

    compared = api.compare(base, replay(*conversations(dialogues, script)))
    assert compared.verdict == "regressed"
    assert {(change.case, change.turn_index) for change in compared.changes} == damaged
    assert {change.kind for change in compared.changes} == {"newly_failing"}
