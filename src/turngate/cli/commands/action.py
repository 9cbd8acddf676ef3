import os

import click


@click.command()
def action() -> int:
    """The entrypoint of the GitHub Action. It reads INPUT_* and GITHUB_*."""
    from turngate.action.step import run_step

    return run_step(dict(os.environ))
