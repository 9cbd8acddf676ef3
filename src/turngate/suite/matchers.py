"""How a suite writes a matcher. Grading applies them, and the scripted user reads them out."""

from typing import Any

MATCHER_KEYS = frozenset({"fuzzy", "regex", "literal", "any_order"})


def as_matcher(expected: Any) -> tuple[str | None, Any]:
    """A matcher's kind and operand, or None and the value itself.

    Only a mapping of one key is a matcher, so `{query: x, fuzzy: true}` stays a plain value.
    """
    if isinstance(expected, dict) and len(expected) == 1:
        [(key, operand)] = expected.items()
        if key in MATCHER_KEYS:
            return key, operand
    return None, expected
