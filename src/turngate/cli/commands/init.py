import os
import re
import shlex
from pathlib import Path

import click

from turngate.cli.arguments import FILE
from turngate.errors import UsageError


@click.command()
@click.argument("folder", type=FILE, default=Path())
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="Where the workflow finds Turngate. By default, where this copy was installed from.",
)
def init(folder: Path, action: str | None) -> None:
    """Write a suite, a small agent and the workflow. Nothing is overwritten."""
    from turngate.cli.console import emit
    from turngate.cli.starter import ACTION_PLACEHOLDER, installed_from, write_starter

    if action is not None and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", action):
        raise UsageError(f'the action "{action}" must be OWNER/REPO@REF, or a path from ./')
    action = action or installed_from()
    files = write_starter(folder, action or ACTION_PLACEHOLDER, os.environ)

    paths = [os.path.relpath(file.path) for file in files]
    width = max(map(len, paths))
    for file, path in zip(files, paths, strict=True):
        verb, why = ("wrote", file.purpose) if file.written else ("kept ", "it was there already")
        emit(f"{verb} {path:<{width}}  {why}")
    if action is None and files[-1].written:
        emit(f"\nBefore you push, set OWNER in {paths[-1]} to where Turngate is hosted.")
    suite = "" if paths[0] == "turngate.yaml" else f" {shlex.quote(paths[0])}"
    emit(f"\nNext: turngate run{suite}")
