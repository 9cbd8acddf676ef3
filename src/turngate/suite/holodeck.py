"""HoloDeck's `agent.yaml`, read as a suite."""

import json
import os
import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from turngate.suite.agent_settings import ModelSettings
from turngate.suite.cases import CaseCollector, WrittenCase
from turngate.suite.document import Document
from turngate.suite.fields import NonBlank, PositiveCount, Seconds, Spec
from turngate.suite.files import parse_file
from turngate.suite.forms import Evaluations, SuiteFile
from turngate.suite.holodeck_agent import read_agent, read_judge
from turngate.suite.holodeck_checks import Translator
from turngate.suite.metrics import Metric
from turngate.suite.models import Execution
from turngate.suite.nodes import ListNode, MapNode, Node, child, is_null
from turngate.suite.shapes import read_model
from turngate.suite.wording import closest, describe, shorten, unknown

_AGENT_KEYS = ("model", "instructions", "tools", "response_format")
_READ_KEYS = (*_AGENT_KEYS, "evaluations", "execution", "test_cases")
_OTHER_KEYS = ("author", "observability", "deployment", "embedding_provider", "claude", "openai")
_OTHER_EXECUTION_KEYS = (
    *("file_timeout", "download_timeout", "cache_enabled", "cache_dir", "verbose", "quiet"),
)
_FILES_NOT_READ = ("config.yaml", "config.yml", ".env")


class _Top(Spec):
    name: NonBlank | None = None
    description: str | None = None
    test_cases_file: NonBlank | None = None


class _Execution(Spec):
    llm_timeout: Seconds | None = None
    parallel_test_cases: PositiveCount | None = None


def read_holodeck(root: MapNode, document: Document, collector: CaseCollector) -> SuiteFile:
    return _Reader(root, document).read(collector)


class _Reader:
    def __init__(self, root: MapNode, document: Document) -> None:
        self._root = root
        self._document = document
        self._translator = Translator()
        document.remember_places()
        document.reading.judge_advice = "add `evaluations.model`"

    def read(self, collector: CaseCollector) -> SuiteFile:
        root, document = self._root, self._document
        own = self._only(root, _Top.model_fields, _OTHER_KEYS, elsewhere=_READ_KEYS)
        top = read_model(_Top, own, document) or _Top.model_construct()
        agent = None if document.reading.agent_overridden else read_agent(root, document)
        execution = self._execution()
        judge, metrics = self._evaluations()
        self._cases(top, metrics, collector)
        collector.cases[:] = _told_apart(collector.cases)
        self._give_notice()
        return SuiteFile.model_construct(
            name=top.name,
            description=top.description,
            agent=agent,
            judge=judge,
            execution=execution,
        )

    def _only(
        self,
        node: Node,
        keys: Collection[str],
        others: Collection[str],
        *,
        elsewhere: Collection[str] = (),
        prefix: str = "",
    ) -> Node:
        """The mapping with only `keys`. Any other is passed over, unless it looks like a slip."""
        if not isinstance(node, MapNode):
            return node
        used = (*keys, *elsewhere)
        for key, value in node.entries.items():
            if key in used:
                continue
            if key not in others and closest(key, used):
                self._document.report(node, unknown("key", key, used), value.line)
            else:
                self._translator.passed_over[prefix + shorten(key)] = None
        kept = {key: value for key, value in node.entries.items() if key in keys}
        return self._document.stand_in(MapNode(node.line, kept), node)

    def _execution(self) -> Execution:
        node = child(self._root, "execution")
        written = None
        if node is not None and not is_null(node):
            own = self._only(
                node, _Execution.model_fields, _OTHER_EXECUTION_KEYS, prefix="execution."
            )
            written = read_model(_Execution, own, self._document)
        written = written or _Execution.model_construct()
        # The defaults are HoloDeck's: its tools may count on one conversation at a time.
        return Execution.model_construct(
            timeout=written.llm_timeout or 60.0, concurrency=written.parallel_test_cases or 1
        )

    def _evaluations(self) -> tuple[ModelSettings | None, tuple[Metric, ...]]:
        node, document = child(self._root, "evaluations"), self._document
        if node is None or is_null(node):
            return None, ()
        judge, model = None, child(node, "model")
        if model is not None and not is_null(model):
            document.reading.has_judge = True
            judge = read_judge(model, document)
        self._translator.metrics(child(node, "metrics"), document)
        own = self._only(
            node, ("metrics",), ("optimizer",), elsewhere=("model",), prefix="evaluations."
        )
        evaluations = read_model(Evaluations, own, document)
        return judge, evaluations.metrics if evaluations else ()

    def _cases(self, top: _Top, metrics: tuple[Metric, ...], collector: CaseCollector) -> None:
        cases, document = child(self._root, "test_cases"), self._document
        if top.test_cases_file is not None:
            if not is_null(cases):
                cause = '"test_cases" and "test_cases_file" exclude each other'
                document.report(self._root, cause, self._root.entries["test_cases_file"].line)
            document = document.reading.open(document.path.parent / top.test_cases_file)
            # HoloDeck finds attachments from agent.yaml, wherever the cases are.
            document.attachment_folder = self._document.path.parent
            written = parse_file(document)
            document.remember_places()
            cases = child(written, "test_cases") or written
        if isinstance(cases, ListNode):
            self._translator.cases(cases, document)
            collector.add_listed(cases.items, document, metrics)
        elif cases is not None and not is_null(cases):
            document.report(cases, f"expected a list of cases, got {describe(cases)}")

    def _give_notice(self) -> None:
        folder = self._document.path.parent
        files = [f"the file {name}" for name in _FILES_NOT_READ if os.path.isfile(folder / name)]  # noqa: PTH113
        if passed_over := [*self._translator.passed_over, *files]:
            text = f"HoloDeck settings that are passed over: {', '.join(passed_over)}"
            self._document.notice(None, text)


def _told_apart(cases: list[WrittenCase]) -> list[WrittenCase]:
    """HoloDeck lets unnamed cases start alike. What they go on to send tells them apart."""
    uses = Counter(written.case.name for written in cases)
    return [
        _with_suffix(written)
        if uses[written.case.name] > 1 and is_null(child(written.node, "name"))
        else written
        for written in cases
    ]


def _with_suffix(written: WrittenCase) -> WrittenCase:
    case = written.case
    sent = [
        [turn.input, turn.retrieval_context, [file.path or file.url for file in turn.files]]
        for turn in case.turns
    ]
    name = f"{case.name} ({zlib.crc32(json.dumps(sent).encode()):08x})"
    return replace(written, case=case.model_copy(update={"name": name}))
