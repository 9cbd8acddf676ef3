"""Installs the agent's dependencies apart, so that they never meet Turngate's."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from turngate.errors import UsageError
from turngate.processes.runtime import Runtime

_SHOWN_LINES = 12


def install_requirements(requirements: Sequence[str], folder: Path, runtime: Runtime) -> Path:
    """Makes a virtual environment in `folder`, installs into it, and returns its interpreter.

    Installing runs other people's code, so it gets the agent's variables: no GitHub token.
    """
    arguments = _pip_arguments(requirements, runtime.cwd)
    python = folder / "bin" / "python"
    _run("the environment could not be made", [runtime.python, "-Im", "venv", str(folder)], runtime)
    pip = [str(python), "-Im", "pip", "install", "--disable-pip-version-check", "--no-input"]
    _run("pip could not install them", [*pip, "--quiet", "--no-cache-dir", *arguments], runtime)
    return python


def activated(env: Mapping[str, str], python: Path) -> dict[str, str]:
    """The variables by which a command agent, or a service that is started, finds it too."""
    path = f"{python.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
    return {**env, "VIRTUAL_ENV": str(python.parents[1]), "PATH": path}


def _pip_arguments(requirements: Sequence[str], cwd: Path) -> list[str]:
    """Each is a requirements file, or a project's folder with any extras: `.[test]`."""
    arguments = []
    for entry in requirements:
        name, bracket, extras = entry.partition("[")
        path = cwd / (entry if (cwd / entry).exists() else name)
        if path.name in ("pyproject.toml", "setup.py") and path.is_file():
            path = path.parent
        if path.is_dir():
            arguments.append(f"{path}{bracket}{extras}")
        elif path.is_file():
            arguments += ["--requirement", str(path)]
        else:
            raise UsageError(
                f'`requirements`: there is no "{entry}" in the working directory; name a '
                "requirements file, or a folder with a pyproject.toml"
            )
    return arguments


def _run(failure: str, argv: Sequence[str], runtime: Runtime) -> None:
    done = subprocess.run(
        argv,
        cwd=runtime.cwd,
        env=runtime.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode != 0:
        said = done.stdout.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
        raise UsageError("\n".join([f"`requirements`: {failure}:", *said]))
