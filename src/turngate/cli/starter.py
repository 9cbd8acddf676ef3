"""The files that `turngate init` writes."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from turngate.baselines.git import default_branch, repository_root
from turngate.report.templates import template_folder
from turngate.results.atomic import cannot_write
from turngate.suite.schema import suite_schema

ACTION_PLACEHOLDER = "OWNER/turngate@main"

_SUITE = "turngate.yaml"
_AGENT = "turngate_agent.py"
_SCHEMA = "turngate.schema.json"
_WORKFLOW = ".github/workflows/turngate.yml"


@dataclass(frozen=True, slots=True)
class StarterFile:
    path: Path
    purpose: str
    # False: a file of that name was there, and is as it was.
    written: bool


def write_starter(folder: Path, action: str, env: Mapping[str, str]) -> list[StarterFile]:
    """Overwrites nothing. The workflow goes to the repository's root, where GitHub looks."""
    examples = template_folder().parent / "examples"
    files = []
    link = f"# yaml-language-server: $schema={_SCHEMA}\n"
    suite = (examples / "starter" / _SUITE).read_text("utf-8")
    files.append(_create(folder / _SUITE, "the conversations and their checks", link + suite))
    if files[0].written:
        agent = (examples / "starter" / _AGENT).read_text("utf-8")
        files.append(_create(folder / _AGENT, "a small agent, to replace with yours", agent))
    schema = json.dumps(suite_schema(), indent=2, ensure_ascii=False) + "\n"
    files.append(_create(folder / _SCHEMA, "lets your editor complete the suite", schema))

    root = repository_root(folder, env) or folder.resolve()
    suite_path = (folder.resolve() / _SUITE).relative_to(root).as_posix()
    workflow = (
        (examples / "workflows" / "turngate.yml")
        .read_text("utf-8")
        .replace(ACTION_PLACEHOLDER, action)
        .replace(f"suite: {_SUITE}", f"suite: {_scalar(suite_path)}")
        .replace("[main]", f"[{_scalar(default_branch(folder, env) or 'main')}]")
    )
    files.append(_create(root / _WORKFLOW, "checks each pull request", workflow))
    return files


def installed_from() -> str | None:
    """The action's address, when this copy was installed from a GitHub repository."""
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = json.loads(distribution("turngate").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return None
    address = re.search(
        r"[/@]github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin.get("url", "")
    )
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{address[1]}@{commit}" if address and commit else None


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z][\w./-]{3,}", text, re.ASCII) else json.dumps(text)


def _create(path: Path, purpose: str, text: str) -> StarterFile:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or path.is_symlink():
            return StarterFile(path, purpose, written=False)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise cannot_write(path, error) from error
    return StarterFile(path, purpose, written=True)
