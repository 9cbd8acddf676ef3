"""A mapping with known keys, read into one of the pydantic models."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from inspect import cleandoc
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from turngate.suite.container_shapes import DictShape, ListShape, NullableShape, or_null
from turngate.suite.document import Document
from turngate.suite.nodes import MapNode, Node, Ready, Scalar, Step, is_null, nearest, text_of
from turngate.suite.shape import INVALID, JsonSchema, Shape, refuse
from turngate.suite.wording import closest, quote, shorten, unknown

# Where under a value the trouble lies, and what it is.
Objection = tuple[Sequence[Step], str]
Rule = Callable[[Any, MapNode, Document], Iterable[Objection]]
ShapeOf = Callable[[FieldInfo], Shape]


@dataclass(frozen=True)
class Form:
    """How users write a model, where that differs from the model itself."""

    # The field that a bare text fills.
    shorthand: str | None = None
    # Fields that only the reader sets.
    derived: tuple[str, ...] = ()
    # Fields that the model requires and `complete` supplies.
    optional: tuple[str, ...] = ()
    # Fills those in, and says why if it cannot.
    complete: Callable[[dict[str, Any], Node, Document], str | None] | None = None
    rule: Rule | None = None
    # What the schema must add to say the same as `rule`.
    schema: Mapping[str, Any] | None = None
    # Keys that match are left to the user, for anchors and editors.
    free_keys: str | None = None
    # Advice on keys that people try and that belong elsewhere.
    misplaced: Mapping[str, str] | None = None


class _Key:
    """A field under the key that users write. Its shape is built when a file first uses it."""

    def __init__(self, name: str, info: FieldInfo, shape_of: ShapeOf) -> None:
        self.name = name
        self.info = info
        self._shape_of = shape_of

    @cached_property
    def shape(self) -> Shape:
        return self._shape_of(self.info)

    @cached_property
    def null_is_unset(self) -> bool:
        has_parts = isinstance(self.shape, ListShape | DictShape | ModelShape)
        return isinstance(self.shape, NullableShape) or (has_parts and not self.info.is_required())


class ModelShape(Shape):
    """Checks what the model's annotations say, so that no pydantic validator has to be built."""

    def __init__(self, model: type[BaseModel], form: Form, shape_of: ShapeOf) -> None:
        self.expects = "a mapping" if form.shorthand is None else f"a {form.shorthand} or a mapping"
        self.model = model
        self.form = form
        fields = model.model_fields
        self.keys = {
            info.alias or name: _Key(name, info, shape_of)
            for name, info in fields.items()
            if name not in form.derived
        }
        self._required = [
            key
            for key, field in self.keys.items()
            if field.info.is_required() and key not in form.optional
        ]
        self._defaults = {
            name: None if info.is_required() else info.get_default(call_default_factory=True)
            for name, info in fields.items()
        }
        self._mutable = [name for name, value in self._defaults.items() if isinstance(value, dict)]

    def fits(self, node: Node) -> bool:
        if isinstance(node, Scalar):
            return self.form.shorthand is not None and not is_null(node)
        return isinstance(node, MapNode | Ready)

    def convert(self, node: Scalar | MapNode | Ready, document: Document) -> Any:
        if isinstance(node, MapNode):
            return self.assemble(node, node.entries, document)
        if isinstance(node, Ready):
            return node.value
        return self.assemble(node, {self.form.shorthand or "": node}, document)

    def assemble(self, node: Any, entries: Mapping[str, Node], document: Document) -> Any:
        """A model with a bad optional field is still built, so that the rest gets checked."""
        values, bad = self.read_fields(node, entries, document)
        return INVALID if values is None else self.finish(values, bad, node, document)

    def read_fields(
        self, node: Node, entries: Mapping[str, Node], document: Document
    ) -> tuple[dict[str, Any] | None, list[str]]:
        """The values by field, or None if a required one is bad, and the keys that are bad."""
        values: dict[str, Any] = {}
        bad: list[str] = []
        for key, written in entries.items():
            field = self.keys.get(key)
            if field is None:
                if meant := self.unknown_key(key, written, node, document, self.keys):
                    bad.append(meant)
            elif not (field.null_is_unset and is_null(written)):
                value = field.shape.read(written, document)
                if value is INVALID:
                    bad.append(key)
                else:
                    values[field.name] = value
        complete = True
        for key in self._required:
            if self.keys[key].name not in values:
                complete = False
                if key not in bad:
                    document.report(node, f'the key "{key}" is missing')
        return values if complete else None, bad

    def unknown_key(
        self, key: str, value: Node, node: Node, document: Document, known: Mapping[str, Any]
    ) -> str | None:
        """Reports it, and returns the key that was probably meant."""
        form = self.form
        if form.free_keys and re.match(form.free_keys, key):
            return None
        if key in form.derived:
            cause = f'unknown key "{key}"; Turngate works it out itself, so remove it'
        elif form.misplaced and key in form.misplaced:
            cause = f'unknown key "{key}"; {form.misplaced[key]}'
        else:
            cause = unknown("key", key, known)
            if form.free_keys and closest(key, known) is None:
                cause += f' (to hold anchors, call it "x-{shorten(key)}")'
        document.report(node, cause, value.line)
        return closest(key, known)

    def finish(self, values: dict[str, Any], bad: list[str], node: Any, document: Document) -> Any:
        form = self.form
        if form.complete is not None and (cause := form.complete(values, node, document)):
            _object(((), cause), bad, node, document)
        built = self.build(values)
        if form.rule is not None:
            for objection in form.rule(built, node, document):
                _object(objection, bad, node, document)
        return built

    def build(self, values: dict[str, Any]) -> Any:
        """As `model_construct` does, in a third of the time."""
        fields = self._defaults | values
        for name in self._mutable:
            if name not in values:
                fields[name] = copy(fields[name])
        built = self.model.__new__(self.model)
        built.__setstate__(
            {
                "__dict__": fields,
                "__pydantic_fields_set__": set(values),
                "__pydantic_extra__": None,
                "__pydantic_private__": None,
            }
        )
        return built

    def advice(self, node: Node) -> str | None:
        return f"its keys are {', '.join(self.keys)}"

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        name = self.model.__name__
        if name not in definitions:
            definitions[name] = self.object_schema(definitions)
        reference = {"$ref": f"#/$defs/{name}"}
        if self.form.shorthand is None:
            return reference
        return {"anyOf": [self.keys[self.form.shorthand].shape.schema(definitions), reference]}

    def object_schema(self, definitions: JsonSchema) -> JsonSchema:
        schema: JsonSchema = {
            "description": cleandoc(self.model.__doc__ or ""),
            "type": "object",
            "properties": {key: _property(field, definitions) for key, field in self.keys.items()},
            "additionalProperties": False,
        }
        if self._required:
            schema["required"] = list(self._required)
        if self.form.free_keys:
            schema["patternProperties"] = {self.form.free_keys: {"description": "Passed over."}}
        return schema | deepcopy(dict(self.form.schema or {}))


