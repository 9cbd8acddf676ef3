"""Runs first in each Python process of the base commit's agent, under the user's interpreter.

It turns imports of the workspace's code to the base's, and notes what the process reads and calls,
for `doubts.py` to judge. It imports next to nothing, as any module may be shadowed by the user's.
"""

# ruff: noqa: PTH109, PTH112, PTH117, PTH118, PTH120, PTH123, PTH208

from __future__ import annotations

import _socket
import _thread
import os
import sys
from importlib import util
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

LOG, BASE, HEAD, HEAD_URL, OLD_PORT, NEW_PORT = (
    os.environ.get(f"TURNGATE_WATCH_{name}", "")
    for name in ("LOG", "BASE", "HEAD", "HEAD_URL", "OLD_PORT", "NEW_PORT")
)
# These open connections in C, where no audit hook sees them.
_UNSEEN_CLIENTS = ("uvloop", "grpc", "psycopg2", "psycopg", "pycurl", "curl_cffi", "zmq")
_LOOKS_FOR_MODULES = ("importlib", "_frozen_importlib", "pkg_resources", "pkgutil")

_noted: set[tuple[str, str]] = set()
_host_at: dict[str, str] = {}


def note(kind: str, value: str) -> None:
    if value != LOG and (kind, value) not in _noted:
        _noted.add((kind, value))
        # Opened each time: a daemon closes the descriptors that it did not open.
        log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(log, os.fsencode(f"{kind} {value}\0"))
        os.close(log)


def note_path(kind: str, path: Any) -> None:
    if isinstance(path, (str, bytes, os.PathLike)):
        name = os.fsdecode(path)
        note(kind, name if os.path.isabs(name) else os.path.join(os.getcwd(), name))


def note_address(kind: str, address: Any) -> None:
    host, port = address[:2] if isinstance(address, tuple) else (os.fsdecode(address), 0)
    # Turngate's own receiver of traces.
    if not os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "").endswith(f"//{host}:{port}"):
        note(kind, f"{_host_at.get(host, host)}:{port}".replace("\0", "@"))


_EVENTS: dict[str, Callable[[tuple[Any, ...]], None]] = {
    "open": lambda args: note_path("write" if args[2] & os.O_CREAT else "read", args[0]),
    "os.rename": lambda args: note_path("write", args[1]),
    "sqlite3.connect": lambda args: note_path("read", args[0]),
    "ctypes.dlopen": lambda args: note_path("read", args[0]),
    "os.listdir": lambda args: note_path("list", args[0] or "."),
    "os.scandir": lambda args: note_path("list", args[0] or "."),
    "socket.bind": lambda args: note_address("listen", args[1]),
    "socket.connect": lambda args: note_address("connect", args[1]),
    "os.system": lambda args: note("unseen", "sh"),
    "os.exec": lambda args: note("unseen", os.fsdecode(args[0])),
    "os.posix_spawn": lambda args: note("unseen", os.fsdecode(args[0])),
    "subprocess.Popen": lambda args: note("unseen", os.fsdecode(args[0] or "a program")),
}


def audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if event == "os.listdir":
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith(_LOOKS_FOR_MODULES):
            return
    try:  # noqa: SIM105
        _EVENTS[event](args)
    except (OSError, TypeError, ValueError):
        pass  # The call itself is about to say what is wrong with its arguments.


class NotingStat:
    """`os.stat` raises no audit event, and is how code asks whether a file exists.

    An object, since old versions of pathlib would bind a function as a method.
    """

    def __init__(self) -> None:
        self._stat = os.stat
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if os.stat in able:
                able.add(self)

    def __call__(self, path: Any, **options: Any) -> os.stat_result:
        try:
            return self._stat(path, **options)
        except FileNotFoundError:
            note_path("miss", path)
            raise


def in_base(path: str) -> str | None:
    """The base's counterpart of a path in the workspace's own code."""
    real = os.path.realpath(path) + os.sep
    if real.startswith(BASE + os.sep) or not real.startswith(HEAD + os.sep):
        return None
    inside = real[len(HEAD) : -1]
    is_interpreters = any(
        real.startswith(prefix + os.sep) and prefix.startswith(HEAD + os.sep)
        for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix))
    )
    return None if is_interpreters or "site-packages" in inside else BASE + inside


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
            for path in files:
                places = [os.path.join(project, folder, path) for folder in ("src", "")]
                yield os.path.join(site, path), places


class BaseFinder:
    """Asks the other finders, and takes the base's file where they name the workspace's."""

    def __init__(self) -> None:
        self._installed = dict(installed_from_workspace())
        self._asking: set[tuple[int, str]] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        spec = self._ask_others(name, path, target)
        if spec is None:
            for folder in sys.path if path is None else path:
                for ending in ("", ".py"):
                    note_path("miss", os.path.join(folder, name.rpartition(".")[2] + ending))
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        if name in _UNSEEN_CLIENTS:
            note("unseen", name)
        twin = in_base(spec.origin)
        places = [twin] if twin else self._installed.get(spec.origin, [])
        if own := next(filter(os.path.isfile, places), None):
            spec = util.spec_from_file_location(name, own)
        elif twin:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        elif places:
            note("installed", name)
        note_path("read", spec and spec.origin)
        return spec

    def _ask_others(self, name: str, path: Sequence[str] | None, target: Any) -> ModuleSpec | None:
        # Another finder may ask all the others too.
        if (question := (_thread.get_ident(), name)) in self._asking:
            return None
        self._asking.add(question)
        try:
            others = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
            return next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        finally:
            self._asking.discard(question)


def remember_host_names() -> None:
    look_up = _socket.getaddrinfo

    def getaddrinfo(host: Any, *args: Any, **options: Any) -> Any:
        found = look_up(host, *args, **options)
        if host:
            _host_at.update((str(entry[4][0]), os.fsdecode(host)) for entry in found)
        return found

    _socket.getaddrinfo = getaddrinfo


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


def watch() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [in_base(entry) or entry for entry in sys.path if entry != here]
    sys.meta_path.insert(0, BaseFinder())
    remember_host_names()
    if NEW_PORT:
        move_port()
    os.stat = NotingStat()
    sys.addaudithook(audit)
    is_worker = getattr(sys, "argv", [""])[0].endswith(os.path.join("worker", "boot.py"))
    note("start", f"python {'worker' if is_worker else 'program'} {os.getppid()}")
    # This file has taken the place of any that the user has.
    if (theirs := PathFinder.find_spec(__name__)) and theirs.loader:
        theirs.loader.exec_module(util.module_from_spec(theirs))


# Turngate's own grading process has the same variables, and is no part of the agent.
if LOG and "from turngate." not in " ".join(getattr(sys, "orig_argv", ())):
    watch()
