"""How a turn's tool calls differ from the base's, in sentences."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from turngate.report.sentences import code_span, code_spans
from turngate.results.transcript import ToolInvocation
from turngate.text import json_text

_SHOWN = 3
_NAMES = 8


def name_changes(before: Sequence[str], after: Sequence[str]) -> str:
    lead = "calls"
    if max(len(before), len(after)) > _NAMES:
        # Long lists are cut, so they start where they part.
        pairs = enumerate(zip(before, after, strict=False))
        same = next((i for i, (old, new) in pairs if old != new), min(len(before), len(after)))
        before, after = before[same:], after[same:]
        lead = f"calls after the first {same:,}" if same else lead
    old, new = (code_spans(names, _NAMES) or "none" for names in (before, after))
    return f"{lead}: {old} → {new}"


class _ComparedWhole:
    """Tells deepdiff not to look inside a value, or a list whose length changed."""

    def match(self, level: Any) -> bool:
        if isinstance(level.t1, list) and isinstance(level.t2, list):
            return len(level.t1) != len(level.t2)
        return not (isinstance(level.t1, dict) and isinstance(level.t2, dict))

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        # To Python, `True` equals 1.
        if level.t1 != level.t2 or isinstance(level.t1, bool) != isinstance(level.t2, bool):
            diff_instance.custom_report_result("values_changed", level)
        return True


def _position(level: Any) -> list[int]:
    """Sorts differences as the arguments were written. deepdiff groups them by kind."""
    if level.up is None:
        return []
    step = level.path(output_format="list")[-1]
    index = step if isinstance(step, int) else list(level.up.t1 | level.up.t2).index(step)
    return [*_position(level.up), index]


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each argument that differs: its path, and its two values, all marked."""
    # Slow to import, and most runs have no two calls to compare.
    from deepdiff import DeepDiff
    from deepdiff.helper import notpresent

    found = DeepDiff(
        old,
        new,
        view="tree",
        custom_operators=[_ComparedWhole()],
        zip_ordered_iterables=True,
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    for level in sorted(chain.from_iterable(found.values()), key=_position):
        steps = level.path(output_format="list")
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
        before, after = (
            "absent" if value is notpresent else code_span(json_text(value), 80)
            for value in (level.t1, level.t2)
        )
        yield code_span(path[1:], 80), before, after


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
            if old_call.args_unknown or new_call.args_unknown:
                continue
            for argument, old, new in _differences(old_call.args, new_call.args):
                tool, got = code_span(name, 80), "missing" if new == "absent" else new
                as_a_failure = f"{argument} is {got}, expected {old}"
                if not any(tool in cause and as_a_failure in cause for cause in told):
                    yield f"{tool} argument {argument}: {old} → {new}"


def argument_changes(
    before: Sequence[ToolInvocation], after: Sequence[ToolInvocation], told: Sequence[str]
) -> list[str]:
    """The changed arguments, but for those whose two values a sentence in `told` gives."""
    sentences = list(islice(_argument_sentences(before, after, told), _SHOWN + 1))
    return sentences if len(sentences) <= _SHOWN else [*sentences[:_SHOWN], "… and more arguments"]
