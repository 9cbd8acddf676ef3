"""Knows other tools' files by their shape, so that none is taken for a suite with wrong keys."""

from collections.abc import Mapping

_SUITE_KEYS = {"test_cases", "include", "agent", "input", "turns", "question", "goal"}
_RECORD = "not a suite; make cases from it with `turngate record --from {file} -o cases.yaml`"
_PROMPTFOO = (
    "is a promptfoo config, not a Turngate suite; `turngate init` starts one, in which a test's "
    "`vars` become a case's `input`, and its `assert` a `ground_truth` or `evaluations`"
)


def is_adk_eval_set(document: object) -> bool:
    match document:
        case {"eval_cases": _} | {"evalCases": _} | [{"name": _, "data": [{"query": _}, *_]}, *_]:
            return True
        case [{"query": _, "expected_tool_use": _} | {"query": _, "reference": _}, *_]:
            return True
    return False


def not_a_suite(document: object, file: str) -> str | None:
    """Says what the file is and what to do with it, if it is another tool's."""
    first = document[0] if document and isinstance(document, list) else document
    if isinstance(first, list) and first:
        first = first[0]
    if not isinstance(first, dict) or not _SUITE_KEYS.isdisjoint(first):
        return None
    if is_adk_eval_set(document):
        kind = "an ADK eval set"
    elif "resourceSpans" in first or "resource_spans" in first:
        kind = "an OpenTelemetry trace"
    elif _is_promptfoo(first):
        return _PROMPTFOO
    elif _is_chat_log(first):
        kind = "a chat log"
    else:
        return None
    return f"is {kind}, {_RECORD.format(file=file)}"


def _is_promptfoo(fields: Mapping[str, object]) -> bool:
    match fields:
        case {"prompts": _} | {"providers": _} | {"targets": _} | {"defaultTest": _}:
            return True
        case {"tests": [dict(test), *_]}:
            return _SUITE_KEYS.isdisjoint(test) and _is_promptfoo(test)
    return "vars" in fields or "assert" in fields


def _is_chat_log(fields: Mapping[str, object]) -> bool:
    match fields:
        case {"messages": list()} | {"traj": list()} | {"values": {"messages": list()}}:
            return True
    # One list of messages, or several by name.
    openings = (value[0] for value in fields.values() if value and isinstance(value, list))
    return _is_message(fields) or (
        len(fields) > 0 and sum(map(_is_message, openings)) == len(fields)
    )


def _is_message(value: object) -> bool:
    match value:
        case {"role": _} | {"lc": _, "kwargs": _} | {"type": _, "data": {"content": _}}:
            return True
        case {"type": "human" | "ai" | "system", "content": _}:
            return True
    return False
