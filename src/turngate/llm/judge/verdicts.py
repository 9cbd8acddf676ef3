"""Reads the judge's answers. One that leaves any doubt is invalid, and is never a score.

Code fences, surrounding prose, `<think>` blocks and slips of JSON syntax are fine, if each score
stands as it was read: `"score": 1 out of 5` is not a 1. No verdict, cut-off JSON, a score outside 0
to 1, verdicts that disagree and the wrong number of items are invalid. A verdict that the judge
only quotes from the graded text does not count.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar, get_args

from msgspec import Struct

from turngate.llm.judge.prompts import Rubric
from turngate.results.transcript import ReplyKind

_LAYOUT = re.compile(r"\\+[nrt]?|\s+")
_WORDS = {"true": True, "yes": True, "false": False, "no": False}
# A verdict comes last, and the search for it is quadratic at worst.
_SEARCHED_CHARACTERS = 100_000
_MOST_OBJECTS = 200
_QUOTES = "\"'“”"
_OBJECT_START = re.compile(rf"\{{\s*+[{_QUOTES}]?[\w -]++[{_QUOTES}]?\s*+:")
_WRITTEN = re.compile(
    rf"[{{,\n{_QUOTES}]\s*+(score|kind|verdict)[{_QUOTES}]?\s*+:"
    rf"\s*+[{_QUOTES}]?((?:(?!//)[^,}}\n{_QUOTES}])*+)",
    re.IGNORECASE,
)

T = TypeVar("T")


class InvalidAnswer(Exception):
    """The message says what is wrong with the answer."""


class Verdict(Struct, frozen=True):
    score: float
    reason: str | None = None
    items: list[dict[str, Any]] | None = None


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
    return _own_answer(answer, material, keys, read, lambda verdict: verdict.score)


def read_kind(answer: str, material: str) -> ReplyKind:
    def read(fields: dict[str, Any]) -> ReplyKind:
        label = str(fields["kind"]).strip("\"'`*. \n").lower().replace(" ", "_")
        kinds: tuple[ReplyKind, ...] = get_args(ReplyKind)
        for kind in kinds:
            if label == kind:
                return kind
        raise InvalidAnswer(f'"kind" must be one of {", ".join(kinds)}')

    with suppress(InvalidAnswer):
        return read({"kind": answer})
    return _own_answer(answer, material, ("kind",), read, str)


def _own_answer(
    answer: str,
    material: str,
    keys: tuple[str, ...],
    read: Callable[[dict[str, Any]], T],
    decision: Callable[[T], object],
) -> T:
    """Reads the judge's own JSON, and ignores any object that it quotes from the material."""
    found = list(objects_with(keys, answer))
    if not found:
        raise InvalidAnswer(f'it has no valid JSON object with "{keys[0]}"')
    shown = _LAYOUT.sub("", material)
    own = [read(fields) for source, fields in found if _LAYOUT.sub("", source) not in shown]
    if not own:
        raise InvalidAnswer("it only repeats a verdict that stands in the graded text")
    if len(set(map(decision, own))) > 1:
        raise InvalidAnswer("it has several verdicts that disagree")
    return own[-1]


def _score(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        # Another scale is never guessed at: 1 could be the best of 0 to 1, or the worst of 1 to 5.
        if 0 <= (score := float(value)) <= 1:
            return score
    raise InvalidAnswer('"score" must be a number from 0 to 1')


def _items(value: Any, expected: int | None) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InvalidAnswer('"items" must be a list of objects')
    if expected is not None and len(value) != expected:
        raise InvalidAnswer(f'"items" has {len(value)} entries for {expected} passages')
    verdicts = [_WORDS.get(str(item.get("verdict")).strip().lower()) for item in value]
    if None in verdicts:
        raise InvalidAnswer('each "verdict" must be true or false')
    return [
        {"item": str(item.get("item", "")), "verdict": verdict}
        for item, verdict in zip(value, verdicts, strict=True)
    ]


def _item_score(verdicts: list[bool], rubric: Rubric) -> float:
    if not verdicts:
        if rubric.without_items is None:
            raise InvalidAnswer('"items" is empty')
        return rubric.without_items
    if rubric.scoring == "share":
        return sum(verdicts) / len(verdicts)
    # Average precision.
    ranks = [rank for rank, verdict in enumerate(verdicts, 1) if verdict]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0.0


def objects_with(keys: tuple[str, ...], answer: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields the outermost objects that have one of the keys, each with its source.

    A repair may mend their syntax, never a verdict. They are repaired one by one: given the whole
    answer, json_repair lets the last one win.
    """
    text = answer[-_SEARCHED_CHARACTERS:]
    position = 0
    for _ in range(_MOST_OBJECTS):
        if (match := _OBJECT_START.search(text, position)) is None:
            return
        start, position = match.span()
        try:
            parsed, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            repaired = False
        except (ValueError, RecursionError):
            end = _closing(text, start)
            parsed, repaired = _repair(text[start:end]), True
        fields = {key.lower(): value for key, value in parsed.items()}
        if any(key in fields for key in keys):
            position = end
            if not repaired or _as_written(text[start:end], fields):
                yield text[start:end], fields
    raise InvalidAnswer("it holds too many JSON objects")


def _closing(text: str, start: int) -> int:
    depth = 0
    for bracket in re.finditer(r"[][{}]", text[start:]):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return start + bracket.end()
    raise InvalidAnswer("its JSON is cut off")


def _repair(source: str) -> dict[str, Any]:
    import json_repair

    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json_repair.loads(source), dict):
            return parsed
    raise InvalidAnswer("its JSON is broken")


def _as_written(source: str, fields: dict[str, Any]) -> bool:
    """Whether the repair left each deciding value just as the judge wrote it."""
    listed = fields.get("items")
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    read = [
        (key, _plain(holder[key]))
        for holder in (fields, *items)
        for key in ("score", "kind", "verdict")
        if key in holder
    ]
    written = [(key.lower(), _plain(value)) for key, value in _WRITTEN.findall(source)]
    return len(_OBJECT_START.findall(source)) == 1 + len(items) and sorted(read) == sorted(written)


def _plain(value: object) -> str:
    with suppress(ValueError):
        value = float(str(value))
    return str(value).strip().lower()
