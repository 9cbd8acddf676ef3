"""Rewrites HoloDeck's metrics and files in place, so that they read as Turngate's own."""

import json
import re

from turngate.suite.document import Document
from turngate.suite.holodeck_agent import read_judge
from turngate.suite.metrics import METRIC_TYPES, JudgedMetric
from turngate.suite.nodes import MapNode, Node, Ready, Scalar, child, is_null, mappings_in, text_of
from turngate.suite.shapes import shape_of_model
from turngate.suite.wording import quote

# HoloDeck takes these on any metric, and most metrics do nothing with them.
_METRIC_KEYS = (
    *("model", "scale", "retry_on_failure", "timeout_ms", "custom_prompt", "include_reason"),
    *("case_insensitive", "strip_whitespace", "strip_punctuation"),
    *("absolute_tolerance", "relative_tolerance", "accept_percent", "accept_thousands_separators"),
)
_OFFICE_TYPES = ("excel", "word", "powerpoint")
_FILE_KEYS = ("pages", "sheet", "range", "cache")
_HYPHENATED_KEY = re.compile(r"[^.\[\]]*[^\w.\[\]][^.\[\]]*|[^.\[\]]*[^\x00-\x7f][^.\[\]]*")
_DOTTED_PATH = re.compile(r"[\w.\[\]-]{1,1000}")
_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]{0,20})?")


class Translator:
    """Gathers the keys that it passes over, for the one notice."""

    def __init__(self) -> None:
        self.passed_over: dict[str, None] = {}
        # An alias shares its anchor's entries, which must be rewritten only once.
        self._done: set[int] = set()

    def cases(self, cases: Node | None, document: Document) -> None:
        for case in mappings_in(cases):
            for holder in (case, *mappings_in(child(case, "turns"))):
                self.metrics(child(holder, "evaluations"), document)
                for file in mappings_in(child(holder, "files")):
                    self._file(file, document)
                for key in ("input", "ground_truth"):
                    if "${" in (text_of(written := child(holder, key)) or ""):
                        document.notice(written, "`${...}` is not expanded in a test case")

    def metrics(self, metrics: Node | None, document: Document) -> None:
        for metric in mappings_in(metrics):
            if id(metric.entries) not in self._done:
                self._done.add(id(metric.entries))
                self._metric(metric.entries, document)

    def _metric(self, entries: dict[str, Node], document: Document) -> None:
        _imply_type(entries)
        kind = text_of(entries.get("type")) or "standard"
        model = METRIC_TYPES.get(
            text_of(entries.get("metric")) or "" if kind == "standard" else kind
        )
        if model is None:
            return
        # A check that cannot be computed always fails its turn, and so its case.
        entries.pop("fail_on_error", None)
        if issubclass(model, JudgedMetric):
            line = next(iter(entries.values())).line
            entries.setdefault("require_context", Scalar(line, "false", "plain"))
        _rescale(entries)
        for key in _METRIC_KEYS:
            if key not in shape_of_model(model).keys and not is_null(entries.pop(key, None)):
                self.passed_over[f"a metric's {key}"] = None
        judge = entries.get("model")
        if judge is not None and not is_null(judge):
            entries["model"] = Ready(judge.line, read_judge(judge, document))
        path = entries.get("response_path")
        if isinstance(path, Scalar) and _DOTTED_PATH.fullmatch(path.text):
            path.text = _HYPHENATED_KEY.sub(lambda key: json.dumps(key[0]), path.text)

    def _file(self, file: MapNode, document: Document) -> None:
        for key in _FILE_KEYS:
            if not is_null(file.entries.pop(key, None)):
                self.passed_over[f"a file's {key}"] = None
        kind = file.entries.get("type")
        if not isinstance(kind, Scalar):
            return
        if kind.text == "csv":
            kind.text = "text"
        elif kind.text in _OFFICE_TYPES:
            name = text_of(child(file, "path")) or text_of(child(file, "url")) or ""
            cause = f"the {kind.text} file {quote(name)} cannot be sent"
            document.report(file, f"{cause}; save it as PDF, CSV or text")
            kind.text = "pdf"


def _imply_type(entries: dict[str, Node]) -> None:
    """In a case's or a turn's list, HoloDeck tells a metric's type from its other keys."""
    for key, kind in (("criteria", "geval"), ("metric_type", "rag"), ("grader", "code")):
        if key in entries and "type" not in entries:
            entries["type"] = Scalar(entries[key].line, kind, "quoted")


def _rescale(entries: dict[str, Node]) -> None:
    """`threshold: 4` with `scale: 5` is 0.8."""
    threshold, scale = (text_of(entries.get(key)) or "" for key in ("threshold", "scale"))
    if not (_NUMBER.fullmatch(threshold) and _NUMBER.fullmatch(scale)):
        return
    if 1 < float(threshold) <= float(scale):
        share = repr(float(threshold) / float(scale))
        entries["threshold"] = Scalar(entries.pop("scale").line, share, "plain")
