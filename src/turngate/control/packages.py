"""Gives the base the installed packages, and keeps what it installs from this change's agent."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from turngate.processes.children import without_our_libraries

_MAKE_ENVIRONMENT = """\
import json, os, sys, sysconfig, venv
venv.create(sys.argv[1], symlinks=os.name != "nt")
sites = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
print(json.dumps([sites, sysconfig.get_path("scripts"), sys.prefix != sys.base_prefix]))
"""
# The first line of a Python script. Installers use the second form where a path is long.
_INTERPRETER_LINE = re.compile(rb"#!(/\S*/python\S*|/bin/sh\n'''exec' .*python.*\n' ''')\n")
_LAUNCHER = b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n"
_SCRIPTS, _PYTHON = ("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")


def is_python_environment(path: Path) -> bool:
    return os.path.lexists(path / "pyvenv.cfg") or is_conda_environment(path)


def is_node_modules(path: Path) -> bool:
    return path.name == "node_modules" and path.is_dir()


def is_conda_environment(path: Path) -> bool:
    return os.path.lexists(path / "conda-meta")


def interpreter_of(environment: Path) -> Path:
    return environment / _SCRIPTS / _PYTHON


def activated(env: Mapping[str, str], python: Path) -> dict[str, str]:
    """The variables by which a command agent, or a service that is started, finds it too."""
    path = f"{python.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
    return {**env, "VIRTUAL_ENV": str(python.parents[1]), "PATH": path}


def layer_environment(python: Path, folder: Path, env: Mapping[str, str]) -> None:
    """Makes a virtual environment that sees the packages of `python`, and installs into itself.

    Raises `OSError`, as for an environment that was built for another machine.
    """
    folder.mkdir(parents=True, exist_ok=True)
    # The repository's own modules must not stand in for the standard library's.
    env = {name: value for name, value in env.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [python, "-c", _MAKE_ENVIRONMENT, folder],
        cwd=folder,
        env=without_our_libraries(str(python), env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"{python} could not make a virtual environment: {said}")
    sites, scripts, is_virtual = json.loads(done.stdout.splitlines()[-1])
    lines = "".join(f"import site; site.addsitedir({site!a})\n" for site in sites)
    for own in (*folder.glob("lib/*/site-packages"), *folder.glob("Lib/site-packages")):
        (own / "turngate-shared.pth").write_text(lines)
    # Without these, `pip` on PATH would still install into the shared environment.
    launcher = _LAUNCHER % os.fsencode(shlex.quote(str(interpreter_of(folder))))
    for script in Path(scripts).glob("*"):
        copy = folder / _SCRIPTS / script.name
        if os.path.lexists(copy) or not script.is_file() or not os.access(script, os.R_OK):
            continue
        with script.open("rb") as file:
            line = _INTERPRETER_LINE.match(file.read(4096))
        if line:
            copy.write_bytes(launcher + script.read_bytes()[line.end() :])
            copy.chmod(0o755)
        elif is_virtual and os.name != "nt":
            shutil.copy(script, copy)


def link_node_modules(source: Path, target: Path, moved: Callable[[str], str]) -> None:
    """Links each package and program. One that is this repository's own becomes the base's."""
    for package in _node_packages(source):
        link = target / package.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(link):
            real = os.path.realpath(package)
            link.symlink_to(real if "node_modules" in Path(real).parts else moved(real))


def _node_packages(node_modules: Path) -> Iterator[Path]:
    for entry in node_modules.iterdir():
        if entry.name == ".bin" or entry.name.startswith("@"):
            yield from entry.glob("*")
        # The other hidden entries are caches of this change's code, and a package manager's files.
        elif not entry.name.startswith("."):
            yield entry
