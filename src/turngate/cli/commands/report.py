from pathlib import Path

import click

from turngate.cli import arguments
from turngate.cli.console import emit, render_options


@click.command()
@click.argument(
    "results", type=arguments.FILE, default=arguments.DEFAULT_RESULTS, metavar="[RESULTS.json]"
)
@arguments.format_option(diff=False)
@arguments.print_or_write_option
@arguments.verbose_option
def report(results: Path, form: str | None, output: Path | None, verbose: bool) -> None:
    """Show a results file, turn by turn."""
    from turngate.report.formats import render_results
    from turngate.results.file import read_results

    form = form or arguments.implied_format(output, diff=False)
    saved = read_results(results)
    arguments.claim_output(output, "report", [saved], [results])
    text = render_results(saved, form, render_options(output, verbose=verbose))
    emit(text, output, document=form != "terminal")
