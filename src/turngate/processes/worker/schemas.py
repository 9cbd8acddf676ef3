"""Describes a function as a tool, from its docstring and annotations."""

from __future__ import annotations

import inspect
import sys
from collections import abc
from collections.abc import Callable
from typing import Any

from .loading import import_standard, signature_of

_JSON_TYPES: tuple[tuple[type | tuple[type, ...], str], ...] = (
    (type(None), "null"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    ((str, bytes), "string"),
    (abc.Mapping, "object"),
    (abc.Iterable, "array"),
)
_MAX_DEPTH = 8


def describe_function(function: Callable[..., Any]) -> dict[str, Any]:
    signature = signature_of(function)
    parameters = signature.parameters.values() if signature is not None else ()
    properties, required = {}, []
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        properties[parameter.name] = _parameter_schema(parameter.annotation, function)
        if parameter.default is parameter.empty:
            required.append(parameter.name)
    # A partial's own docstring describes `partial`.
    documented = getattr(function, "func", function)
    return {
        "description": inspect.getdoc(documented),
        "parameters": {"type": "object", "properties": properties, "required": required},
    }


def _parameter_schema(annotation: Any, function: Callable[..., Any]) -> dict[str, Any]:
    """An annotation that cannot be evaluated or understood allows any value."""
    module = sys.modules.get(getattr(getattr(function, "func", function), "__module__", ""))
    try:
        if isinstance(annotation, str):
            annotation = eval(annotation, dict(getattr(module, "__dict__", {})))
        return _schema(annotation, _MAX_DEPTH)
    except Exception:
        return {}


def _schema(annotation: Any, depth: int) -> dict[str, Any]:
    if depth == 0:
        return {}
    if hasattr(annotation, "__metadata__"):
        schema = _schema(annotation.__origin__, depth - 1)
        notes = [getattr(note, "description", note) for note in annotation.__metadata__]
        texts = [note for note in notes if isinstance(note, str)]
        return {**schema, "description": texts[0]} if texts else schema
    typing = import_standard("typing")
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return _one_of(list(arguments))
    if origin is typing.Union or getattr(origin, "__name__", None) == "UnionType":
        return {"anyOf": [_schema(argument, depth - 1) for argument in arguments]}
    if hasattr(annotation, "__members__"):
        return _one_of([member.value for member in annotation])
    schema = _of_class(origin or annotation)
    if schema.get("type") == "array":
        # Providers refuse an array with no `items`.
        uniform = len(set(arguments) - {...}) == 1
        schema["items"] = _schema(arguments[0], depth - 1) if uniform else {}
    return schema


def _one_of(values: list[Any]) -> dict[str, Any]:
    kinds = {type(value) for value in values}
    return {**(_of_class(kinds.pop()) if len(kinds) == 1 else {}), "enum": values}


def _of_class(kind: Any) -> dict[str, Any]:
    if hasattr(kind, "model_fields") or hasattr(kind, "__dataclass_fields__"):
        return {"type": "object"}
    for bases, name in _JSON_TYPES:
        if isinstance(kind, type) and issubclass(kind, bases):
            return {"type": name}
    return {}
