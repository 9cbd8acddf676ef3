"""Reads the judge's answers. One that leaves any doubt is unreadable, and is never a score."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from turngate.llm.judge.near_json import Unreadable, objects_with
from turngate.llm.judge.prompts import Rubric
from turngate.results.transcript import ReplyKind

_LAYOUT = re.compile(r"\\+[nrt]?|\s+")
_WORDS = {"true": True, "yes": True, "false": False, "no": False}

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Verdict:
    score: float
    reason: str | None = field(default=None, compare=False)
    items: list[dict[str, Any]] | None = field(default=None, compare=False)


def read_verdict(answer: str, material: str, rubric: Rubric, passages: int) -> Verdict:
    def read(fields: dict[str, Any]) -> Verdict:
        reason = fields.get("reason") or fields.get("reasoning") or fields.get("explanation")
        reason = reason.strip() if isinstance(reason, str) else None
        if not rubric.has_items or "items" not in fields:
            score = _score(fields.get("score"))
            return Verdict(float(score == 1) if rubric.scoring == "strict" else score, reason)
        items = _items(fields["items"], passages if rubric.by_passage else None)
        return Verdict(_item_score([item["verdict"] for item in items], rubric), reason, items)

    keys = ("items", "score") if rubric.has_items else ("score",)
    return _the_one(answer, material, keys, read)


def read_kind(answer: str, material: str) -> ReplyKind:
    def read(fields: dict[str, Any]) -> ReplyKind:
        label = str(fields["kind"]).strip("\"'`*. \n").lower().replace(" ", "_")
        kinds: tuple[ReplyKind, ...] = get_args(ReplyKind)
        for kind in kinds:
            if label == kind:
                return kind
        raise Unreadable(f'"kind" must be one of {", ".join(kinds)}')

    with suppress(Unreadable):
        return read({"kind": answer})
    return _the_one(answer, material, ("kind",), read)


def _the_one(
    answer: str, material: str, keys: tuple[str, ...], read: Callable[[dict[str, Any]], T]
) -> T:
    """What the answer's own JSON says. An object quoted from the material is not the judge's."""
    found = list(objects_with(keys, answer))
    if not found:
        raise Unreadable(f'it has no valid JSON object with "{keys[0]}"')
    shown = _LAYOUT.sub("", material)
    own = [read(fields) for source, fields in found if _LAYOUT.sub("", source) not in shown]
    if not own:
        raise Unreadable("it only repeats a verdict that stands in the graded text")
    if any(other != own[-1] for other in own):
        raise Unreadable("it has several verdicts that disagree")
    return own[-1]


def _score(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        # Another scale is never guessed at: 1 could be the best of 0 to 1, or the worst of 1 to 5.
        if 0 <= (score := float(value)) <= 1:
            return score
    raise Unreadable('"score" must be a number from 0 to 1')


def _items(value: Any, expected: int | None) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Unreadable('"items" must be a list of objects')
    if expected is not None and len(value) != expected:
        raise Unreadable(f'"items" has {len(value)} entries for {expected} passages')
    verdicts = [_WORDS.get(str(item.get("verdict")).strip().lower()) for item in value]
    if None in verdicts:
        raise Unreadable('each "verdict" must be true or false')
    return [
        {"item": str(item.get("item", "")), "verdict": verdict}
        for item, verdict in zip(value, verdicts, strict=True)
    ]


def _item_score(verdicts: list[bool], rubric: Rubric) -> float:
    if not verdicts:
        if rubric.without_items is None:
            raise Unreadable('"items" is empty')
        return rubric.without_items
    if rubric.scoring == "share":
        return sum(verdicts) / len(verdicts)
    # Average precision.
    ranks = [rank for rank, verdict in enumerate(verdicts, 1) if verdict]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0.0
