import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turngate.cli import arguments
from turngate.cli.arguments import FILE
from turngate.cli.console import emit, render_options
from turngate.errors import UsageError
from turngate.memory import garbage_collection_paused
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.verdict.outcome import FailOn


@click.command()
@click.argument("base", type=FILE, metavar="BASE")
@click.argument("head", type=FILE, metavar="HEAD.json")
@arguments.format_option(diff=True)
@arguments.print_or_write_option
@click.option("--template", type=FILE, metavar="FILE", help="Your own template for the comment.")
@arguments.fail_on_option
@arguments.verbose_option
@garbage_collection_paused()
def diff(
    base: Path,
    head: Path,
    form: str | None,
    output: Path | None,
    template: Path | None,
    fail_on: "FailOn",
    verbose: bool,
) -> int:
    """Compare two results files, turn by turn.

    BASE may be a folder of them: the history of the base branch.
    """
    from turngate.baselines.files import baseline_files, read_baseline
    from turngate.grading.baseline_reading import with_baseline_read
    from turngate.report.formats import read_template, render_comparison
    from turngate.results.file import read_results
    from turngate.verdict.comparer import compare_runs
    from turngate.verdict.outcome import exit_code

    form = form or ("markdown" if template else arguments.implied_format(output, diff=True))
    if template is not None and form != "markdown":
        raise UsageError(f"--template is for the Markdown comment, but the format is {form}")
    source = None if template is None else read_template(template)
    options = render_options(output, verbose=verbose, template=source)
    options = replace(options, baseline_flags=("--baseline", str(base)), fail_on=fail_on)
    baseline, results = read_baseline(base, head), read_results(head)
    runs, inputs = [baseline.results, results], [*baseline_files(base), head, template]
    arguments.claim_output(output, "comparison" if form == "json" else "report", runs, inputs)
    results = with_baseline_read(baseline, results, os.environ)
    compared = compare_runs(baseline, results, os.environ)
    emit(render_comparison(compared, form, options), output, document=form != "terminal")
    return exit_code(compared, fail_on, is_diff=True)
