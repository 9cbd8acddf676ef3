"""Reads HoloDeck's `agent.yaml` as a suite."""

import json
import os
import zlib
from collections import Counter
from collections.abc import Collection

from turngate.suite.agent_settings import ModelSettings
from turngate.suite.cases import CaseCollector, WrittenCase
from turngate.suite.execution import Execution
from turngate.suite.fields import NonBlank, PositiveCount, Seconds
from turngate.suite.formats import parse_file
from turngate.suite.importers.holodeck_agent import read_agent, read_judge
from turngate.suite.importers.holodeck_cases import Translator
from turngate.suite.messages import closest, expected, unknown, visible
from turngate.suite.metrics import Metric
from turngate.suite.source import Source
from turngate.suite.spec import Spec
from turngate.suite.suite_file import Evaluations, WrittenSuite
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Null, given, in_place_of
from turngate.values import replace

_AGENT_KEYS = ("model", "instructions", "tools", "response_format")
_READ_KEYS = (*_AGENT_KEYS, "evaluations", "execution", "test_cases")
# These are HoloDeck's own keys, so they are ignored and never taken for typos.
_OTHER_KEYS = (
    *("author", "observability", "deployment", "embedding_provider", "claude", "openai"),
    *("file_timeout", "download_timeout", "cache_enabled", "cache_dir", "verbose", "quiet"),
    "optimizer",
)
_FILES_NOT_READ = ("config.yaml", "config.yml", ".env")


class _Top(Spec):
    name: NonBlank | None = None
    description: str | None = None
    test_cases_file: NonBlank | None = None


class _Execution(Spec):
    llm_timeout: Seconds | None = None
    parallel_test_cases: PositiveCount | None = None


class HoloDeckReader:
    def __init__(self, root: MapNode, source: Source) -> None:
        self._root = root
        self._source = source
        self._ignored: list[str] = []
        source.loading.judge_advice = "add `evaluations.model`"

    def read(self, collector: CaseCollector) -> WrittenSuite:
        root, source = self._root, self._source
        top = _Top.read(self._only(root, _Top.model_fields, _READ_KEYS), source) or _Top()
        agent = None if source.loading.agent_overridden else read_agent(root, source)
        execution = self._execution()
        judge, metrics = self._evaluations()
        self._cases(top, metrics, collector)
        collector.cases[:] = _with_unique_names(collector.cases)
        self._note_what_is_ignored()
        return WrittenSuite(
            name=top.name,
            description=top.description,
            agent=agent,
            judge=judge,
            execution=execution,
        )

    def _only(
        self, node: Node, keys: Collection[str], elsewhere: Collection[str] = (), prefix: str = ""
    ) -> Node:
        """Keeps only `keys`. Any other key is ignored, unless it looks like a typo."""
        if not isinstance(node, MapNode):
            return node
        used = (*keys, *elsewhere)
        for key, value in node.items():
            if key in used:
                continue
            if key not in _OTHER_KEYS and closest(key, used):
                self._source.report(node, unknown("key", key, used), value.line)
            else:
                self._ignored.append(prefix + visible(key))
        return in_place_of(
            node, MapNode(node.line, {key: node[key] for key in node if key in keys})
        )

    def _execution(self) -> Execution:
        written = _Execution()
        if (node := given(self._root, "execution")) is not None:
            own = self._only(node, _Execution.model_fields, prefix="execution.")
            written = _Execution.read(own, self._source) or written
        # The defaults are HoloDeck's: its tools may count on one conversation at a time.
        return Execution(
            timeout=written.llm_timeout or 60.0, concurrency=written.parallel_test_cases or 1
        )

    def _evaluations(self) -> tuple[ModelSettings | None, tuple[Metric, ...]]:
        node, source = given(self._root, "evaluations"), self._source
        if node is None:
            return None, ()
        judge = None
        if (model := given(node, "model")) is not None:
            source.loading.has_judge = True
            judge = read_judge(model, source)
        translated = Translator(source, self._ignored).translate(node)
        own = self._only(translated, ("metrics",), ("model",), prefix="evaluations.")
        evaluations = Evaluations.read(own, source)
        return judge, evaluations.metrics if evaluations else ()

    def _cases(self, top: _Top, metrics: tuple[Metric, ...], collector: CaseCollector) -> None:
        cases, source = given(self._root, "test_cases"), self._source
        if top.test_cases_file is not None:
            if cases is not None:
                cause = '"test_cases" and "test_cases_file" exclude each other'
                source.report(self._root, cause, self._root["test_cases_file"].line)
            source = source.loading.open(source.path.parent / top.test_cases_file)
            # HoloDeck finds attachments from agent.yaml, wherever the cases are.
            source.attachment_folder = self._source.path.parent
            root = parse_file(source)
            cases = root.get("test_cases", root) if isinstance(root, MapNode) else root
        if isinstance(cases, ListNode):
            translated = map(Translator(source, self._ignored).translate, cases)
            collector.add_listed(translated, source, metrics)
        elif cases is not None and not isinstance(cases, Null):
            source.report(cases, expected("a list of cases", cases))

    def _note_what_is_ignored(self) -> None:
        folder = self._source.path.parent
        files = [f"the file {name}" for name in _FILES_NOT_READ if os.path.isfile(folder / name)]  # noqa: PTH113
        if ignored := dict.fromkeys([*self._ignored, *files]):
            self._source.notice(None, f"HoloDeck settings that are ignored: {', '.join(ignored)}")


def _with_unique_names(cases: list[WrittenCase]) -> list[WrittenCase]:
    """Adds a suffix to the names of unnamed cases that start alike, which HoloDeck allows."""
    uses = Counter(written.case.name for written in cases)
    return [
        _with_suffix(written)
        if uses[written.case.name] > 1 and given(written.node, "name") is None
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
