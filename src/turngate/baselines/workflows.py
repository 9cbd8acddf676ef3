"""The workflow files that bear on a run."""

from collections.abc import Mapping
from pathlib import Path


def running_workflow(env: Mapping[str, str]) -> str | None:
    """Its path from the repository's root. GitHub gives `OWNER/REPOSITORY/PATH@REF`."""
    return env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1] or None


def workflow_texts(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    """By path: the running workflow, any that uses Turngate, and the repository's own actions."""
    files = (path for path in (root / ".github").rglob("*.y*ml") if path.is_file())
    texts = {p.relative_to(root).as_posix(): p.read_bytes().decode(errors="replace") for p in files}
    return {
        name: text
        for name, text in texts.items()
        if name == running_workflow(env) or "turngate" in text.lower() or "/actions/" in name
    }
