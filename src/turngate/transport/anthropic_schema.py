"""A JSON Schema, cut down to what Anthropic's structured outputs accept."""

import json
from collections.abc import Mapping
from typing import Any

# Any of these fails the whole request, so the model is told of them in words.
_REFUSED = frozenset(
    {
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("minLength", "maxLength", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
    }
)
_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_SCHEMA_LISTS = ("anyOf", "allOf")


def accepted_schema(schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return schema
    kept: dict[str, Any] = {}
    told: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _REFUSED or (key == "minItems" and value not in (0, 1)):
            told[key] = value
        elif key in _SCHEMAS_BY_NAME and isinstance(value, Mapping):
            kept[key] = {name: accepted_schema(part) for name, part in value.items()}
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            kept[key] = list(map(accepted_schema, value))
        else:
            kept[key] = accepted_schema(value) if key == "items" else value
    if "properties" in kept or kept.get("type") == "object":
        kept.setdefault("additionalProperties", False)
    if told:
        kept["description"] = f"{kept.get('description', '')} {json.dumps(told)}".lstrip()
    return kept
