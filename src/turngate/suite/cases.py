"""Gathers a suite's cases from its own file and from those it includes."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from turngate import limits
from turngate.suite.formats import FORMATS, parse_file
from turngate.suite.importers import gooddata
from turngate.suite.importers.rows import group_rows
from turngate.suite.messages import in_quotes
from turngate.suite.metrics import Metric
from turngate.suite.models import Case
from turngate.suite.source import Loading, Source
from turngate.suite.suite_file import IncludedFile
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, nearest


class WrittenCase(Struct, frozen=True):
    """A case, the metrics that it inherits, and where it was written."""

    case: Case
    inherited: tuple[Metric, ...]
    node: Node
    source: Source


def is_bare_cases(root: Node) -> bool:
    """Says whether the file is a list of cases, rows or items, or one of them, with no settings."""
    if not isinstance(root, MapNode):
        return isinstance(root, ListNode)
    is_suite = not {"test_cases", "include", "agent"}.isdisjoint(root)
    is_case = not {"input", "turns", "goal"}.isdisjoint(root)
    return gooddata.is_item(root) or (is_case and not is_suite)


def is_results(root: Node) -> bool:
    keys = root.keys() if isinstance(root, MapNode) else set[str]()
    return {"schema_version", "results"} <= keys or {"verdict", "changes"} <= keys


class CaseCollector:
    def __init__(self, loading: Loading) -> None:
        self._loading = loading
        self._seen: set[str] = set()
        self.cases: list[WrittenCase] = []

    def add_listed(
        self, nodes: Iterable[Node], source: Source, inherited: tuple[Metric, ...]
    ) -> None:
        for node in nodes:
            if case := Case.read(node, source):
                self.cases.append(WrittenCase(case, inherited, node, source))

    def add_bare(self, root: Node, source: Source, inherited: tuple[Metric, ...]) -> None:
        nodes = group_rows(root if isinstance(root, ListNode) else [root], source)
        source.root = ListNode(root.line, nodes)
        if not nodes and not source.loading.problem_count:
            source.report(None, "holds no case")
        self.add_listed(gooddata.items_as_cases(nodes, source), source, inherited)

    def add_file(
        self,
        settings: IncludedFile,
        root: Node,
        source: Source,
        inherited: tuple[Metric, ...],
        depth: int = 0,
    ) -> None:
        """Adds a file's own cases, and then those of each file that it includes."""
        self._seen.add(os.path.realpath(source.path))
        if settings.evaluations is not None and settings.evaluations.metrics:
            inherited = settings.evaluations.metrics
        self.add_listed(settings.test_cases, source, inherited)
        include = settings.include or ()
        for index, pattern in enumerate((include,) if isinstance(include, str) else include):
            node = nearest(root, ("include", index))
            if depth == limits.INCLUDE_DEPTH:
                source.report(node, f"includes are nested deeper than the limit of {depth}")
                return
            paths = _matches(pattern, source.path.parent)
            if not paths:
                source.report(node, f"{in_quotes(pattern)} matches no file of cases")
            self.add_paths(paths, inherited, depth + 1)

    def add_paths(self, paths: Sequence[Path], inherited: tuple[Metric, ...], depth: int) -> None:
        for path in paths:
            # A file is read once, however many patterns match it; that also ends any cycle.
            if (real := os.path.realpath(path)) in self._seen:
                continue
            self._seen.add(real)
            source = self._loading.open(path)
            root = parse_file(source)
            if root is None:
                continue
            if is_results(root):
                source.notice(None, "is a file that Turngate wrote, so it was ignored")
            elif is_bare_cases(root):
                self.add_bare(root, source, inherited)
            elif settings := IncludedFile.read(root, source):
                self.add_file(settings, root, source, inherited, depth)


def files_in(folder: Path) -> list[Path]:
    """Returns the files of cases directly in a folder."""
    return _globbed("*", folder)


def _matches(pattern: str, folder: Path) -> list[Path]:
    if "\0" in pattern:
        return []
    literal = folder / pattern
    if os.path.isdir(literal):  # noqa: PTH112 - `Path.is_dir` raises on a name that is too long
        return files_in(literal)
    if os.path.isfile(literal):  # noqa: PTH113
        return [literal]
    return _globbed(pattern, folder)


def _globbed(pattern: str, folder: Path) -> list[Path]:
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 - skips dot files
    paths = (folder / name for name in sorted(names))
    # Office keeps a lock file named ~$... beside a sheet that is open.
    return [
        path
        for path in paths
        if path.suffix.lower() in FORMATS and not path.name.startswith("~$") and not path.is_dir()
    ]
