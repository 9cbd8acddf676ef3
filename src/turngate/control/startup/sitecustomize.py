"""Runs first in each Python process of the base commit's agent, under the user's interpreter.

It turns imports of the workspace's code to the base's, whether an editable install, an installed
copy or `sys.path` leads there. It imports next to nothing, as the user's files may shadow a module.
"""

# ruff: noqa: PTH112, PTH118, PTH120, PTH123, PTH208

from __future__ import annotations

import os
import sys
from importlib import util
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

BASE, HEAD, HEAD_URL, OLD_PORT, NEW_PORT = (
    os.environ.get(f"TURNGATE_CONTROL_{name}", "")
    for name in ("BASE", "HEAD", "HEAD_URL", "OLD_PORT", "NEW_PORT")
)
HERE = os.path.dirname(__file__)
# These may lie in the workspace, and are no part of the change: Turngate and the interpreter.
_NOT_MOVED = tuple(
    folder + os.sep
    for folder in map(os.path.realpath, (f"{HERE}/../..", sys.prefix, sys.base_prefix, BASE))
    if folder.startswith(HEAD + os.sep)
)


def in_base(path: str) -> str | None:
    """The base's counterpart of a path in the workspace's own code."""
    real = os.path.realpath(path) + os.sep
    if not real.startswith(HEAD + os.sep) or real.startswith(_NOT_MOVED):
        return None
    inside = real[len(HEAD) : -1]
    return None if "site-packages" in inside else BASE + inside


def installed_from_workspace() -> Iterator[tuple[str, list[str]]]:
    """Each file that `pip install .` copied from the workspace, and where the base may have it."""
    for site in filter(os.path.isdir, sys.path):
        for name in os.listdir(site):
            try:
                with open(os.path.join(site, name, "direct_url.json"), encoding="utf-8") as file:
                    source = file.read()
                with open(os.path.join(site, name, "RECORD"), encoding="utf-8") as file:
                    files = [line.rsplit(",", 2)[0] for line in file]
            except OSError:
                continue
            _, found, rest = source.partition(f'"{HEAD_URL}')
            if not found or rest[0] not in '/"' or '"editable":true' in source.replace(" ", ""):
                continue
            # The address may also be that of a wheel in the project's `dist`.
            project = BASE + rest.partition('"')[0]
            if not os.path.isdir(project):
                project = os.path.dirname(os.path.dirname(project))
            others = sorted(os.listdir(project)) if os.path.isdir(project) else []
            folders = ["src", "", *(f for f in others if os.path.isdir(os.path.join(project, f)))]
            for path in files:
                places = [os.path.join(project, folder, path) for folder in folders]
                yield os.path.join(site, path), places


class BaseFinder:
    """Asks the later finders, and takes the base's file where they name the workspace's."""

    def __init__(self) -> None:
        self._installed = dict(installed_from_workspace())
        self._installed_folders: dict[str, list[str]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        # An earlier finder may be the one that is asking, and would hook the module twice.
        later: list[Any] = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec: ModuleSpec | None = next(filter(None, specs), None)
        # Only a package's installed copy has the modules that its build generated or compiled.
        if spec is None and (folders := self._installed_folders.get(name.rpartition(".")[0])):
            return PathFinder.find_spec(name, folders)
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        twin = in_base(spec.origin)
        places = [twin] if twin else self._installed.get(spec.origin, [])
        own = next(filter(os.path.isfile, places), None)
        if own is None and twin:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if own is None:
            return spec
        if not twin and spec.submodule_search_locations:
            self._installed_folders[name] = spec.submodule_search_locations
        return util.spec_from_file_location(name, own)


def move_port() -> None:
    """The workspace's service has the port, so the base's takes another, however it is set."""
    import socket

    def moving(method: Any) -> Any:
        def moved(self: Any, address: Any) -> Any:
            is_ours = isinstance(address, tuple) and str(address[1]) == OLD_PORT
            if is_ours and address[0] in ("", "localhost", "127.0.0.1", "0.0.0.0", "::", "::1"):
                address = (address[0], int(NEW_PORT), *address[2:])
            return method(self, address)

        return moved

    for name in ("bind", "connect", "connect_ex"):
        setattr(socket.socket, name, moving(getattr(socket.socket, name)))


def start() -> None:
    sys.path[:] = [in_base(entry) or entry for entry in sys.path if entry != HERE]
    sys.meta_path.insert(0, BaseFinder())
    if NEW_PORT:
        move_port()
    # This file has taken the place of any that the user has.
    if (theirs := PathFinder.find_spec(__name__)) and theirs.loader:
        theirs.loader.exec_module(util.module_from_spec(theirs))


# Turngate's own grading process has the same variables, and is no part of the agent.
if BASE and "from turngate." not in " ".join(getattr(sys, "orig_argv", ())):
    start()
