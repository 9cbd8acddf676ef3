"""A shape reads one kind of value from a node, and describes the same thing as JSON Schema."""

from abc import ABC, abstractmethod
from typing import Any, Final

from turngate.suite.document import Document
from turngate.suite.nodes import Node
from turngate.suite.wording import describe

JsonSchema = dict[str, Any]

# What `read` returns once it has reported why there is no value.
INVALID: Final[Any] = object()


class Shape(ABC):
    # Completes "expected ...".
    expects: str

    @abstractmethod
    def fits(self, node: Node) -> bool:
        """Whether the node is the right kind of value, whatever else is wrong with it."""

    @abstractmethod
    def convert(self, node: Any, document: Document) -> Any:
        """The value of a node that fits, or `INVALID`."""

    @abstractmethod
    def schema(self, definitions: JsonSchema) -> JsonSchema:
        """Named shapes add themselves to `definitions`, and return a reference."""

    def advice(self, node: Node) -> str | None:
        """What to do about a node that does not fit."""
        return None

    def read(self, node: Node, document: Document) -> Any:
        if self.fits(node):
            return self.convert(node, document)
        cause, advice = f"expected {self.expects}, got {describe(node)}", self.advice(node)
        return refuse(node, document, f"{cause}; {advice}" if advice else cause)


def refuse(node: Node, document: Document, cause: str) -> Any:
    document.report(node, cause)
    return INVALID


def given(key: str, **conditions: Any) -> JsonSchema:
    """The schema of a mapping in which `key` is set."""
    value = {"description": "Must be set here.", "not": {"type": "null"}, **conditions}
    return {"required": [key], "properties": {key: value}}
