"""Arguments that several commands take."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turngate.errors import Problem, SuiteError, UsageError

if TYPE_CHECKING:
    from turngate.results.outputs import Kind, OutputGuard
    from turngate.results.record import Results
    from turngate.suite.models import Suite

DEFAULT_SUITE = Path("turngate.yaml")
DEFAULT_RESULTS = Path("results.json")

FILE = click.Path(path_type=Path, readable=False)

suites_argument = click.argument("suites", nargs=-1, type=FILE, metavar="[SUITE]...")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Show whole conversations.")
python_option = click.option(
    "--python", metavar="PATH", help="The interpreter for the agent and code graders."
)
print_or_write_option = click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Write here instead of printing."
)


def load_suites(paths: Sequence[Path], *, agent_overridden: bool = False) -> list["Suite"]:
    """The problems of all the files are reported together."""
    from turngate.suite.loader import load_suite

    if not paths and not DEFAULT_SUITE.exists():
        raise UsageError(
            f"there is no {DEFAULT_SUITE} here; name a suite, or start one with `turngate init`"
        )
    suites: list[Suite] = []
    problems: list[Problem] = []
    for path in paths or [DEFAULT_SUITE]:
        try:
            suites.append(load_suite(path, agent_overridden=agent_overridden))
        except SuiteError as error:
            problems += error.problems
    if problems:
        raise SuiteError(problems)
    return suites


def claim_output(
    output: Path | None, kind: "Kind", runs: Iterable["Results"], inputs: Iterable[Path | None]
) -> "OutputGuard":
    """For a command that reads results, but is given no suite."""
    from turngate.results.outputs import OutputGuard

    if output is not None and os.path.isfile(output):  # noqa: PTH113 - no error on a long name
        from turngate.run.suite_files import files_behind

        inputs = [*inputs, *files_behind(runs, os.environ, Path.cwd())]
    guard = OutputGuard(inputs)
    guard.claim(output, kind)
    return guard


def format_for(chosen: str | None, output: Path | None, offered: Sequence[str]) -> str:
    """`--format`, else what the output file's ending says, else the terminal's."""
    endings = {".md": "markdown", ".json": "json", ".html": "html", ".xml": "junit"}
    implied = endings.get(output.suffix.lower()) if output else None
    return chosen or (implied if implied in offered and implied else "terminal")
