"""Installs the agent's dependencies apart, so that they never meet Turngate's."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from turngate.action.locks import LOCKERS, Locker, lock_of, other_locks, possible_locks
from turngate.control.packages import activated
from turngate.errors import UsageError
from turngate.processes.runtime import Runtime
from turngate.values import replace

_SHOWN_LINES = 12
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
# uv reads none of pip's settings. These have a variable there, and a separator for their values.
_UV_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "constraint": ("UV_CONSTRAINT", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "client-cert": ("SSL_CLIENT_CERT", " "),
}
_WITHOUT_BEARING = (
    *("cache-dir", "no-cache-dir", "disable-pip-version-check", "no-input", "progress-bar"),
    *("quiet", "no-color", "root-user-action", "retries", "timeout", "default-timeout"),
    *("break-system-packages", "config-file"),
)
# Of pip's sections, those that bear on `install`, from the weakest up.
_SECTIONS = ("global", "install", ":env:")
_MAY_NAME_AN_INDEX = re.compile(rb"^\s*(?:-i|--index-url|-r|--requirement)", re.M)
_INCLUDED_FILE = re.compile(rb"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.M)
_STANDARD_LOCK = re.compile(r"pylock\.(?:[^.]+\.)?toml")


class _NeedsPip(Exception):
    """uv failed, or might take packages from another place than pip would."""


class _Entry(Struct, frozen=True):
    """One line of `requirements`: a file, or a project's folder with any extras, as `.[test]`."""

    path: Path
    extras: tuple[str, ...]

    @classmethod
    def read(cls, line: str, cwd: Path) -> "_Entry":
        name, _, extras = (line, "", "") if (cwd / line).exists() else line.partition("[")
        path = cwd / name
        is_project_file = path.name in _PROJECT_FILES and path.is_file()
        return cls(path.parent if is_project_file else path, tuple(re.findall(r"[\w.-]+", extras)))

    @property
    def pip_arguments(self) -> list[str]:
        if self.path.is_file():
            return ["--requirement", str(self.path)]
        return [f"{self.path}[{','.join(self.extras)}]" if self.extras else str(self.path)]


def install_requirements(requirements: Sequence[str], folder: Path, runtime: Runtime) -> Path:
    """Makes a virtual environment in `folder`, installs into it, and returns its interpreter.

    Installing runs other people's code, so it gets the agent's variables: no GitHub token.
    """
    entries = [_Entry.read(line, runtime.cwd) for line in requirements]
    for line, entry in zip(requirements, entries, strict=True):
        if not entry.path.exists():
            raise UsageError(
                f'`requirements`: there is no "{line}" in the working directory; name a '
                "requirements file, or a folder with a pyproject.toml"
            )
    names_a_file = any(entry.path.is_file() for entry in entries)
    locks = {entry: _lock_for(entry.path, names_a_file=names_a_file) for entry in entries}
    python = folder / "bin" / "python"
    _run("the environment could not be made", [runtime.python, "-Im", "venv", str(folder)], runtime)
    unlocked: list[str] = []
    seeded = _distributions(folder)
    locked: set[str] = set()
    for entry, lock in locks.items():
        if lock is not None:
            _install_lock(lock, entry, python, runtime)
            _require_kept(locked, folder)
            locked |= _distributions(folder) - seeded
        if lock is None or (lock.name not in LOCKERS and entry.path.is_dir()):
            unlocked += entry.pip_arguments
    if unlocked:
        try:
            _install_with_uv(python, unlocked, runtime)
        except _NeedsPip:
            argv = [*_pip(python), "install", "--quiet", *unlocked]
            _run("pip could not install them", argv, runtime)
        _require_kept(locked, folder)
    return python


def requirement_files(requirements: Sequence[str], cwd: Path) -> set[Path]:
    """The files that decide what `requirements` installs. Not all of them need exist."""
    files: set[Path] = set()
    waiting = [_Entry.read(line, cwd).path for line in requirements]
    while waiting:
        if (path := Path(os.path.normpath(waiting.pop()))) in files:
            continue
        files.add(path)
        if path.is_dir():
            files.update(possible_locks(path), (path / name for name in _PROJECT_FILES))
        elif path.name in LOCKERS:
            files.update(path.with_name(name) for name in _PROJECT_FILES)
        elif path.is_file():
            included = _INCLUDED_FILE.findall(path.read_bytes())
            waiting += (path.parent / os.fsdecode(name) for name in included)
    return files


def _lock_for(path: Path, *, names_a_file: bool) -> Path | None:
    """The lock to install an entry from. A project is never resolved afresh beside its lock."""
    if path.is_file():
        return path if path.name in LOCKERS or _STANDARD_LOCK.fullmatch(path.name) else None
    if lock := lock_of(path):
        return lock
    # A file that is named beside the folder is how the user says which pins count.
    others = [] if names_a_file else other_locks(path)
    if path / "pylock.toml" in others:
        return path / "pylock.toml"
    if others:
        raise UsageError(
            f"`requirements`: {others[0].name} pins this project's packages, and installing the "
            "folder alone would test other versions. Add a line that names it, or a requirements "
            "file exported from it. Or install in an earlier step, and use the host action"
        )
    return None


