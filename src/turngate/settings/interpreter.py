"""Finds the Python interpreter that runs the user's code."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from turngate.errors import UsageError

_IN_ENVIRONMENT = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
# pipx, `uv tool` and the host action leave these in an environment made for Turngate alone.
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml", "turngate-host-action")


def named_interpreter(name: str, start: Path, env: Mapping[str, str]) -> str:
    """Finds a command on PATH, or an interpreter or a virtual environment by path from `start`."""
    path = start / os.path.expanduser(name)  # noqa: PTH111
    # Links are not resolved: that would step out of a virtual environment.
    for candidate in (path / _IN_ENVIRONMENT, path):
        if _is_program(candidate):
            return str(candidate)
    if found := shutil.which(name, path=env.get("PATH")):
        return os.path.abspath(found)  # noqa: PTH100
    raise UsageError(f'the Python interpreter "{name}" is neither in {start} nor on PATH')


def default_interpreter(folder: Path, cwd: Path, env: Mapping[str, str]) -> str:
    # An environment in the workspace was built for the runner, not for the container.
    if not env.get("TURNGATE_IN_CONTAINER"):
        for candidate in _candidates(folder, cwd, env):
            if _is_program(candidate):
                return str(candidate)
    return sys.executable


def _candidates(folder: Path, cwd: Path, env: Mapping[str, str]) -> Iterator[Path]:
    if active := env.get("VIRTUAL_ENV"):
        yield cwd / active / _IN_ENVIRONMENT
    yield folder / ".venv" / _IN_ENVIRONMENT
    yield cwd / ".venv" / _IN_ENVIRONMENT
    if any(Path(sys.prefix, marker).exists() for marker in _TOOL_MARKERS):
        for name in ("python3", "python"):
            if found := shutil.which(name, path=env.get("PATH")):
                yield cwd / found


def _is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
