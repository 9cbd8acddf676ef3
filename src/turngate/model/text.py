"""A JSON value as text, for a person or a model to read."""

import json


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(value: object) -> str:
    """A text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json_text(value)
