"""BFCL's dialogues as a suite with exact names and arguments, through the command."""

import copy
import json
import random

AGENT = """
import json, pathlib
SCRIPT = json.loads(pathlib.Path(__file__).with_name("script.json").read_text())

async def reply(messages, conversation):
    return {"text": "Done.", "tool_calls": SCRIPT[conversation["case"]][conversation["turn_index"]]}
"""


def suite_of(dialogues):
    def turn(spec):
        expected = [{**call, "exact": True} for call in spec["calls"]]
        tools = {"expected_tools": expected, "tool_order": "in_order"} if expected else {}
        return {"input": spec["user"], "only_expected_tools": True, **tools}

    cases = [{"name": row["id"], "turns": list(map(turn, row["turns"]))} for row in dialogues]
    return {"agent": {"type": "python", "callable": "agent:reply"}, "test_cases": cases}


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


def test_gold_calls_pass_and_the_comparison_names_exactly_the_damaged_turns(
    shared_rows, turngate, tmp_path
):
    dialogues = shared_rows("bfcl_multi_turn_base")
    gold = {row["id"]: [turn["calls"] for turn in row["turns"]] for row in dialogues}
    (tmp_path / "bfcl.json").write_text(json.dumps(suite_of(dialogues)))
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "script.json").write_text(json.dumps(gold))

    base = turngate("run", "bfcl.json", "-o", "base.json")
    assert base.returncode == 0, base.stdout + base.stderr
    results = json.loads((tmp_path / "base.json").read_text(encoding="utf-8"))["results"]
    turns = [turn for result in results for turn in result["turns"]]
    assert [(turn["passed"], turn["tools_matched"]) for turn in turns] == [(True, True)] * 734

    rng, script, damaged = random.Random(1), copy.deepcopy(gold), set()
    for name, fault in zip(
        rng.sample(sorted(gold), 120), ["drop", "change", "move"] * 40, strict=True
    ):
        damaged |= {(name, turn) for turn in damage(script[name], fault, rng)}
    (tmp_path / "script.json").write_text(json.dumps(script))

    head = turngate("run", "bfcl.json", "--baseline", "base.json", "--diff-output", "diff.json")
    assert head.returncode == 1, head.stdout + head.stderr
    changes = json.loads((tmp_path / "diff.json").read_text(encoding="utf-8"))["changes"]
    assert {(change["case"], change["turn_index"]) for change in changes} == damaged
    assert {change["kind"] for change in changes} == {"newly_failing"}
