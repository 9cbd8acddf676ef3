"""A case, written with `turns` or with the keys of its only turn."""

from typing import Any

from turngate.suite.container_shapes import or_null
from turngate.suite.document import Document
from turngate.suite.model_shape import Form, ModelShape, ShapeOf
from turngate.suite.models import Case
from turngate.suite.nodes import MapNode, Node, Ready, Scalar, is_null
from turngate.suite.shape import INVALID, JsonSchema, given

_NULL = {"type": "null"}


class CaseShape(ModelShape):
    def __init__(self, form: Form, shape_of: ShapeOf, turn: ModelShape) -> None:
        super().__init__(Case, form, shape_of)
        self._turn = turn
        self._turn_keys = [key for key in turn.keys if key not in self.keys]

    def convert(self, node: Scalar | MapNode | Ready, document: Document) -> Any:
        if not isinstance(node, MapNode):
            return super().convert(node, document)
        own, of_turn, misspelt = self._sort_keys(node, document)
        has_turns = "turns" in own
        values, bad = self.read_fields(node, own, document)
        if values is None:
            return INVALID
        if has_turns:
            for key, written in of_turn.items():
                advice = "make it the first turn" if key == "input" else "move it into a turn"
                cause = f'"{key}" and "turns" exclude each other; {advice}'
                document.report(node, cause, written.line)
        elif "input" in of_turn:
            turn, bad_in_turn = self._turn.read_fields(node, of_turn, document)
            if turn is not None:
                turn["line"] = of_turn["input"].line
                bad_in_turn += misspelt
                values["turns"] = (self._turn.finish(turn, bad_in_turn, node, document),)
        elif not misspelt & {"input", "turns"}:
            document.report(node, 'needs "turns", or "input" for a single turn')
        if "turns" not in values or "name" in bad or "name" in misspelt:
            return INVALID
        return self.finish(values, bad, node, document)

    def _sort_keys(
        self, node: MapNode, document: Document
    ) -> tuple[dict[str, Node], dict[str, Node], set[str]]:
        own: dict[str, Node] = {}
        of_turn: dict[str, Node] = {}
        misspelt: set[str] = set()
        is_single = is_null(node.entries.get("turns"))
        for key, written in node.entries.items():
            if key not in self.keys and key not in self._turn.keys:
                known = self.keys | self._turn.keys
                if meant := self.unknown_key(key, written, node, document, known):
                    misspelt.add(meant)
            # Other tools write out every key, with null for those that are not set.
            elif not is_null(written) or (key == "ground_truth" and is_single):
                (own if key in self.keys else of_turn)[key] = written
        return own, of_turn, misspelt

    def object_schema(self, definitions: JsonSchema) -> JsonSchema:
        schema = super().object_schema(definitions)
        of_turn = self._turn.object_schema(definitions)["properties"]
        properties = schema["properties"] | {key: of_turn[key] for key in self._turn_keys}
        unset = {key: _NULL | {"description": "Belongs in a turn."} for key in self._turn_keys}
        return schema | {
            "properties": {key: or_null(value) for key, value in properties.items()},
            "if": given("turns"),
            "then": {"properties": unset},
            "else": given("input"),
        }
