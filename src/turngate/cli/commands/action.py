import os

import click

from turngate.cli.arguments import load_suites


@click.command()
def action() -> int:
    """The entrypoint of the GitHub Action. It reads INPUT_* and GITHUB_*."""
    from turngate.action.step import run_step
    from turngate.cli.progress import run_with_progress

    return run_step(dict(os.environ), load_suites, run_with_progress)
