"""How a turn's tool calls differ from the base's, in sentences."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from turngate.report.wording import listed, quote
from turngate.results.transcript import ToolInvocation
from turngate.text import json_text

_SHOWN = 3
_NAMES = 8
_ABSENT = object()


def name_changes(before: Sequence[str], after: Sequence[str]) -> str:
    lead = "calls"
    if max(len(before), len(after)) > _NAMES:
        # Long lists are cut, so they start where they part.
        pairs = enumerate(zip(before, after, strict=False))
        same = next((i for i, (old, new) in pairs if old != new), min(len(before), len(after)))
        before, after = before[same:], after[same:]
        lead = f"calls after the first {same:,}" if same else lead
    return f"{lead}: {listed(before, _NAMES) or 'none'} → {listed(after, _NAMES) or 'none'}"


def _differences(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            inner = f"{path}.{key}" if path else str(key)
            yield from _differences(inner, old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def _unmatched(
    calls: Sequence[ToolInvocation], others: Sequence[ToolInvocation]
) -> dict[str, list[ToolInvocation]]:
    """By name, the calls that the other side did not make too."""
    made = {(call.name, repr(call.args)) for call in others}
    by_name: dict[str, list[ToolInvocation]] = {}
    for call in calls:
        if (call.name, repr(call.args)) not in made:
            by_name.setdefault(call.name, []).append(call)
    return by_name


def _argument_sentences(
    before: Sequence[ToolInvocation], after: Sequence[ToolInvocation], told: Sequence[str]
) -> Iterator[str]:
    dropped = _unmatched(before, after)
    for name, calls in _unmatched(after, before).items():
        for old_call, new_call in zip(dropped.get(name, ()), calls, strict=False):
            for path, *values in _differences("", old_call.args, new_call.args):
                old, new = ("absent" if v is _ABSENT else quote(json_text(v), 80) for v in values)
                tool, argument = quote(name, 80), quote(path, 80)
                got = "missing" if values[1] is _ABSENT else new
                as_a_failure = f"{argument} is {got}, expected {old}"
                if not any(tool in cause and as_a_failure in cause for cause in told):
                    yield f"{tool} argument {argument}: {old} → {new}"


def argument_changes(
    before: Sequence[ToolInvocation], after: Sequence[ToolInvocation], told: Sequence[str]
) -> list[str]:
    """But for those of which a sentence in `told` already gives both values."""
    sentences = list(islice(_argument_sentences(before, after, told), _SHOWN + 1))
    return sentences if len(sentences) <= _SHOWN else [*sentences[:_SHOWN], "… and more arguments"]
