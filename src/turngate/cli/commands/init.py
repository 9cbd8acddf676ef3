import json
import os
import re
import shlex
from pathlib import Path
from typing import Literal, NamedTuple

import click

from turngate.cli.arguments import FILE
from turngate.cli.console import emit
from turngate.errors import UsageError
from turngate.results.atomic import cannot_write

_ACTION_PLACEHOLDER = "OWNER/turngate@main"
_SUITE = "turngate.yaml"
_AGENT = "turngate_agent.py"
_SCHEMA = "turngate.schema.json"
_REQUIREMENTS = "requirements.txt"
_WORKFLOW = ".github/workflows/turngate.yml"
# What `run`, the action and `demo` write unless told otherwise, and the baseline that the manual
# has everyone save. Results hold whole conversations, and what the agent printed.
_OUTPUTS = (
    *("/results.json", "/results.new.json", "/baseline.json"),
    # A run leaves these beside its results, whatever their name.
    *("*.json*.journal", "*.previous.json", "*.previous-*.json"),
    *("turngate-results/", "turngate-demo/"),
)


class _StarterFile(NamedTuple):
    path: Path
    purpose: str
    # "kept": a file of that name was there, and is as it was.
    verb: Literal["wrote", "added", "kept"]


@click.command()
@click.argument("folder", type=FILE, default=Path())
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="Where the workflow finds Turngate. By default, the GitHub commit that this copy was "
    "installed from, or else a placeholder.",
)
def init(folder: Path, action: str | None) -> None:
    """Write a suite, a small agent and the workflow. Nothing is overwritten.

    It also writes the suite's schema, and has git ignore the results. The workflow goes to the
    repository's root, and names its default branch.
    """

    if action is not None and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", action):
        raise UsageError(f'the action "{action}" must be OWNER/REPO@REF, or a path from ./')
    is_action_given = action is not None
    action = action or _installed_from()
    files = _write_files(folder, action or _ACTION_PLACEHOLDER)

    paths = [os.path.relpath(file.path) for file in files]
    width = max(map(len, paths))
    for file, path in zip(files, paths, strict=True):
        why = "it was there already" if file.verb == "kept" else file.purpose
        emit(f"{file.verb:<5} {path:<{width}}  {why}")
    if action is None and files[-1].verb == "wrote":
        emit(f"\nBefore you push, set OWNER in {paths[-1]} to where Turngate is hosted.")
    if is_action_given and files[-1].verb == "kept":
        emit(f"\n--action was not used. To use it, delete {paths[-1]} and run this again.")
    if files[0].verb == "kept" and files[-1].verb == "wrote":
        emit(f"\nNext: add the agent's keys under `env` in {paths[-1]}, then commit and push.")
        return
    suite = "" if paths[0] == "turngate.yaml" else f" {shlex.quote(paths[0])}"
    emit(f"\nNext: turngate run{suite}")


def _write_files(folder: Path, action: str) -> list[_StarterFile]:
    """Writes the files. The workflow goes to the repository's root, where GitHub looks."""
    from turngate.baselines.git import default_branch, repository_root
    from turngate.report.templates import template_folder
    from turngate.suite.schema import suite_schema

    examples = template_folder().parent / "examples"
    files = []
    link = f"# yaml-language-server: $schema={_SCHEMA}\n"
    suite = (examples / "starter" / _SUITE).read_text("utf-8")
    files.append(_create(folder / _SUITE, "the conversations and their checks", link + suite))
    if files[0].verb == "wrote":
        agent = (examples / "starter" / _AGENT).read_text("utf-8")
        files.append(_create(folder / _AGENT, "a small agent, to replace with yours", agent))
    schema = json.dumps(suite_schema(), indent=2, ensure_ascii=False) + "\n"
    files.append(_create(folder / _SCHEMA, "lets your editor complete the suite", schema))

    root = repository_root(folder, os.environ) or folder.resolve()
    suite_path = (folder.resolve() / _SUITE).relative_to(root).as_posix()
    workflow = (
        (examples / "workflows" / "turngate.yml")
        .read_text("utf-8")
        .replace(_ACTION_PLACEHOLDER, action)
        .replace(f"suite: {_SUITE}", f"suite: {_scalar(suite_path)}")
        .replace("[main]", f"[{_scalar(default_branch(folder, os.environ) or 'main')}]")
    )
    # The small agent needs no packages, but one that already has a suite does.
    requirements = folder.resolve() / _REQUIREMENTS
    if files[0].verb == "kept" and requirements.is_file():
        listed = _scalar(requirements.relative_to(root).as_posix())
        workflow = workflow.replace(f"# requirements: {_REQUIREMENTS}", f"requirements: {listed}")
    checking = _create(root / _WORKFLOW, "checks each pull request", workflow)
    # A second `init` changes nothing, not even lines that were taken out since.
    if any(file.verb == "wrote" for file in (*files, checking)):
        files.append(_ignore_outputs(folder / ".gitignore"))
    return [*files, checking]


def _ignore_outputs(path: Path) -> _StarterFile:
    """Adds the lines that the file lacks. All that it has stays, byte for byte."""

    purpose = "keeps results out of git"
    if path.is_symlink():
        # Git does not read it, and it may lead anywhere.
        return _StarterFile(path, purpose, "kept")
    try:
        before = path.read_bytes() if path.exists() else b""
        # A line with "!" asks for the file to be in git.
        named = {line.strip().lstrip(b"!").strip(b"/") for line in before.splitlines()}
        missing = [line for line in map(str.encode, _OUTPUTS) if line.strip(b"/") not in named]
        if not missing:
            return _StarterFile(path, purpose, "kept")
        gap = [] if not before else [b""] if before.endswith(b"\n") else [b"", b""]
        newline = b"\r\n" if b"\r\n" in before else b"\n"
        with path.open("ab") as file:
            file.write(newline.join([*gap, b"# Turngate's results", *missing, b""]))
    except OSError as error:
        raise cannot_write(path, error) from error
    if before:
        return _StarterFile(path, "lines that keep results out of git", "added")
    return _StarterFile(path, purpose, "wrote")


def _installed_from() -> str | None:
    """Returns the action's address, when this copy was installed from a GitHub repository."""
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


def _create(path: Path, purpose: str, text: str) -> _StarterFile:

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or path.is_symlink():
            return _StarterFile(path, purpose, "kept")
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise cannot_write(path, error) from error
    return _StarterFile(path, purpose, "wrote")
