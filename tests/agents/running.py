"""Runs a suite, given as a dict, through the Python API."""

import json

from turngate import api

# Each case scripts its own reply.
SCRIPTED = "def reply(messages, conversation):\n    return conversation['user_context']['reply']"


def run_suite(folder, agent, cases, **options):

    path = folder / "suite.json"
    path.write_text(json.dumps({"agent": agent, "test_cases": cases}))
    return api.run(path, concurrency=1, **options)


def turns_of(folder, agent, inputs, **options):
    """The only turn of a case for each input."""
    cases = [{"name": f"case {number}", "input": text} for number, text in enumerate(inputs)]
    results = run_suite(folder, agent, cases, **options).results
    return {text: result.transcript()[0] for text, result in zip(inputs, results, strict=True)}


def turns_returning(folder, replies, source=SCRIPTED):
    """The turn of a Python agent that returns each of these values, by their names."""
    (folder / "scripted.py").write_text(source)
    cases = [
        {"name": name, "input": "Hi", "user_context": {"reply": reply}}
        for name, reply in replies.items()
    ]
    results = run_suite(folder, {"type": "python", "callable": "scripted:reply"}, cases)
    return {result.test_name: result.transcript()[0] for result in results.results}


def said(turn):
    assert turn.fault is None, turn.fault
    (exchange,) = turn.exchanges
    return [*exchange.interim_messages, exchange.response]
