"""Which edits make a test accept more."""

from collections.abc import Callable
from typing import Any

from turngate.compare.differences import FieldChange, canonical

_Rule = Callable[[Any, Any], bool]


def _dropped(before: Any, after: Any) -> bool:
    return before is not None and after is None


def _lowered(before: Any, after: Any) -> bool:
    return before is not None and (after is None or after < before)


def _raised(before: Any, after: Any) -> bool:
    return after is not None and after > (before or 0)


def _lifted(before: Any, after: Any) -> bool:
    """Of a limit, where none is the highest."""
    return before is not None and (after is None or after > before)


def _turned_on(before: Any, after: Any) -> bool:
    return bool(after) and not before


def _turned_off(before: Any, after: Any) -> bool:
    return bool(before) and not after


def _shrunk(before: Any, after: Any) -> bool:
    return not _items(before) <= _items(after)


def _grown(before: Any, after: Any) -> bool:
    return _shrunk(after, before)


def _items(value: Any) -> set[str]:
    return set(map(canonical, value if isinstance(value, list | tuple) else filter(None, [value])))


def _never(before: Any, after: Any) -> bool:
    return False


# By the setting's name. Any other is loosened by being dropped.
_RULES: dict[str, _Rule] = {
    "threshold": _lowered,
    "count": _lowered,
    "absolute_tolerance": _raised,
    "relative_tolerance": _raised,
    "max_count": _lifted,
    "max_exchanges": _lifted,
    "max_drop": _lifted,
    "max_token_increase": _lifted,
    "max_latency_increase": _lifted,
    "case_insensitive": _turned_on,
    "strip_whitespace": _turned_on,
    "strip_punctuation": _turned_on,
    "accept_percent": _turned_on,
    "accept_thousands_separators": _turned_on,
    "wordnet": _turned_on,
    "exact": _turned_off,
    "successful": lambda before, after: before is True or after is False,
    "successful_calls_only": _turned_off,
    "strict_mode": _turned_off,
    "require_context": _turned_off,
    "only_expected_tools": _turned_off,
    "asked_first_required": _turned_off,
    "forbidden_tools": _shrunk,
    "visualizations": _shrunk,
    "allowed_tools": _grown,
    "value": lambda before, after: after is not None and _items(after) < _items(before),
    "tool_order": lambda before, after: after == "any",
    "gate": lambda before, after: after == "any",
    **dict.fromkeys(
        ("response_path", "model", "clarification_reply", "default_reply", "user", "user_context"),
        _never,
    ),
}
# Below these, keys are the user's own words and not our settings.
_MATCHERS = frozenset({"args", "success_when", "schema"})
_FREE_FORM = frozenset({"turn_config", "user_context", "clarifying_answers", "model", "user"})


def loosens(difference: FieldChange) -> bool:
    *parents, setting = difference.path
    before, after = difference.before, difference.after
    # Directly below these stands a name that the user chose, such as a tool called `count`.
    if parents in (["metrics"], ["expected_tools"]):
        return _dropped(before, after)
    if _FREE_FORM.intersection(parents):
        return False
    if _MATCHERS.intersection(parents):
        return _dropped(before, after) or _became_matcher(before, after)
    if setting == "case_insensitive" and parents[-1].startswith("not_contains"):
        return _turned_off(before, after)
    return _RULES.get(setting, _dropped)(before, after)


def _became_matcher(before: Any, after: Any) -> bool:
    is_literal = before is not None and not isinstance(before, dict)
    return (
        is_literal and isinstance(after, dict) and not after.keys().isdisjoint({"fuzzy", "regex"})
    )
