"""The files of a suite as they are read, and the problems and notices found in them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from turngate import limits
from turngate.errors import Problem
from turngate.suite.messages import printable_name, visible
from turngate.suite.syntax.nodes import (
    ListNode,
    MapNode,
    Node,
    Step,
    child,
    nearest,
    origin_of,
    text_at,
)

# A mistake is the path to a value, and what is wrong with it.
Mistake = tuple[Sequence[Step], str]
# By line, text and the node's identity: what is under an anchor is met once for each alias.
_Messages = dict[tuple[int | None, str, int], Node | None]


class TooManyProblems(Exception):
    """Stops loading at the limit on problems, since nobody would read more of them."""


class Loading(Struct):
    """What all the files of one suite share."""

    folder: Path
    agent_overridden: bool = False
    # For editing a suite: texts to read in place of the files with these resolved paths, and
    # whether each node is to know where it is written.
    drafts: Mapping[Path, str] = field(default_factory=dict)
    keeps_spans: bool = False
    has_judge: bool = False
    has_simulator: bool = False
    has_state_hook: bool = False
    judge_advice: str = "add `judge` to the suite"
    sources: list["Source"] = field(default_factory=list)
    problem_count: int = 0
    # By path and type: a file that is attached to a thousand turns is hashed once.
    digests: dict[tuple[Path, str], str] = field(default_factory=dict)

    def open(self, path: Path) -> "Source":
        self.sources.append(Source(path, self))
        return self.sources[-1]

    def needs_judge(self, *path: str) -> list[Mistake]:
        return [] if self.has_judge else [(path, f"needs a judge; {self.judge_advice}")]

    def problems(self) -> list[Problem]:
        return [problem for source in self.sources for problem in source.problems()]

    def notices(self) -> list[str]:
        notices = [str(notice) for source in self.sources for notice in source.notices()]
        more = len(notices) - limits.SUITE_NOTICES
        return [*notices[: limits.SUITE_NOTICES], f"and {more:,} more"] if more > 0 else notices


class Source:
    """One file and its problems. Each names a node, whose case and field are worked out later."""

    def __init__(self, path: Path, loading: Loading) -> None:
        self.path = path
        self.name = printable_name(path.as_posix())
        self.loading = loading
        self.attachment_folder = path.parent
        self.root: Node | None = None
        self.values_written = 0
        self.values_aliased = 0
        self._problems: _Messages = {}
        self._notices: _Messages = {}
        self._wrong_keys: dict[int, set[str]] = {}

    def report(self, node: Node | None, cause: str, line: int | None = None) -> None:
        self.loading.problem_count += _add(self._problems, node, cause, line)
        if self.loading.problem_count > limits.SUITE_PROBLEMS:
            self._problems.popitem()
            raise TooManyProblems

    def notice(self, node: Node | None, text: str, line: int | None = None) -> None:
        _add(self._notices, node, text, line)

    def mark_wrong(self, node: Node, key: str) -> None:
        """Notes that a mapping's key is misspelt or has a bad value, which has been reported."""
        self._wrong_keys.setdefault(id(origin_of(node)), set()).add(key)

    def report_mistakes(self, node: Node, mistakes: Iterable[Mistake]) -> None:
        """Reports the mistakes, except those that follow from a key already reported as wrong."""
        for path, cause in mistakes:
            wrong = self._wrong_keys.get(id(origin_of(node)), ())
            if not any(key in path[:1] or f"`{key}" in cause for key in wrong):
                self.report(nearest(node, path), cause)

    def problems(self) -> list[Problem]:
        return self._placed(self._problems)

    def notices(self) -> list[Problem]:
        return self._placed(self._notices)

    def _placed(self, messages: _Messages) -> list[Problem]:
        placed = [self._place(node, line, text) for (line, text, _), node in messages.items()]
        return sorted(dict.fromkeys(placed), key=lambda problem: problem.line or 0)

    def _place(self, node: Node | None, line: int | None, text: str) -> Problem:
        path: list[Step] = []
        while id(node) in self._parents:
            node, step = self._parents[id(node)]
            path.insert(0, step)
        case, path = _split_off_case(node, path)
        return Problem(self.name, line, text, case, _spell(path))

    @cached_property
    def _parents(self) -> dict[int, tuple[Node, Step]]:
        parents: dict[int, tuple[Node, Step]] = {}

        def visit(node: Node | None) -> None:
            if isinstance(node, MapNode | ListNode):
                for step, value in node.items() if isinstance(node, MapNode) else enumerate(node):
                    if id(value) not in parents:
                        parents[id(value)] = (node, step)
                        visit(value)

        visit(self.root)
        return parents


def _add(messages: _Messages, node: Node | None, text: str, line: int | None) -> bool:
    """Adds a message, and returns whether it is a new one."""
    if node is not None:
        line, node = line or node.line, origin_of(node)
    is_new = (line, text, id(node)) not in messages
    messages[line, text, id(node)] = node
    return is_new


def _split_off_case(root: Node | None, path: list[Step]) -> tuple[str | None, list[Step]]:
    cases, rest = root, path
    if path[:1] == ["test_cases"]:
        cases, rest = child(root, "test_cases"), path[1:]
    if not rest or not isinstance(rest[0], int):
        return None, path
    case = child(cases, rest[0])
    is_item = child(case, "question") is not None
    labels = [text_at(case, key) for key in (("id", "question") if is_item else ("name", "input"))]
    labels.append(text_at(child(child(case, "turns"), 0), "input"))
    words = next((label.split() for label in labels if label and label.strip()), None)
    return visible(" ".join(words)) if words else f"case {rest[0] + 1}", rest[1:]


def _spell(path: list[Step]) -> str | None:
    """Writes a path as `turn 3: expected_tools item 2: args.a`, counting from 1."""
    parts = [""]
    for step in path:
        if isinstance(step, str):
            parts[-1] += f".{visible(step)}" if parts[-1] else visible(step)
            continue
        parts[-1] = f"turn {step + 1}" if parts == ["turns"] else f"{parts[-1]} item {step + 1}"
        parts.append("")
    return ": ".join(part.strip() for part in parts if part) or None
