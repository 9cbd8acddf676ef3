"""Gathers a suite's cases from its own file and from those it includes."""

import glob
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from turngate import limits
from turngate.suite import gooddata
from turngate.suite.document import Document, Reading
from turngate.suite.files import SYNTAXES, parse_file
from turngate.suite.forms import CasesFile
from turngate.suite.metrics import Metric
from turngate.suite.models import Case
from turngate.suite.nodes import ListNode, MapNode, Node, child, nearest
from turngate.suite.rows import group_rows
from turngate.suite.shapes import read_model
from turngate.suite.wording import quote


@dataclass(frozen=True, slots=True)
class WrittenCase:
    """A case, the metrics that it inherits, and where it was written."""

    case: Case
    inherited: tuple[Metric, ...]
    node: Node
    document: Document


def is_bare_cases(root: Node) -> bool:
    """Whether the file is a list of cases, rows or items, or one of them, with no settings."""
    if not isinstance(root, MapNode):
        return isinstance(root, ListNode)
    is_suite = not {"test_cases", "include", "agent"}.isdisjoint(root.entries)
    is_case = "input" in root.entries or "turns" in root.entries
    return gooddata.is_item(root) or (is_case and not is_suite)


def is_results(root: Node) -> bool:
    keys = root.entries.keys() if isinstance(root, MapNode) else set[str]()
    return {"schema_version", "results"} <= keys or {"verdict", "changes"} <= keys


def settings_of(root: Node, document: Document) -> Node:
    """The top mapping without its cases, which are read one by one: a bad one hides no other."""
    if not isinstance(root, MapNode) or not isinstance(root.entries.get("test_cases"), ListNode):
        return root
    entries = {key: value for key, value in root.entries.items() if key != "test_cases"}
    return document.stand_in(MapNode(root.line, entries), root)


class CaseCollector:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._seen: set[str] = set()
        self.cases: list[WrittenCase] = []

    def add_listed(
        self,
        nodes: Iterable[Node],
        document: Document,
        inherited: tuple[Metric, ...],
        *,
        items: bool = False,
    ) -> None:
        for node in nodes:
            written: Node | None = node
            if items and isinstance(node, MapNode) and gooddata.is_item(node):
                written = gooddata.item_as_case(node, document)
            if written is not None and (case := read_model(Case, written, document)):
                self.cases.append(WrittenCase(case, inherited, written, document))

    def add_bare(self, root: Node, document: Document, inherited: tuple[Metric, ...]) -> None:
        nodes = group_rows(root.items if isinstance(root, ListNode) else [root], document)
        document.root = ListNode(root.line, nodes)
        if not nodes and not document.reading.problem_count:
            document.report(None, "holds no case")
        self.add_listed(nodes, document, inherited, items=True)

    def add_file(
        self,
        settings: CasesFile,
        root: Node,
        document: Document,
        inherited: tuple[Metric, ...],
        depth: int = 0,
    ) -> None:
        """A file's own cases, then those of each file that it includes."""
        self._seen.add(os.path.realpath(document.path))
        if settings.evaluations is not None and settings.evaluations.metrics:
            inherited = settings.evaluations.metrics
        listed = child(root, "test_cases")
        if isinstance(listed, ListNode):
            self.add_listed(listed.items, document, inherited)
        include = settings.include or ()
        for index, pattern in enumerate((include,) if isinstance(include, str) else include):
            node = nearest(root, ("include", index))
            if depth == limits.INCLUDE_DEPTH:
                document.report(node, f"includes are nested deeper than the limit of {depth}")
                return
            paths = _matches(pattern, document.path.parent)
            if not paths:
                document.report(node, f"{quote(pattern)} matches no file of cases")
            self.add_paths(paths, inherited, depth + 1)

    def add_paths(self, paths: Sequence[Path], inherited: tuple[Metric, ...], depth: int) -> None:
        for path in paths:
            # A file is read once, however many patterns match it; that also ends any cycle.
            if (real := os.path.realpath(path)) in self._seen:
                continue
            self._seen.add(real)
            document = self._reading.open(path)
            root = parse_file(document)
            if root is None:
                continue
            if is_results(root):
                document.notice(None, "is a file that Turngate wrote, so it was passed over")
            elif is_bare_cases(root):
                self.add_bare(root, document, inherited)
            elif settings := read_model(CasesFile, settings_of(root, document), document):
                self.add_file(settings, root, document, inherited, depth)


def files_in(folder: Path) -> list[Path]:
    """The files of cases directly in a folder."""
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
        if path.suffix.lower() in SYNTAXES and not path.name.startswith("~$") and not path.is_dir()
    ]
