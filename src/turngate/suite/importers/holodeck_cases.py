"""Rewrites the metrics and files in HoloDeck's cases, so that they read as Turngate's own."""

import json
import re
from typing import Any

from msgspec import Struct

from turngate.suite.importers.holodeck_agent import read_judge
from turngate.suite.messages import in_quotes
from turngate.suite.metrics import JudgedMetric, metric_class
from turngate.suite.source import Source
from turngate.suite.spec import UnknownKind
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Scalar, given, in_place_of, text_at

# HoloDeck takes these on any metric, and most metrics do nothing with them.
_METRIC_KEYS = (
    *("model", "scale", "retry_on_failure", "timeout_ms", "custom_prompt", "include_reason"),
    *("case_insensitive", "strip_whitespace", "strip_punctuation"),
    *("absolute_tolerance", "relative_tolerance", "accept_percent", "accept_thousands_separators"),
)
# In a case's or a turn's list, HoloDeck tells a metric's type from its other keys.
_IMPLIED_TYPES = {"criteria": "geval", "metric_type": "rag", "grader": "code"}
_FILE_KEYS = ("pages", "sheet", "range", "cache")
_HYPHENATED_KEY = re.compile(r"[^.\[\]]*[^\w.\[\]][^.\[\]]*|[^.\[\]]*[^\x00-\x7f][^.\[\]]*")
_DOTTED_PATH = re.compile(r"[\w.\[\]-]{1,1000}")
_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]{0,20})?")


class Translator(Struct, frozen=True):
    source: Source
    # The settings that have no effect here, for one notice.
    ignored: list[str]

    def translate(self, node: Node) -> Node:
        """Copies a case, a turn or the suite's `evaluations`, with its lists rewritten."""
        if not isinstance(node, MapNode):
            return node
        copy = _copy(node)
        for key, rewrite in (
            ("turns", self.translate),
            ("evaluations", self._metric),
            ("metrics", self._metric),
            ("files", self._file),
        ):
            if isinstance(items := node.get(key), ListNode):
                rewritten = (rewrite(item) if isinstance(item, MapNode) else item for item in items)
                copy[key] = in_place_of(items, ListNode(items.line, rewritten))
        for key in ("input", "ground_truth"):
            if (text := text_at(node, key)) and "${" in text:
                self.source.notice(text, "`${...}` is not expanded in a test case")
        return copy

    def _metric(self, written: MapNode) -> Node:
        metric = _copy(written)
        for key, kind in _IMPLIED_TYPES.items():
            if key in metric:
                metric.setdefault("type", Scalar(metric.line, kind))
        try:
            model = metric_class(metric)
        except UnknownKind:
            return written
        # A check that cannot be computed always fails its turn, and so its case.
        metric.pop("fail_on_error", None)
        if issubclass(model, JudgedMetric):
            metric.setdefault("require_context", Scalar(metric.line, "false", "plain"))
        _rescale(metric)
        self._drop(metric, "metric", *(k for k in _METRIC_KEYS if k not in model.written_keys()))
        if (judge := given(metric, "model")) is not None:
            # Pydantic takes a finished model in place of its fields.
            settings: Any = read_judge(judge, self.source)
            metric["model"] = settings
        if (path := text_at(metric, "response_path")) and _DOTTED_PATH.fullmatch(path):
            quoted = _HYPHENATED_KEY.sub(lambda key: json.dumps(key[0]), path)
            metric["response_path"] = in_place_of(path, Scalar(path.line, quoted))
        return metric

    def _file(self, written: MapNode) -> Node:
        file = _copy(written)
        self._drop(file, "file", *_FILE_KEYS)
        kind = text_at(file, "type")
        if kind == "csv":
            file["type"] = Scalar(file.line, "text")
        elif kind in ("excel", "word", "powerpoint"):
            name = in_quotes(text_at(file, "path") or text_at(file, "url") or "")
            advice = "save it as PDF, CSV or text"
            self.source.report(file, f"the {kind} file {name} cannot be sent; {advice}")
            file["type"] = Scalar(file.line, "pdf")
        return file

    def _drop(self, node: MapNode, owner: str, *keys: str) -> None:
        for key in keys:
            if given(node, key) is not None:
                self.ignored.append(f"a {owner}'s {key}")
            node.pop(key, None)


def _copy(node: MapNode) -> MapNode:
    return in_place_of(node, MapNode(node.line, node))


def _rescale(metric: MapNode) -> None:
    """Turns a threshold on a scale into a share: `threshold: 4` with `scale: 5` becomes 0.8."""
    threshold, scale = (text_at(metric, key) or "" for key in ("threshold", "scale"))
    if not (_NUMBER.fullmatch(threshold) and _NUMBER.fullmatch(scale)):
        return
    if 1 < float(threshold) <= float(scale):
        share = repr(float(threshold) / float(scale))
        metric["threshold"] = Scalar(metric.pop("scale").line, share, "plain")
