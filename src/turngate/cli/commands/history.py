import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turngate.cli import arguments
from turngate.cli.console import emit, render_options
from turngate.errors import UsageError

if TYPE_CHECKING:
    from turngate.compare.comparison import Baseline

_ENDINGS = {".json": "json", ".html": "html"}


@click.command()
@click.argument("source", required=False, type=arguments.FILE, metavar="[FOLDER | SUITE]")
@click.option("--base", metavar="BRANCH", help="The runs that CI stored for it.  [default: main]")
@arguments.baseline_branch_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "json", "html"]),
    help="By default, what the ending of --output implies, or else terminal.",
)
@arguments.print_or_write_option
@click.option("-v", "--verbose", is_flag=True, help="List every turn.")
def history(
    source: Path | None,
    base: str | None,
    baseline_branch: str,
    form: str | None,
    output: Path | None,
    verbose: bool,
) -> None:
    """Show each turn's record over the base branch's commits.

    It reads the results files in FOLDER, or what CI stored for SUITE, by default turngate.yaml.
    """
    from turngate.baselines.files import baseline_files, read_baseline
    from turngate.compare.history import History
    from turngate.report.history import render_history
    from turngate.results.outputs import same_file

    form = form or _ENDINGS.get(output.suffix.lower() if output else "", "terminal")
    if source is not None and base is None and source.suffix.lower() not in (".yaml", ".yml"):
        if not source.exists():
            raise UsageError(f"{source}: there is no such folder of results files")
        if output and output.suffix == ".json" and same_file(output.parent, source):
            raise UsageError(f"{output}: it would then be read as one of the runs; name another")
        baseline, inputs = read_baseline(source), baseline_files(source)
    else:
        inputs = [source or arguments.DEFAULT_SUITE]
        baseline = _stored(source, base or "main", baseline_branch)
    arguments.claim_output(
        output, "history" if form == "json" else "report", [baseline.results], inputs
    )
    text = render_history(History.of(baseline), form, render_options(output, verbose=verbose))
    emit(text, output, document=form != "terminal")


def _stored(path: Path | None, base: str, branch: str) -> "Baseline":
    from turngate.baselines.lookup import find_local_baseline

    # The agent is not run, so the suite need not have one.
    [suite] = arguments.load_suites([path] if path else [], agent_overridden=True)
    found = find_local_baseline(
        suite.name, base, Path.cwd(), os.environ, branch, suite=suite, at_tip=True
    )
    if found is None:
        raise UsageError(
            f'no run of "{suite.name}" is stored for {base}. The action stores one on each push '
            "to it. For results files of your own, name their folder."
        )
    return found
