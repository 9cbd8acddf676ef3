import os
from contextlib import ExitStack
from pathlib import Path

import click

from turngate.cli import arguments
from turngate.cli.console import emit, render_options
from turngate.errors import UsageError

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
    from turngate.baselines.files import baseline_files
    from turngate.baselines.past_runs import runs_in_folder, stored_runs
    from turngate.report.history import render_history
    from turngate.report.history_page import render_history_page
    from turngate.results.outputs import same_file
    from turngate.verdict.history import History

    form = form or _ENDINGS.get(output.suffix.lower() if output else "", "terminal")
    with ExitStack() as stack:
        if source is not None and base is None and source.suffix.lower() not in (".yaml", ".yml"):
            if not source.exists():
                raise UsageError(f"{source}: there is no such folder of results files")
            if output and output.suffix == ".json" and same_file(output.parent, source):
                raise UsageError(
                    f"{output}: it would then be read as one of the runs; name another"
                )
            past, inputs = runs_in_folder(source), baseline_files(source)
        else:
            # The agent is not run, so the suite need not have one.
            [suite] = arguments.load_suites([source] if source else [], agent_overridden=True)
            stored = stored_runs(suite, base or "main", Path.cwd(), os.environ, baseline_branch)
            past, inputs = stack.enter_context(stored), [source or arguments.DEFAULT_SUITE]
        arguments.claim_output(
            output, "history" if form == "json" else "report", [past.baseline.results], inputs
        )
        found = History.of(past.baseline, past.notes)
        if form == "html":
            text = render_history_page(found, past.results)
        else:
            text = render_history(found, form, render_options(output, verbose=verbose))
    emit(text, output, document=form != "terminal")
