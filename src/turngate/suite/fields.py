"""The types of a suite's fields. Text keeps what was typed; the others follow YAML 1.2."""

import math
import re
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Strict,
    Tag,
    ValidationInfo,
)

from turngate.suite.messages import visible
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import NULLS, ListNode, MapNode, Null, Scalar

T = TypeVar("T")

_CORE_FLAGS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]+)?"
    r"|(?P<endless>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_LONGEST_NUMBER = 300
# Where only a flag can stand, YAML 1.1's words for one are not ambiguous.
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CELL_FLAGS = {**_FLAGS, "1": True, "y": True, "0": False, "n": False}


class Record(BaseModel):
    """Something Turngate writes. Unknown keys are ignored, so that fields can be added."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


def _core_number(text: str) -> int | float | None:
    """Reads a YAML 1.2 number. Returns infinity if JSON cannot hold it, and None for text."""
    match = _CORE_NUMBER.fullmatch(text)
    if match is None:
        return None
    if match["endless"] or len(text) > _LONGEST_NUMBER:
        return math.inf
    if match["decimal"]:
        return int(text)
    if match["based"]:
        number = int(text, 0)
        return number if number < 10**_LONGEST_NUMBER else math.inf
    return float(text)


def _flag(value: Any) -> Any:
    if not isinstance(value, Scalar) or value.style == "quoted":
        return value
    return (_CELL_FLAGS if value.style == "cell" else _FLAGS).get(value.lower(), value)


def _number(value: Any) -> Any:
    if not isinstance(value, Scalar) or value.style == "quoted":
        return value
    number = _core_number(value)
    if number is None or math.isinf(number):
        return value
    return int(number) if number == int(number) else number


def json_value(node: Any, source: Source) -> Any:
    """Returns a node as plain data, with unquoted values read by YAML 1.2's core schema."""
    if isinstance(node, MapNode):
        return {key: json_value(value, source) for key, value in node.items()}
    if isinstance(node, ListNode):
        return [json_value(item, source) for item in node]
    if not isinstance(node, Scalar):
        return None if isinstance(node, Null) else node
    if node.style == "quoted":
        return str(node)
    number = _core_number(node)
    if number is None:
        return None if node in NULLS else _CORE_FLAGS.get(node, str(node))
    if math.isinf(number):
        advice = "if this is text, put it in quotes"
        source.report(node, f"JSON cannot hold the number {visible(node)}; {advice}")
        return str(node)
    if node.isdigit() and node != "0" and node.startswith("0"):
        source.notice(node, f"{node} is the number {number}; quote it to keep the zero")
    return number


def _data(value: Any, info: ValidationInfo) -> Any:
    return json_value(value, info.context) if isinstance(info.context, Source) else value


Flag = Annotated[bool, Strict(), BeforeValidator(_flag)]
Count = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_number)]
PositiveCount = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_number)]
Amount = Annotated[float, Field(strict=True, ge=0), BeforeValidator(_number)]
Seconds = Annotated[float, Field(strict=True, gt=0), BeforeValidator(_number)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1), BeforeValidator(_number)]
NonBlank = Annotated[str, Field(pattern=r"\S")]
Reference = Annotated[str, Field(pattern=r"^.+:[^:\s]+$")]
# Any JSON value.
Data = Annotated[Any, BeforeValidator(_data)]
OneOrMany = Annotated[
    Annotated[T, Tag("one")] | Annotated[tuple[T, ...], Tag("many")],
    Discriminator(lambda value: "many" if isinstance(value, list | tuple) else "one"),
]
