"""Short ways to write cases and replies, and to have `turngate.api` grade them.

Everything here is plain data, as it stands in a suite or a results file. The replay agent gives
the replies, so no process is started.
"""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_core import to_jsonable_python

from tests.shortcuts import no_extra_processes
from turngate import api


def make_case(name, *turns, **fields):
    """Each turn is a dict of a turn's keys, or an (input, ground truth) pair.

    A case's `file` and a turn's `line` are not suite keys: `make_results` stores them as given.
    """
    turns = [t if isinstance(t, dict) else {"input": t[0], "ground_truth": t[1]} for t in turns]
    return {"name": name, "turns": turns, **fields}


def call(name, result=None, error=None, **args):
    return {"name": name, "args": args, "result": result, "error": error}


def fault(kind, message, detail=None):
    """In place of a reply: a `crash`, an `outage` or a `timeout`."""
    return {"kind": kind, "message": message, "detail": detail}


def exchange(response, *calls, **fields):
    """A reply with more to it, such as `asks`, `document`, `stop_reason` or `token_usage`.

    A list of them answers an action turn. Each after the first needs the `input` that the
    scripted user will send.
    """
    return {"response": response, "tool_invocations": calls, **fields}


def make_results(*conversations, suite="finance", settings=None, **fields):
    """Results that are the same wherever and whenever they are made.

    Each conversation is (case, replies of trial 0, replies of trial 1, ...). Each reply is a
    text, a (text, call, ...) tuple, a `fault`, an `exchange` or a list of them.
    `settings` are more keys of the suite, and `fields` replace those of the results file.
    """
    parts = []
    for repeats in sorted({len(trials) for _, *trials in conversations}):
        alike = [each for each in conversations if len(each) == repeats + 1]
        parts.append(as_json(replay(*alike, settings=settings, repeats=repeats)))
    stored = _joined(parts, [case for case, *_ in conversations])
    stored["run"]["suite_files"] = []
    fixed = {"suite": suite, "commit": None, "created_at": "2026-01-01T00:00:00Z", "notices": []}
    return from_json({**stored, **fixed, **fields})


def replay(*conversations, settings=None, **choices):
    """What `api.run` returns. A case's trials are given in turn, and then again from the first."""
    with _folder() as folder, no_extra_processes():
        return api.run(write_replay(folder, *conversations, settings=settings), **choices)


def write_replay(folder, *conversations, settings=None, name="finance"):
    """Writes a suite and the recording that answers it, and returns the suite's path."""
    trials = [
        _recorded_trial(case, number, replies)
        for case, *trials in conversations
        for number, replies in enumerate(trials)
    ]
    _write(folder / f"{name}.replies.json", {"schema_version": 1, "results": trials})
    agent = {"type": "replay", "file": f"{name}.replies.json"}
    cases = [_unplaced(case) for case, *_ in conversations]
    return _write(
        folder / f"{name}.json", {"agent": agent, **(settings or {}), "test_cases": cases}
    )


def as_json(results):
    """The results file as a dict, to be read or altered."""
    with _folder() as folder:
        api.save_results(results, folder / "results.json")
        return json.loads((folder / "results.json").read_bytes())


def from_json(stored):
    with _folder() as folder:
        return api.load_results(_write(folder / "results.json", stored))


def altered(results, /, **fields):
    """The same results with other top-level fields in their file."""
    return from_json({**as_json(results), **fields})


@contextmanager
def _folder():
    with TemporaryDirectory() as name:
        yield Path(name)


def _write(path, value):
    path.write_text(json.dumps(value, default=to_jsonable_python), encoding="utf-8")
    return path


def _unplaced(case):
    turns = [{key: turn[key] for key in turn if key != "line"} for turn in case["turns"]]
    return {**{key: case[key] for key in case if key != "file"}, "turns": turns}


def _recorded_trial(case, number, replies):
    turns = [
        {"turn_index": index, "input": turn["input"], "passed": False, **_recorded(turn, reply)}
        for index, (turn, reply) in enumerate(zip(case["turns"], replies, strict=False))
    ]
    return {"test_name": case["name"], "trial": number, "passed": False, "turns": turns}


def _recorded(turn, reply):
    if isinstance(reply, str):
        reply = exchange(reply)
    elif isinstance(reply, tuple):
        reply = exchange(*reply)
    steps = to_jsonable_python(reply if isinstance(reply, list) else [reply])
    exchanges = [{"input": turn["input"], **step} for step in steps if "kind" not in step]
    return {
        "exchanges": exchanges,
        "fault": steps[-1] if "kind" in steps[-1] else None,
        "token_usage": steps[-1].get("token_usage"),
    }


def _joined(parts, cases):
    """One results file of runs with different repeats, in the order of `cases`."""
    position = {case["name"]: index for index, case in enumerate(cases)}
    results = [trial for part in parts for trial in part["results"]]
    results.sort(key=lambda trial: position[trial["test_name"]])
    for trial in results:
        for turn in trial["turns"]:
            turn["execution_time_ms"] = 0.0
    stored = [case for part in parts for case in part["cases"]]
    stored.sort(key=lambda case: position[case["name"]])
    for case, given in zip(stored, cases, strict=True):
        case["file"] = given.get("file")
        for turn, written in zip(case["turns"], given["turns"], strict=True):
            turn["line"] = written.get("line")
    summary = _summed([part["summary"] for part in parts])
    return {**parts[-1], "summary": summary, "results": results, "cases": stored}


def _summed(summaries):
    if len(summaries) == 1:
        return summaries[0]
    counts = ("total_tests", "passed", "failed", "errored")
    total = {key: sum(each[key] for each in summaries) for key in counts}
    rates = {name: rate for each in summaries for name, rate in each["turn_rates"].items()}
    return {**total, "turn_rates": rates}
