"""A metric, told by its `type` and, for the standard ones, by `metric`."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from pydantic import BaseModel

from turngate.suite.metrics import METRIC_TYPES, StandardMetric
from turngate.suite.model_shape import TaggedShape
from turngate.suite.nodes import MapNode, Node, text_of
from turngate.suite.shape import Shape
from turngate.suite.wording import closest, quote

_STANDARD = [name for name, model in METRIC_TYPES.items() if issubclass(model, StandardMetric)]
_TYPES = [name for name in METRIC_TYPES if name not in _STANDARD]


def _spelling(word: str | None) -> str | None:
    """How the check that `word` probably names is written."""
    rag_metrics = METRIC_TYPES["rag"].model_fields["metric_type"].annotation
    variants = METRIC_TYPES["rouge"].model_fields["variant"].annotation
    spellings = {
        **{name: f"{{metric: {name}}}" for name in _STANDARD},
        **{name: f"{{type: {name}, ...}}" for name in _TYPES},
        **{name: f"{{type: rag, metric_type: {name}}}" for name in get_args(rag_metrics)},
        **{name: f"{{metric: rouge, variant: {name}}}" for name in get_args(variants)},
    }
    guess = closest(word or "", spellings)
    return spellings[guess] if guess else None


class _StandardShape(TaggedShape):
    def unknown_tag(self, tag: str | None) -> str:
        spelling = _spelling(tag)
        if tag and spelling and spelling not in (f"{{metric: {name}}}" for name in _STANDARD):
            return f"unknown metric {quote(tag)}; write {spelling}"
        return super().unknown_tag(tag)

    def missing_tag(self, node: MapNode) -> str:
        for name in _TYPES:
            fields = METRIC_TYPES[name].model_fields
            if any(
                key in fields and fields[key].is_required()
                for key in node.entries.keys() - {"type"}
            ):
                return f'the key "type" is missing; add `type: {name}`'
        return super().missing_tag(node)


class MetricShape(TaggedShape):
    def __init__(self, shape_of_model: Callable[[type[BaseModel]], Shape]) -> None:
        def options(names: list[str]) -> dict[str, Callable[[], Shape]]:
            return {name: partial(shape_of_model, METRIC_TYPES[name]) for name in names}

        standard = _StandardShape("metric", options(_STANDARD))
        super().__init__("type", {"standard": lambda: standard, **options(_TYPES)}, "standard")

    def unknown_tag(self, tag: str | None) -> str:
        spelling = _spelling(tag)
        if tag and spelling and closest(tag, ["standard", *_TYPES]) is None:
            return f"unknown type {quote(tag)}; write {spelling}"
        return super().unknown_tag(tag)

    def advice(self, node: Node) -> str | None:
        return f"write {_spelling(text_of(node)) or '{metric: NAME}'}"
