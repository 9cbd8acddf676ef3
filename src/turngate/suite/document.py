"""One file being read, and the problems and notices that reading a suite gathers."""

from dataclasses import dataclass, field
from pathlib import Path

from turngate import limits
from turngate.errors import Problem
from turngate.suite.nodes import ListNode, MapNode, Node, Step, child, text_of
from turngate.suite.wording import printable_name, shorten

_Parents = dict[Node, tuple[Node, Step]]


class TooManyProblems(Exception):
    """Nobody would read more, and finding them takes time."""


@dataclass(frozen=True)
class _Remark:
    node: Node | None
    line: int | None
    text: str


@dataclass
class Reading:
    """What all the files of one suite share."""

    folder: Path
    agent_overridden: bool = False
    has_judge: bool = False
    judge_advice: str = "add `judge` to the suite"
    documents: list["Document"] = field(default_factory=list)
    problem_count: int = 0
    # By path and type: a file that is attached to a thousand turns is hashed once.
    digests: dict[tuple[Path, str], str] = field(default_factory=dict)

    def open(self, path: Path) -> "Document":
        self.documents.append(Document(path, self))
        return self.documents[-1]

    def problems(self) -> list[Problem]:
        return [problem for document in self.documents for problem in document.problems()]

    def notices(self) -> list[str]:
        notices = [str(notice) for document in self.documents for notice in document.notices()]
        more = len(notices) - limits.SUITE_NOTICES
        return [*notices[: limits.SUITE_NOTICES], f"and {more:,} more"] if more > 0 else notices


class Document:
    """Remarks name only a node. Its case and field path are worked out if there are any."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path = path
        self.name = printable_name(path.as_posix())
        self.reading = reading
        self.attachment_folder = path.parent
        self.root: Node | None = None
        self.values_written = 0
        self.values_aliased = 0
        self._problems: list[_Remark] = []
        self._notices: list[_Remark] = []
        self._parents: _Parents | None = None
        self._originals: dict[Node, Node] = {}

    def report(self, node: Node | None, cause: str, line: int | None = None) -> None:
        self.reading.problem_count += 1
        if self.reading.problem_count > limits.SUITE_PROBLEMS:
            raise TooManyProblems
        self._problems.append(_Remark(node, line or (node.line if node else None), cause))

    def notice(self, node: Node | None, text: str, line: int | None = None) -> None:
        self._notices.append(_Remark(node, line or (node.line if node else None), text))

    def problems(self) -> list[Problem]:
        return self._placed(self._problems)

    def notices(self) -> list[Problem]:
        return self._placed(self._notices)

    def stand_in(self, made: Node, written: Node) -> Node:
        """Remarks on a node that a reader made are placed at the one that it translates."""
        self._originals[made] = written
        return made

    def remember_places(self) -> _Parents:
        """A reader calls this before it takes nodes out of the tree."""
        if self._parents is None:
            self._parents = {}
            if self.root is not None:
                _index(self.root, self._parents)
        return self._parents

    def _placed(self, remarks: list[_Remark]) -> list[Problem]:
        # A mistake under an anchor is met once for each alias, and told once.
        distinct = sorted(dict.fromkeys(remarks), key=lambda remark: remark.line or 0)
        return [self._place(remark) for remark in distinct]

    def _place(self, remark: _Remark) -> Problem:
        path: list[Step] = []
        node = remark.node and self._originals.get(remark.node, remark.node)
        while node is not None and node in self.remember_places():
            node, step = self.remember_places()[node]
            path.insert(0, step)
        case = None
        if node is not None and node is self.root:
            case, path = _split_off_case(node, path)
        return Problem(self.name, remark.line, remark.text, case, _spell(path))


def _index(node: Node, parents: _Parents) -> None:
    children: list[tuple[Step, Node]] = []
    if isinstance(node, MapNode):
        children.extend(node.entries.items())
    elif isinstance(node, ListNode):
        children.extend(enumerate(node.items))
    for step, value in children:
        if value not in parents:
            parents[value] = (node, step)
            _index(value, parents)


def _split_off_case(root: Node, path: list[Step]) -> tuple[str | None, list[Step]]:
    cases, rest = root, path
    if path[:1] == ["test_cases"] and isinstance(root, MapNode):
        cases, rest = root.entries["test_cases"], path[1:]
    if not rest or not isinstance(rest[0], int):
        return None, path
    case = child(cases, rest[0])
    is_item = child(case, "question") is not None
    labels = [child(case, key) for key in (("id", "question") if is_item else ("name", "input"))]
    labels.append(child(child(child(case, "turns"), 0), "input"))
    label = next((words for node in labels if (words := (text_of(node) or "").split())), None)
    return shorten(" ".join(label)) if label else f"case {rest[0] + 1}", rest[1:]


def _spell(path: list[Step]) -> str | None:
    """`turn 3: expected_tools item 2: args.a`, counting from 1."""
    parts = [""]
    for step in path:
        if isinstance(step, str):
            parts[-1] += f".{shorten(step)}" if parts[-1] else shorten(step)
            continue
        parts[-1] = f"turn {step + 1}" if parts == ["turns"] else f"{parts[-1]} item {step + 1}"
        parts.append("")
    return ": ".join(part.strip() for part in parts if part) or None
