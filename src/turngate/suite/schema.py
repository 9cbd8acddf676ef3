"""The JSON Schema of a suite as users write it, from the same shapes that read one."""

from typing import Any

from turngate.suite.forms import SuiteFile
from turngate.suite.shapes import shape_of_model


def suite_schema() -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    suite = shape_of_model(SuiteFile).object_schema(definitions)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Turngate suite",
        **suite,
        "$defs": dict(sorted(definitions.items())),
    }
