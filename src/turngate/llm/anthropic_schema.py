"""A JSON Schema, cut down to what Anthropic's structured outputs accept."""

import json
import re
from collections.abc import Mapping
from typing import Any

_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_SCHEMA_LISTS = ("anyOf", "allOf")
_PLAIN_KEYWORDS = ("type", "required", "title", "description", "default", "$ref", "$schema")
_FORMATS = (
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
)
# Lookarounds, back-references and word boundaries.
_ADVANCED_PATTERN = r"\(\?<?[=!]|\\[1-9bB]"


def accepted_schema(schema: Any) -> Any:
    """A keyword that would fail the whole request is told to the model in words."""
    if not isinstance(schema, Mapping):
        return schema
    kept: dict[str, Any] = {}
    told: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, Mapping):
            kept[key] = {name: accepted_schema(part) for name, part in value.items()}
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            kept[key] = list(map(accepted_schema, value))
        elif key == "oneOf" and isinstance(value, list) and "anyOf" not in schema:
            kept["anyOf"] = list(map(accepted_schema, value))
        elif key == "items" and isinstance(value, Mapping):
            kept[key] = accepted_schema(value)
        elif key != "additionalProperties":
            (kept if _is_accepted(key, value) else told)[key] = value
    kind = kept.get("type")
    if "properties" in kept or "object" in (kind if isinstance(kind, list) else [kind]):
        kept["additionalProperties"] = False
    if told:
        words = json.dumps(told, default=str)
        kept["description"] = f"{kept.get('description', '')} {words}".lstrip()
    return kept


def _is_accepted(key: str, value: Any) -> bool:
    match key:
        case "minItems":
            return value in (0, 1)
        case "format":
            return value in _FORMATS
        case "pattern":
            return re.search(_ADVANCED_PATTERN, str(value)) is None
        case "const" | "enum":
            options = value if key == "enum" and isinstance(value, list) else [value]
            return not any(isinstance(option, Mapping | list) for option in options)
    return key in _PLAIN_KEYWORDS
