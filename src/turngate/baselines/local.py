"""Facts about the git checkout around a folder. Each is None outside one, or without git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path


def checked_out_commit(cwd: Path, env: Mapping[str, str]) -> str | None:
    return _ask(cwd, env, "rev-parse", "--verify", "--quiet", "HEAD")


def repository_root(cwd: Path, env: Mapping[str, str]) -> Path | None:
    root = _ask(cwd, env, "rev-parse", "--show-toplevel")
    return Path(root).resolve() if root else None


def default_branch(cwd: Path, env: Mapping[str, str]) -> str | None:
    remote = _ask(cwd, env, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    if remote:
        return remote.removeprefix("origin/")
    local = (_ask(cwd, env, "branch", "--format=%(refname:short)") or "").split()
    local.append(_ask(cwd, env, "branch", "--show-current") or "")
    return next((name for name in ("main", "master", "trunk") if name in local), None)


def _ask(cwd: Path, env: Mapping[str, str], *arguments: str) -> str | None:
    try:
        git = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError:
        return None
    return os.fsdecode(git.stdout).rstrip("\n") if git.returncode == 0 else None
