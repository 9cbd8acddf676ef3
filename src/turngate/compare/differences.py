"""Finds what differs between two runs' turns, or two versions of a test, with deepdiff."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from math import fsum
from typing import Any, Literal

from msgspec import Struct

from turngate.results.check import SCORE_DIGITS
from turngate.results.record import GradedTurn
from turngate.results.transcript import ToolInvocation

FieldPath = tuple[Any, ...]
TurnPart = Literal["outcome", "scores", "calls", "arguments", "agent"]
_Arguments = dict[str, dict[int, dict[str, Any]]]

# Scores are means over a side's trials. The other parts are those of its first trial.
_PROJECTIONS: dict[TurnPart, Callable[[Sequence[GradedTurn]], Any]] = {
    "outcome": lambda trials: trials[0].outcome,
    "scores": lambda trials: {name: mean(each) for name, each in scores_by_check(trials).items()},
    "calls": lambda trials: trials[0].tool_calls,
    "agent": lambda trials: trials[0].exchanges[-1].agent if trials[0].exchanges else None,
}


class FieldChange(Struct, frozen=True):
    """One value that differs. It is None on a side that lacks it."""

    path: FieldPath
    before: Any
    after: Any
    kind: Literal["changed", "added", "removed"] = "changed"


def turn_differences(
    base: Sequence[GradedTurn], head: Sequence[GradedTurn], *parts: TurnPart
) -> list[FieldChange]:
    """Compares some trials of one turn on each side. Each path starts with one of `parts`."""
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    for part in parts:
        if part == "arguments":
            before[part], after[part] = _arguments(base[0], head[0])
        else:
            before[part], after[part] = _PROJECTIONS[part](base), _PROJECTIONS[part](head)
    return differences(before, after, inside_lists=True)


def scores_by_check(trials: Sequence[GradedTurn]) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = {}
    for check in chain.from_iterable(trial.checks for trial in trials):
        if check.score is not None:
            scores.setdefault(check.id, []).append(check.score)
    return scores


def mean(scores: Sequence[float]) -> float:
    # Rounded, so that the mean of equal scores is that score.
    return round(fsum(scores) / len(scores), SCORE_DIGITS)


def _arguments(base: GradedTurn, head: GradedTurn) -> tuple[_Arguments, _Arguments]:
    """Keys each changed call by its tool and its place among that tool's changed calls.

    With these keys, an inserted call cannot shift the others and pair the wrong ones.
    """
    before: _Arguments = {}
    after: _Arguments = {}
    dropped = _made_only_here(base.tool_invocations, head.tool_invocations)
    for tool, calls in _made_only_here(head.tool_invocations, base.tool_invocations).items():
        for place, (old, new) in enumerate(zip(dropped.get(tool, ()), calls, strict=False)):
            if not (old.args_unknown or new.args_unknown):
                before.setdefault(tool, {})[place] = old.args
                after.setdefault(tool, {})[place] = new.args
    return before, after


def _made_only_here(
    calls: Sequence[ToolInvocation], others: Sequence[ToolInvocation]
) -> dict[str, list[ToolInvocation]]:
    made_there = {(call.name, repr(call.args)) for call in others}
    by_tool: dict[str, list[ToolInvocation]] = {}
    for call in calls:
        if (call.name, repr(call.args)) not in made_there:
            by_tool.setdefault(call.name, []).append(call)
    return by_tool


def differences(
    before: Mapping[str, Any], after: Mapping[str, Any], *, inside_lists: bool = False
) -> list[FieldChange]:
    """Lists the values that differ, in the order in which their keys were written.

    A list is one value, unless `inside_lists` is set and its length is the same on both sides.
    """
    # deepdiff is slow to import and to run, so it sees only the keys whose values differ.
    unequal = [
        key
        for key in {**before, **after}
        if (key in before) != (key in after) or canonical(before[key]) != canonical(after[key])
    ]
    if not unequal:
        return []
    from deepdiff import DeepDiff
    from deepdiff.helper import notpresent

    old, new = ({key: side[key] for key in unequal if key in side} for side in (before, after))
    found = DeepDiff(
        old,
        new,
        view="tree",
        custom_operators=[_WholeValues(inside_lists)],
        zip_ordered_iterables=True,
        # Otherwise two mappings that share few keys are reported as one change, at their root.
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    changes = []
    for level in sorted(chain.from_iterable(found.values()), key=_position):
        path = tuple(level.path(output_format="list"))
        if level.t1 is notpresent:
            changes.append(FieldChange(path, None, level.t2, "added"))
        elif level.t2 is notpresent:
            changes.append(FieldChange(path, level.t1, None, "removed"))
        else:
            changes.append(FieldChange(path, level.t1, level.t2))
    return changes


class _WholeValues(Struct, frozen=True):
    """A deepdiff operator that compares as JSON whatever deepdiff should not look inside."""

    inside_lists: bool

    def match(self, level: Any) -> bool:
        if self.inside_lists and isinstance(level.t1, list) and isinstance(level.t2, list):
            return len(level.t1) != len(level.t2)
        return not (isinstance(level.t1, dict) and isinstance(level.t2, dict))

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        if canonical(level.t1) != canonical(level.t2):
            diff_instance.custom_report_result("values_changed", level)
        return True


def _position(level: Any) -> list[int]:
    """Gives the place of each key on the path. deepdiff itself groups differences by kind."""
    if (parent := level.up) is None:
        return []
    step = level.path(output_format="list")[-1]
    index = step if isinstance(parent.t1, list) else list(parent.t1 | parent.t2).index(step)
    return [*_position(parent), index]


def canonical(value: Any) -> str:
    """Writes a value as JSON that is equal for 1 and 1.0, but not for 1 and true."""
    return json.dumps(_normalised(value), sort_keys=True, default=str)


def _normalised(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {str(key): _normalised(item) for key, item in value.items()}
    return [_normalised(item) for item in value] if isinstance(value, list | tuple) else value
