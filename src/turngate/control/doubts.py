"""Reasons to doubt that the base commit's agent failed by its own code, with all that it needs.

A control that ran any of the pull request's change, or lacked something, could excuse a real break.
"""

import filecmp
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from turngate.baselines.workflows import workflow_texts
from turngate.control.checkout import BaseCommit, is_installed
from turngate.control.footprint import Footprint
from turngate.control.services import reach_of_a_change
from turngate.control.setup import BaseSetup
from turngate.text import listed, quote

_DEPENDENCIES = {
    "python": re.compile(
        r"(.*/)?([^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in|lock)|pyproject\.toml"
        r"|setup\.(py|cfg)|(uv|poetry|pdm|pixi)\.lock|pylock\.[^/]*toml|Pipfile(\.lock)?"
        r"|environment\.ya?ml|\.python-version)"
    ),
    "node": re.compile(
        r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|\.nvmrc)"
    ),
}
_NEVER_SERVED = re.compile(
    r"(.*/)?((README|CHANGELOG|CONTRIBUTING|LICEN[CS]E|CODEOWNERS)[^/]*|\.gitignore"
    r"|test_[^/]*\.py|[^/]*[._](test|spec)\.\w+)"
)
_PROSE = (".md", ".rst", ".txt", ".png", ".jpg", ".svg")
_NEVER_NEEDED = re.compile(r"(.*/)?(\.git|__pycache__|[^/]*\.egg-info)(/.*)?")
_LFS_POINTER = b"version https://git-lfs."
_SOURCE_BYTES = 1_000_000
# Below this size, two files with different names may be alike by chance.
_TELLING_BYTES = 64