def _object(objection: Objection, bad: list[str], node: Node, document: Document) -> None:
    """One that names a key which is itself wrong or misspelt would only be an echo."""
    path, cause = objection
    if not any(key in path[:1] or f"`{key}" in cause for key in bad):
        document.report(nearest(node, path), cause)


def _property(field: _Key, definitions: JsonSchema) -> JsonSchema:
    schema = field.shape.schema(definitions)
    if field.null_is_unset and not isinstance(field.shape, NullableShape):
        schema = or_null(schema)
    has_default = isinstance(field.info.default, str | int | float)
    default = {"default": field.info.default} if has_default else {}
    return {"description": field.info.description, **schema, **default}


class TaggedShape(Shape):
    """One of several models, told apart by the value of a key."""

    expects = "a mapping"

    def __init__(
        self,
        key: str,
        options: Mapping[str, Callable[[], Shape]],
        implied: str | None = None,
    ) -> None:
        self._key = key
        self._options = options
        self._implied = implied

    def fits(self, node: Node) -> bool:
        return isinstance(node, MapNode | Ready)

    def convert(self, node: MapNode | Ready, document: Document) -> Any:
        if isinstance(node, Ready):
            return node.value
        written = node.entries.get(self._key)
        tag = self._implied if written is None else text_of(written)
        if tag is not None and tag in self._options:
            return self._options[tag]().read(node, document)
        if written is not None:
            return refuse(written, document, self.unknown_tag(tag))
        typo = closest(self._key, node.entries)
        if typo is not None and text_of(node.entries[typo]) in self._options:
            return refuse(node, document, unknown("key", typo, [self._key]))
        return refuse(node, document, self.missing_tag(node))

    def unknown_tag(self, tag: str | None) -> str:
        if tag is None:
            return f"expected one of: {', '.join(self._options)}"
        return unknown(self._key, tag, self._options)

    def missing_tag(self, node: MapNode) -> str:
        return f"the key {quote(self._key)} is missing; use one of: {', '.join(self._options)}"

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        schemas = [option().schema(definitions) for option in self._options.values()]
        members = [member for schema in schemas for member in schema.get("anyOf", [schema])]
        return {"anyOf": list({member["$ref"]: member for member in members}.values())}
