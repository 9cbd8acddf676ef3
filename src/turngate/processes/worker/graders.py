"""Builds a code grader's context, and checks what the grader returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from .loading import ContractError
from .wire import attribute, printed, simplified

_VERDICT_KEYS = ("score", "passed", "reason", "details")
_EXPECTED = "return a bool, a score from 0 to 1, or score, passed, reason and details"


class ReadOnly:
    """Holds fields that can be read as attributes or as items, and cannot be set."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.__dict__.update(fields)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f'{type(self).__name__} is read-only: cannot set "{name}"')

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f'{type(self).__name__} is read-only: cannot delete "{name}"')

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.__dict__.items())
        return f"{type(self).__name__}({fields})"


class GraderContext(ReadOnly):
    pass


def grader_context(fields: Mapping[str, Any]) -> GraderContext:
    lists = {
        name: tuple(ReadOnly(_with_reply(exchange)) for exchange in fields[name])
        for name in ("history", "exchanges")
    }
    passages = tuple(fields["retrieval_context"])
    return GraderContext({**_with_reply(fields), **lists, "retrieval_context": passages})


def _with_reply(fields: Mapping[str, Any]) -> dict[str, Any]:
    calls = tuple(map(ReadOnly, fields["tool_invocations"]))
    return {**fields, "messages": tuple(fields["messages"]), "tool_invocations": calls}


def as_verdict(result: Any) -> dict[str, Any]:
    """Reads a grader's result. Anything unclear, such as `None`, raises `ContractError`."""
    fields = _fields(result)
    score, passed = _scalar(fields.get("score")), _scalar(fields.get("passed"))
    if passed is not None and not isinstance(passed, bool):
        raise ContractError(
            f'returned "passed" of type {type(passed).__name__}; it must be True or False'
        )
    if score is None and passed is None:
        raise ContractError(f'returned neither "score" nor "passed"; {_EXPECTED}')
    if score is None:
        score = passed
    if not isinstance(score, (int, float)):
        raise ContractError(f'returned "score" of type {type(score).__name__}; it must be a number')
    if not 0 <= score <= 1:
        raise ContractError(f"returned the score {printed(score)[:40]}; it must be from 0 to 1")
    reason = fields.get("reason")
    return {
        "score": float(score),
        "passed": passed,
        "reason": None if reason is None else printed(reason),
        "details": fields.get("details"),
    }


def _scalar(value: Any) -> Any:
    """Converts a NumPy number, a `Decimal` or a `Fraction` to a plain number."""
    if type(value).__name__ in ("Decimal", "Fraction"):
        return float(value)
    return simplified(value) if hasattr(type(value), "tolist") else value


def _fields(result: Any) -> Mapping[str, Any]:
    result = _scalar(result)
    if isinstance(result, bool):
        return {"passed": result}
    if isinstance(result, (int, float)):
        return {"score": result}
    if isinstance(result, Mapping):
        unknown = [key for key in result if key not in _VERDICT_KEYS]
        if unknown:
            raise ContractError(
                f'returned the unknown key "{printed(unknown[0])[:80]}"; {_EXPECTED}'
            )
        return result
    if hasattr(result, "score") or hasattr(result, "passed"):
        return {key: attribute(result, key) for key in _VERDICT_KEYS}
    what = "None" if result is None else f"a value of type {type(result).__name__}"
    raise ContractError(f"returned {what}; {_EXPECTED}")