class Doubts:
    """Each is a clause about the base commit. Making one may raise `GitError`."""

    def __init__(self, base: BaseCommit, setup: BaseSetup) -> None:
        self._base, self._setup, self._workspace = base, setup, base.checkout.root
        self._footprint = Footprint(setup)
        # From the repository's root.
        self._used = set(_inside(self._footprint.read, base.root))

    def once_started(self) -> Iterator[str]:
        """Those that no conversation can lift."""
        yield from self._workspace_code()
        yield from self._shared_dependencies()
        yield from self._shared_workflow()

    def after_conversations(self) -> Iterator[str]:
        yield from self.once_started()
        yield from self._shared_services()
        if lacking := sorted(self._lacking()):
            yield f"its agent may need {listed(lacking)}, which git does not hold as it is here"

    def _workspace_code(self) -> Iterator[str]:
        workspace, head = self._workspace, self._setup.head
        for module in sorted(self._footprint.installed):
            yield f"its agent imported {quote(module)}, which was installed from this change"
        # They belong to the case, which is this run's on both sides.
        turns = (turn for case in head.suite.test_cases for turn in case.turns)
        attached = {
            (head.suite.folder / f.path).resolve() for t in turns for f in t.files if f.path
        }
        for path in sorted(self._footprint.read - attached):
            if path.is_relative_to(self._base.root) or not path.is_file():
                continue
            if path.is_relative_to(workspace) and not is_installed(path, workspace):
                name = path.relative_to(workspace).as_posix()
                yield f"its agent used {quote(name)} from this change's checkout"
            elif original := self._copied_from(path):
                yield f"its agent used a copy of this change's {quote(original)}"

    def _copied_from(self, path: Path) -> str | None:
        size = path.stat().st_size
        for name in self._changed_by_size.get(size, ()):
            is_telling = size >= _TELLING_BYTES or (size > 1 and path.name == Path(name).name)
            if is_telling and filecmp.cmp(path, self._workspace / name, shallow=False):
                return name
        return None

    @cached_property
    def _changed_by_size(self) -> dict[int, list[str]]:
        sizes: dict[int, list[str]] = {}
        for name in sorted(self._base.changed):
            with suppress(OSError):
                sizes.setdefault((self._workspace / name).stat().st_size, []).append(name)
        return sizes

    def _shared_dependencies(self) -> Iterator[str]:
        footprint, is_own = self._footprint, self._setup.head.install is not None
        ours, theirs = self._setup.head.suite.agent, self._setup.suite.agent
        if getattr(ours, "python", None) != getattr(theirs, "python", None):
            yield "it would run on the `python` that this change sets for the agent"
        for language in sorted(footprint.languages - {"python" if is_own else ""}):
            if changed := sorted(filter(_DEPENDENCIES[language].fullmatch, self._base.changed)):
                can_install = language == "python" and self._in_a_workflow
                advice = "; `requirements` would install its own" if can_install else ""
                yield f"it would run on what this change's {listed(changed)} installed{advice}"

    def _shared_workflow(self) -> Iterator[str]:
        """A workflow sets variables, installs and starts services for both sides at once."""
        if not self._in_a_workflow:
            return
        workflows = workflow_texts(self._workspace, self._setup.env)
        if changed := sorted(workflows.keys() & self._base.changed):
            yield f"it would run as this change's {listed(changed)} sets it up"
        steps = "\n".join(workflows.values())
        unused = (name for name in self._unused if not _is_dependencies(name))
        if named := [name for name in unused if _names(steps, name, as_a_word=True)]:
            yield f"the workflow sets up both sides from this change's {listed(named)}"

    def _shared_services(self) -> Iterator[str]:
        for host, port in sorted(self._footprint.called):
            is_model = (host, port) in self._footprint.model_endpoints
            reach = reach_of_a_change(host, port, self._workspace, is_model=is_model)
            files = {"never": [], "own files": self._unused, "any file": self._relevant}[reach]
            if files:
                service = quote(f"{host}:{port}" if port else host)
                yield f"both sides call {service}, which may run this change's {listed(files)}"
        if self._footprint.unseen and self._unused:
            programs = listed(sorted(self._footprint.unseen))
            yield f"through {programs}, it may have used this change's {listed(self._unused)}"

    @cached_property
    def _unused(self) -> list[str]:
        """Changed files of which the base used no version of its own. Something else may."""
        return [name for name in self._relevant if name not in self._used]

    @cached_property
    def _relevant(self) -> list[str]:
        """The changed files, less the suite's, tests, and prose that no other file names."""
        base, setup = self._base, self._setup
        suites = {*_inside(setup.suite.files, base.root)}
        suites.update(_inside((f.resolve() for f in setup.head.suite.files), self._workspace))
        names = [
            name for name in sorted(base.changed - suites) if not _NEVER_SERVED.fullmatch(name)
        ]
        return [name for name in names if not name.endswith(_PROSE) or self._is_named(name)]

    def _is_named(self, name: str) -> bool:
        path, git = PurePosixPath(name), self._base.checkout.git
        words = [f"-e{word}" for word in (path.name, path.parent.name) if word]
        files = (git.ask("grep", "-lzIF", *words) or "").split("\0")
        return _is_dependencies(name) or any(f and not f.endswith(_PROSE) for f in files)

    def _lacking(self) -> Iterator[str]:
        """What the workspace has and git does not, where the base looked for it or names it."""
        base, footprint = self._base, self._footprint
        # In a workflow an earlier step made the edits, and on a laptop they are the change itself.
        extra = base.untracked | (base.edited if self._in_a_workflow else frozenset())
        wanted = set(_inside(footprint.read | footprint.missed, base.root))
        wanted = {n for n in wanted if extra.intersection(map(str, (n, *PurePosixPath(n).parents)))}
        folders = set(_inside(footprint.listed, base.root))
        sources = [_text(base.root / name) for name in self._used if name in base.files]
        code = "\n".join([*sources, self._setup.agent.model_dump_json()])
        output = self._setup.head.cwd / (self._setup.head.options.output or "results.json")
        for name in (n for n in base.untracked if not output.is_relative_to(self._workspace / n)):
            path = PurePosixPath(name)
            is_listed = str(path.parent) in folders and not path.name.startswith(".")
            if is_listed or _names(code, path.name):
                wanted.add(name)
        # Such as a second checkout beside this one.
        beside = _inside(footprint.read | footprint.missed | footprint.listed, base.root.parent)
        wanted.update(f"../{n}" for n in beside if n.split("/")[0] not in (".", base.root.name))
        own = [PurePosixPath(name) for name in _inside(footprint.written, base.root)]
        for name in wanted:
            theirs = self._workspace / name
            if _NEVER_NEEDED.fullmatch(name) or is_installed(theirs, self._workspace):
                continue
            if theirs.exists() and not any(each.is_relative_to(name) for each in own):
                yield name
        yield from (n for n in self._used if _text(base.root / n).encode().startswith(_LFS_POINTER))

    @property
    def _in_a_workflow(self) -> bool:
        return "GITHUB_EVENT_NAME" in self._setup.env


def _inside(paths: Iterable[Path], folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder))


def _is_dependencies(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _DEPENDENCIES.values())


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_SOURCE_BYTES).decode(errors="replace")
    except OSError:
        return ""


def _names(code: str, name: str, *, as_a_word: bool = False) -> bool:
    """Whether code names a file. A plain word such as `build` counts only in quotes or a path."""
    if name not in code:
        return False
    if as_a_word or "." in name:
        return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", code) is not None
    return re.search(rf"""["'`/]{re.escape(name)}["'`/]|\s{re.escape(name)}/""", code) is not None
