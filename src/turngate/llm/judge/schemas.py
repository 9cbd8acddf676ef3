"""The forms of the judge's answers, for providers that can hold a model to one."""

from typing import Any, get_args

from turngate.results.transcript import ReplyKind


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    # Strict modes want every key required and no other allowed. Keys are written in this order.
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
_ITEM = _object(item=_TEXT, verdict={"type": "boolean"})

SCORE = _object(reason=_TEXT, score={"type": "number"})
ITEMS = _object(items={"type": "array", "items": _ITEM}, reason=_TEXT)
KIND = _object(kind={**_TEXT, "enum": list(get_args(ReplyKind))})
