"""The JSON Schema of a suite: pydantic's, widened to the short forms that users may write."""

from typing import Any

from pydantic import Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from turngate.suite.attachments import Attachment
from turngate.suite.expected_tools import ExpectedTool
from turngate.suite.models import Case, Turn
from turngate.suite.suite_file import WrittenSuite

_NULL = {"type": "null"}
# An editor takes an unquoted 25587 for a number, where the loader keeps it as text.
_TEXT_TYPES = ["string", "number", "boolean"]


class _WholeSuite(WrittenSuite):
    __doc__ = WrittenSuite.__doc__

    test_cases: tuple[Case, ...] = Field((), description="The conversations.")


class _AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        is_reference = ":" in str(schema.get("pattern"))
        return super().str_schema(schema) | ({} if is_reference else {"type": _TEXT_TYPES})

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described, model = super().model_schema(schema), schema["cls"]
        keys = model.written_keys()
        described["properties"] = {
            key: _or_null(field) if keys[key] else field
            for key, field in described["properties"].items()
            if key in keys
        }
        if model.shorthand:
            described |= {"type": ["object", *_TEXT_TYPES], "pattern": r"\S"}
        if model is Attachment:
            del described["required"]
            described["oneOf"] = [_given("path"), _given("url"), {"not": {"type": "object"}}]
        if model is ExpectedTool:
            del described["required"]
            described["oneOf"] = [_given("name"), _given("any_of"), {"not": {"type": "object"}}]
        if model is Turn:
            described["anyOf"] = [_given("input"), _given("goal")]
        return described


def suite_schema() -> dict[str, Any]:
    suite = _WholeSuite.model_json_schema(schema_generator=_AsWritten)
    _allow_single_turn(suite["$defs"]["Case"], suite["$defs"]["Turn"]["properties"])
    return {
        "$schema": _AsWritten.schema_dialect,
        **suite,
        "title": "Turngate suite",
        "patternProperties": {r"^(x-|\$schema$)": {"description": "Ignored."}},
        "anyOf": [_given("include", minItems=1), _given("test_cases", minItems=1)],
        "$defs": suite["$defs"],
    }


def _allow_single_turn(case: dict[str, Any], turn_fields: dict[str, Any]) -> None:
    of_turn = {key: field for key, field in turn_fields.items() if key not in case["properties"]}
    del case["required"]
    case["properties"] |= {key: _or_null(field) for key, field in of_turn.items()}
    unset = dict.fromkeys(of_turn, _NULL | {"description": "Belongs in a turn."})
    case |= {
        "if": _given("turns"),
        "then": {"properties": unset},
        "else": {"anyOf": [_given("input"), _given("goal")]},
    }


def _or_null(field: dict[str, Any]) -> dict[str, Any]:
    notes: dict[str, Any] = {key: field[key] for key in ("description", "default") if key in field}
    rules = {key: value for key, value in field.items() if key not in notes}
    if not rules or _NULL in rules.get("anyOf", ()):
        return field
    return {**notes, "anyOf": [rules, _NULL]}


def _given(key: str, **conditions: Any) -> dict[str, Any]:
    """Returns the schema of a mapping in which `key` is set."""
    value = {"description": "Must be set here.", "not": _NULL, **conditions}
    return {"type": "object", "required": [key], "properties": {key: value}}
