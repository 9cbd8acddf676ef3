"""Asks deepdiff where two keyed projections differ."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

FieldPath = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FieldChange:
    path: FieldPath
    # None: absent on that side.
    before: Any
    after: Any


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    """In the order of their paths. A list is one value, so no insertion can shift its items."""
    old, new = _projected(before), _projected(after)
    unequal = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    if not unequal:
        return []
    texts = (json.dumps({key: side[key] for key in unequal if key in side}) for side in (old, new))
    return [FieldChange(path, _at(before, path), _at(after, path)) for path in _paths(*texts)]


def canonical(value: Any) -> str:
    """Equal for 1 and 1.0, but not for 1 and true."""
    return json.dumps(_normalised(value), sort_keys=True, default=str)


# Given as text, since most changed turns of a run differ in the very same way.
@lru_cache(maxsize=4096)
def _paths(before: str, after: str) -> tuple[FieldPath, ...]:
    from deepdiff import DeepDiff

    found = DeepDiff(
        json.loads(before),
        json.loads(after),
        view="tree",
        # Or projections that share few keys would be one change, at their root.
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    levels = (level for kind in found.values() for level in kind)
    return tuple(sorted(tuple(level.path(output_format="list")) for level in levels))


def _projected(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _projected(value) if isinstance(value, dict) else canonical(value)
        for key, value in tree.items()
    }


def _normalised(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {str(key): _normalised(item) for key, item in value.items()}
    return [_normalised(item) for item in value] if isinstance(value, list | tuple) else value


def _at(tree: Any, path: FieldPath) -> Any:
    for key in path:
        tree = tree.get(key) if isinstance(tree, Mapping) else None
    return tree