def _install_lock(lock: Path, entry: _Entry, python: Path, runtime: Runtime) -> None:
    """Has the lock's own tool install it. It knows each package's source, marker and hash."""
    locker = LOCKERS.get(lock.name, LOCKERS["uv.lock"])
    project = entry.path if entry.path.is_dir() else lock.parent
    env = activated(runtime.env, python) | {"UV_PYTHON": str(python), "PDM_PYTHON": str(python)}
    env |= {"UV_NO_CACHE": "1", "UV_COMPILE_BYTECODE": "1"}
    in_project = replace(runtime, env=env, cwd=project)
    if lock.name in LOCKERS:
        extras = (word for extra in entry.extras for word in (locker.extra_flag, extra))
        check, install = locker.check.split(), [*locker.install.split(), *extras]
    else:
        check, install = [], ["pip", "install", "--requirement", str(lock)]
    with _program(locker, python, runtime) as program:
        if check:
            # Without pip's settings: to uv, a lock that was made from another index is outdated.
            _run(f"{lock.name} is out of date, or cannot be used", [program, *check], in_project)
        # The lock says where its packages are. Those that build the project come from the index.
        with suppress(_NeedsPip):
            settings = _uv_settings(python, runtime)
            settings.pop("UV_CONSTRAINT", None)
            in_project = replace(in_project, env=env | settings)
        _run(f"{locker.program} could not install {lock.name}", [program, *install], in_project)


def _distributions(folder: Path) -> set[str]:
    """What a virtual environment holds, each as `name-version`."""
    return {info.stem for info in folder.glob("lib/*/site-packages/*.dist-info")}


def _require_kept(locked: set[str], folder: Path) -> None:
    if replaced := sorted(locked - _distributions(folder)):
        raise UsageError(
            f"`requirements`: a lock file pins {', '.join(replaced)}, but another line needs "
            "another version. Make the two agree"
        )


def _install_with_uv(python: Path, arguments: Sequence[str], runtime: Runtime) -> None:
    """Installs what pip would, only faster: uv's own configuration and sources are left aside."""
    try:
        settings = _uv_settings(python, runtime)
        files = (Path(name) for flag, name in pairwise(arguments) if flag == "--requirement")
        # With pip a file's index wins over the setting. With uv it is the other way round.
        if "UV_DEFAULT_INDEX" in settings and any(
            _MAY_NAME_AN_INDEX.search(file.read_bytes()) for file in files
        ):
            raise _NeedsPip
        with _program(LOCKERS["uv.lock"], python, runtime) as uv:
            options = ["--python", str(python), "--no-cache", "--compile-bytecode", "--no-config"]
            options += ["--no-sources", "--index-strategy=unsafe-best-match"]
            with_settings = replace(runtime, env={**runtime.env, **settings})
            _run("uv failed", [uv, "pip", "install", *options, *arguments], with_settings)
    except (UsageError, OSError):
        raise _NeedsPip from None


@contextmanager
def _program(tool: Locker, python: Path, runtime: Runtime) -> Iterator[str]:
    """The tool on the PATH, or else a copy that is kept apart from the agent's packages."""
    if found := shutil.which(tool.program, path=runtime.env.get("PATH")):
        yield found
        return
    failure, wanted = f"{tool.program} could not be fetched", f"{tool.program}{tool.versions}"
    with TemporaryDirectory(prefix="turngate-tool-") as scratch:
        if tool.program == "uv":  # It is one binary, which needs no environment.
            install = [*_pip(python), "install", "--only-binary=:all:", "--target", scratch]
        else:
            _run(failure, [sys.executable, "-Im", "venv", scratch], runtime)
            install = [*_pip(Path(scratch, "bin", "python")), "install", "--no-compile"]
        _run(failure, [*install, "--quiet", wanted], runtime)
        yield f"{scratch}/bin/{tool.program}"


def _pip(python: Path) -> list[str]:
    options = ["--disable-pip-version-check", "--no-input", "--no-cache-dir"]
    return [str(python), "-Im", "pip", *options]


def _uv_settings(python: Path, runtime: Runtime) -> dict[str, str]:
    """pip's settings, from its files and its variables, as uv's variables."""
    listing = _run("pip's settings cannot be read", [*_pip(python), "config", "list"], runtime)
    variables = {}
    for section in _SECTIONS:
        settings = set(re.findall(rf"^{section}\.([^=\n]+)=(.*)$", listing, re.M))
        bearing = [(name, value) for name, value in settings if name not in _WITHOUT_BEARING]
        # A setting that two files have is listed twice, and the order does not say which wins.
        if len(dict(bearing)) < len(bearing) or not dict(bearing).keys() <= _UV_VARIABLES.keys():
            raise _NeedsPip
        for name, value in bearing:
            variable, separator = _UV_VARIABLES[name]
            variables[variable] = separator.join(ast.literal_eval(value).split())
    return {variable: value for variable, value in variables.items() if value}


def _run(failure: str, argv: Sequence[str], runtime: Runtime) -> str:
    done = subprocess.run(
        argv,
        cwd=runtime.cwd,
        env=runtime.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    said = done.stdout.decode(errors="replace")
    if done.returncode != 0:
        last_lines = said.strip().splitlines()[-_SHOWN_LINES:]
        raise UsageError("\n".join([f"`requirements`: {failure}:", *last_lines]))
    return said
