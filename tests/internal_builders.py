"""Builders for the tests that still reach below `turngate.api`. New tests use `builders`."""

from datetime import UTC, datetime

from turngate.checks.case import grade_case
from turngate.results.record import Results
from turngate.results.summary import summarise
from turngate.results.transcript import Exchange, Fault, ToolInvocation, TurnTranscript
from turngate.suite.models import Case
from turngate.version import GRADING_VERSION, VERSION


def make_case(name, *turns, **fields):
    """Each turn is a dict of `Turn`'s fields, or an (input, ground truth) pair."""
    turns = [t if isinstance(t, dict) else {"input": t[0], "ground_truth": t[1]} for t in turns]
    fields.setdefault("evaluations", [{"metric": "answer"}])
    return Case.model_validate({"name": name, "turns": turns, **fields})


def call(name, result=None, error=None, **args):
    return ToolInvocation(name=name, args=args, result=result, error=error)


def make_transcript(case, *replies):
    """Each reply is a text, a (text, call, ...) tuple, a list of `Exchange`, or a `Fault`."""
    turns, fault = [], None
    for index, turn in enumerate(case.turns):
        if fault is not None:
            turns.append(TurnTranscript(input=turn.input, fault=fault, skipped=True))
            continue
        reply = replies[index]
        if isinstance(reply, Fault):
            fault = reply
            turns.append(TurnTranscript(input=turn.input, fault=fault))
            continue
        if not isinstance(reply, list):
            text, *calls = (reply,) if isinstance(reply, str) else reply
            reply = [Exchange(input=turn.input, response=text, tool_invocations=calls)]
        turns.append(TurnTranscript(input=turn.input, exchanges=reply))
    return tuple(turns)


def make_results(*conversations, suite="finance", **fields):
    """Each conversation is (case, replies of trial 0, replies of trial 1, ...)."""
    graded = [
        grade_case(case, make_transcript(case, *replies), trial=trial)
        for case, *trials in conversations
        for trial, replies in enumerate(trials)
    ]
    cases = [case for case, *_ in conversations]
    fields.setdefault("created_at", datetime(2026, 1, 1, tzinfo=UTC))
    fields.setdefault("versions", {"turngate": VERSION, "grading": GRADING_VERSION})
    return Results(
        suite=suite, summary=summarise(graded, cases), results=graded, cases=cases, **fields
    )
