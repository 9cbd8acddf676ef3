"""The shape of each annotation in the models. A new field or model needs no change here."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

from pydantic import BaseModel, Discriminator, Strict, Tag
from pydantic.fields import FieldInfo

from turngate.suite.case_shape import CaseShape
from turngate.suite.container_shapes import DictShape, EitherShape, ListShape, NullableShape
from turngate.suite.document import Document
from turngate.suite.fields import Spec
from turngate.suite.forms import FORMS
from turngate.suite.metric_shape import MetricShape
from turngate.suite.metrics import BaseMetric
from turngate.suite.model_shape import Form, ModelShape, TaggedShape
from turngate.suite.models import Case, Turn
from turngate.suite.nodes import Node
from turngate.suite.scalar_shapes import AnyShape, ChoiceShape, FlagShape, NumberShape, TextShape
from turngate.suite.shape import INVALID, Shape

M = TypeVar("M", bound=BaseModel)

_CONSTRAINTS = ("ge", "gt", "le", "lt", "min_length", "pattern")


def read_model(model: type[M], node: Node, document: Document) -> M | None:
    """None, once the document knows why. A model that comes back may have had problems too."""
    value = shape_of_model(model).read(node, document)
    return None if value is INVALID else cast(M, value)


@cache
def shape_of_model(model: type[BaseModel]) -> ModelShape:
    decorators = model.__pydantic_decorators__
    if decorators.model_validators or decorators.field_validators:
        raise TypeError(f"{model.__name__} has a validator; give it a rule in FORMS instead")
    form = next((FORMS[base] for base in model.__mro__ if base in FORMS), Form())
    if model is Case:
        return CaseShape(form, _shape_of_field, shape_of_model(Turn))
    return ModelShape(model, form, _shape_of_field)


def _shape_of_field(info: FieldInfo) -> Shape:
    return _shape(info.annotation, _constraints(info.metadata))


def _constraints(metadata: Iterable[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in metadata:
        if isinstance(item, FieldInfo):
            found |= _constraints(item.metadata)
        elif known := {name: getattr(item, name) for name in _CONSTRAINTS if hasattr(item, name)}:
            found |= known
        elif not isinstance(item, Strict | Tag | Discriminator):
            raise TypeError(f"the suite reader cannot apply {item!r}")
    return found


def _shape(annotation: Any, constraints: Mapping[str, Any]) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(arguments[0], {**_constraints(arguments[1:]), **constraints})
    if origin in (Union, UnionType):
        return _union(arguments, constraints)
    if origin is Literal:
        return ChoiceShape(arguments)
    if origin is tuple:
        return ListShape(_shape(arguments[0], {}), constraints.get("min_length", 0))
    if origin is dict:
        return DictShape(_shape(arguments[1], {}))
    if annotation in (int, float):
        return NumberShape(constraints, whole=annotation is int)
    if annotation is str:
        return TextShape(constraints)
    if annotation is bool:
        return FlagShape()
    return AnyShape() if annotation is Any else shape_of_model(annotation)


def _union(members: tuple[Any, ...], constraints: Mapping[str, Any]) -> Shape:
    if NoneType in members:
        rest = tuple(member for member in members if member is not NoneType)
        return NullableShape(_union(rest, constraints))
    if len(members) == 1:
        return _shape(members[0], constraints)
    models = [get_args(one)[0] if get_origin(one) is Annotated else one for one in members]
    if not all(isinstance(model, type) and issubclass(model, Spec) for model in models):
        return EitherShape([_shape(member, constraints) for member in members])
    if issubclass(models[0], BaseMetric):
        return MetricShape(shape_of_model)
    options = {
        tag: partial(shape_of_model, model)
        for model in models
        for tag in get_args(model.model_fields["type"].annotation)
    }
    return TaggedShape("type", options)
