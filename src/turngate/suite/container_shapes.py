"""Lists, mappings with free keys, and values that may be written in several ways."""

from collections.abc import Sequence
from typing import Any

from turngate.suite.document import Document
from turngate.suite.nodes import ListNode, MapNode, Node, is_null, text_of
from turngate.suite.shape import INVALID, JsonSchema, Shape, refuse
from turngate.suite.wording import shorten


class ListShape(Shape):
    expects = "a list"

    def __init__(self, item: Shape, fewest: int = 0) -> None:
        self._item = item
        self._fewest = fewest

    def fits(self, node: Node) -> bool:
        return isinstance(node, ListNode)

    def convert(self, node: ListNode, document: Document) -> Any:
        if len(node.items) < self._fewest:
            cause = f"needs at least {self._fewest} items" if node.items else "must not be empty"
            return refuse(node, document, cause)
        items = tuple([self._item.read(item, document) for item in node.items])
        return INVALID if any(item is INVALID for item in items) else items

    def advice(self, node: Node) -> str | None:
        if isinstance(node, MapNode):
            return 'start each item with "- "'
        text = text_of(node)
        return f"write [{shorten(text)}]" if text and self._item.fits(node) else None

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        fewest = {"minItems": self._fewest} if self._fewest else {}
        return {"type": "array", "items": self._item.schema(definitions), **fewest}


class DictShape(Shape):
    expects = "a mapping"

    def __init__(self, value: Shape) -> None:
        self._value = value

    def fits(self, node: Node) -> bool:
        return isinstance(node, MapNode)

    def convert(self, node: MapNode, document: Document) -> Any:
        values = {key: self._value.read(value, document) for key, value in node.entries.items()}
        return INVALID if any(value is INVALID for value in values.values()) else values

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return {"type": "object", "additionalProperties": self._value.schema(definitions)}


class EitherShape(Shape):
    """The first of several shapes that fits."""

    def __init__(self, options: Sequence[Shape]) -> None:
        self.expects = " or ".join(option.expects for option in options)
        self._options = options

    def fits(self, node: Node) -> bool:
        return any(option.fits(node) for option in self._options)

    def convert(self, node: Node, document: Document) -> Any:
        return next(one for one in self._options if one.fits(node)).convert(node, document)

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return {"anyOf": [option.schema(definitions) for option in self._options]}


class NullableShape(Shape):
    def __init__(self, inner: Shape) -> None:
        self.expects = inner.expects
        self._inner = inner

    def fits(self, node: Node) -> bool:
        return self._inner.fits(node) or is_null(node)

    def convert(self, node: Node, document: Document) -> Any:
        return None if is_null(node) else self._inner.convert(node, document)

    def advice(self, node: Node) -> str | None:
        return self._inner.advice(node)

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return or_null(self._inner.schema(definitions))


def or_null(schema: JsonSchema) -> JsonSchema:
    """The same schema, accepting null too."""
    null = {"type": "null"}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return schema | {"type": list(dict.fromkeys([*types, "null"]))}
    if "enum" in schema:
        return schema | {"enum": list(dict.fromkeys([*schema["enum"], None]))}
    if "$ref" in schema:
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return rest | {"anyOf": [{"$ref": schema["$ref"]}, null]}
    if "anyOf" in schema and null not in schema["anyOf"]:
        return schema | {"anyOf": [*schema["anyOf"], null]}
    return schema
