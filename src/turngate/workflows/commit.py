"""Which commit a run is of."""

import subprocess
from collections.abc import Mapping
from pathlib import Path


def checked_out_commit(cwd: Path, env: Mapping[str, str]) -> str | None:
    """None outside a repository, or without git."""
    try:
        git = subprocess.run(
            ["git", "rev-parse", "--verify", "--quiet", "HEAD"],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError:
        return None
    return git.stdout.decode().strip() if git.returncode == 0 else None
