"""The base of every model that a user writes, and how it is validated against a suite file.

The same models load the cases in a results file. Those are plain data and not nodes, so only
their types are checked: a stored case must still open when the files that it names are gone.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, NoReturn, Self

from msgspec import Struct
from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from turngate.suite.messages import closest, expected, explain, unknown, visible
from turngate.suite.source import Loading, Mistake, Source
from turngate.suite.syntax.nodes import MapNode, Node, Null, Scalar, in_place_of, nearest

_REPORTED = "reported"


class Spec(BaseModel):
    """Something a user writes. An unknown key is an error, or its check would never run."""

    # Validators are built on first use: most commands need only a few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    # The field that a bare text fills.
    shorthand: ClassVar[str | None] = None
    # Fields that only the loader sets.
    derived: ClassVar[tuple[str, ...]] = ()
    # Keys that start with one of these are left to the user, for anchors and editors.
    free_keys: ClassVar[tuple[str, ...]] = ()
    # Advice on keys that people try and that belong elsewhere.
    misplaced: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def read(cls, node: Node, source: Source) -> Self | None:
        """Validates a node and reports its problems. Returns None if no model could be built."""
        with suppress(ValidationError):
            return cls.model_validate(node, context=source)
        return None

    @classmethod
    @cache
    def written_keys(cls) -> Mapping[str, bool]:
        """Maps each key that a user may write to whether null leaves it unset."""
        return {
            field.alias or name: not (
                field.is_required() or isinstance(field.default, str | int | float)
            )
            for name, field in cls.model_fields.items()
            if name not in cls.derived
        }

    @classmethod
    def prepare(cls, fields: dict[str, Any], node: MapNode, source: Source) -> None:
        """Turns what was written into the model's fields, before they are validated."""

    def mistakes(self, loading: Loading) -> Iterable[Mistake]:
        """Yields the settings that are well formed, but could never work."""
        return ()

    @model_validator(mode="wrap")
    @classmethod
    def _from_node(cls, value: Any, validate: Callable[[Any], Self], info: ValidationInfo) -> Self:
        source = info.context
        if not isinstance(source, Source) or not isinstance(value, Node):
            return validate(value)
        node = value if isinstance(value, MapNode) else _expand_shorthand(cls, value, source)
        fields = _known_fields(cls, node, source)
        cls.prepare(fields, node, source)
        try:
            model = validate(fields)
        except ValidationError as error:
            wrong = _report_errors(error, node, source)
            # Without a bad optional field the model can still be built, and the rest checked.
            try:
                model = validate({key: fields[key] for key in fields if key not in wrong})
            except ValidationError:
                give_up()
        source.report_mistakes(node, model.mistakes(source.loading))
        return model


def give_up() -> NoReturn:
    """Fails a validator whose cause has been reported to the source."""
    raise PydanticCustomError(_REPORTED, "see the problems of the suite") from None


def _expand_shorthand(model: type[Spec], value: Node, source: Source) -> MapNode:
    if model.shorthand and isinstance(value, Scalar):
        return in_place_of(value, MapNode(value.line, {model.shorthand: value}))
    form = f"a {model.shorthand} or a mapping" if model.shorthand else "a mapping"
    source.report(value, expected(form, value, f"its keys are {', '.join(model.written_keys())}"))
    give_up()


def _known_fields(model: type[Spec], node: MapNode, source: Source) -> dict[str, Any]:
    known, fields = model.written_keys(), {}
    for key, value in node.items():
        if key in known:
            if not (known[key] and isinstance(value, Null)):
                fields[key] = value
        elif not key.startswith(model.free_keys):
            source.report(node, _unknown_key(model, key), value.line)
            if meant := closest(key, known):
                source.mark_wrong(node, meant)
    return fields


def _unknown_key(model: type[Spec], key: str) -> str:
    if key in model.derived:
        return f'unknown key "{key}"; Turngate works it out itself, so remove it'
    if key in model.misplaced:
        return f'unknown key "{key}"; {model.misplaced[key]}'
    cause = unknown("key", key, model.written_keys())
    if model.free_keys and closest(key, model.written_keys()) is None:
        cause += f' (to hold anchors, call it "x-{visible(key)}")'
    return cause


def _report_errors(error: ValidationError, node: MapNode, source: Source) -> set[str]:
    """Reports each of pydantic's errors at its node, and returns the keys that had one."""
    wrong = set()
    for detail in error.errors(include_url=False):
        key, value = str(detail["loc"][0]), detail["input"]
        if detail["type"] == "missing":
            source.report_mistakes(node, [((key,), f'the key "{key}" is missing')])
        # A list whose items all failed is too short as well.
        elif detail["type"] != _REPORTED and not (detail["type"] == "too_short" and value):
            written = value if isinstance(value, Node) else nearest(node, detail["loc"])
            source.report(written, explain(detail, written))
        source.mark_wrong(node, key)
        wrong.add(key)
    return wrong


class UnknownKind(ValueError):
    """A value does not say which of several models it is."""

    def __init__(self, cause: str, *path: str) -> None:
        super().__init__(cause)
        self.path = path


class OneOf(Struct, frozen=True):
    """Annotates a union whose members are listed in a table.

    A union of pydantic's own would import and build every member, though a suite uses few.
    """

    # Raises `UnknownKind`.
    choose: Callable[[Any], type[Spec]]
    members: Callable[[], Iterable[type[Spec]]]

    def __get_pydantic_core_schema__(self, base: object, handler: object) -> CoreSchema:
        by_own_class = core_schema.simple_ser_schema("any")
        return core_schema.with_info_plain_validator_function(
            self._validate, serialization=by_own_class
        )

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> Any:
        members = list(dict.fromkeys(self.members()))
        for member in members:
            member.model_rebuild()
        # As definitions, the members are written once under `$defs` and not at each use.
        schemas = (core_schema.definitions_schema(m.__pydantic_core_schema__, []) for m in members)
        return {"anyOf": list(map(handler, schemas))}

    def _validate(self, value: Any, info: ValidationInfo) -> Spec:
        if isinstance(value, Spec):
            return value
        try:
            model = self.choose(value)
        except UnknownKind as error:
            if not isinstance(info.context, Source):
                raise
            info.context.report(nearest(value, error.path), str(error))
            give_up()
        return model.model_validate(value, context=info.context)


def kind_of(value: Any, key: str, kinds: Collection[str]) -> str:
    """Returns which of the `kinds` a mapping's `key` names. Raises `UnknownKind`."""
    if not isinstance(value, dict):
        raise UnknownKind(expected("a mapping", value))
    kind = value.get(key)
    if isinstance(kind, str):
        if kind not in kinds:
            raise UnknownKind(unknown(key, kind, kinds), key)
        return kind
    if key in value:
        raise UnknownKind(f"expected one of: {', '.join(kinds)}", key)
    typo = closest(key, value)
    if typo and str(value[typo]) in kinds:
        raise UnknownKind(unknown("key", typo, [key]))
    raise UnknownKind(f'the key "{key}" is missing; use one of: {", ".join(kinds)}')
