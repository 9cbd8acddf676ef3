import os
import sys
from pathlib import Path

import click

from turngate.cli.arguments import FILE

_BASELINE_REPEATS = 5


@click.command()
@click.option(
    "-o",
    "--output",
    type=FILE,
    default=Path("turngate-demo"),
    show_default=True,
    metavar="FOLDER",
    help="Where the agent, the suite and the reports go.",
)
def demo(output: Path) -> None:
    """Watch Turngate catch a bug in a small agent. It needs no key or network."""
    import asyncio

    from turngate.cli.console import emit, render_options
    from turngate.cli.demo_project import AGENT_FILE, BUGS, Demo
    from turngate.compare.comparison import Baseline, BaselineInfo, Compared
    from turngate.report.formats import render_comparison
    from turngate.run.options import RunOptions
    from turngate.run.suites import run_suites
    from turngate.suite.loader import load_suite

    files = Demo.near(output)
    folder = files.folder

    def run(name: str, repeats: int, baseline: Baseline | None) -> Compared:
        suite = load_suite(files.write(broken=baseline is not None))
        options = RunOptions(output=folder / name, repeats=repeats, python=sys.executable)
        return asyncio.run(
            run_suites([suite], options, env=os.environ, cwd=Path.cwd(), baseline=baseline)
        )

    emit("1. On main, a small finance agent holds each conversation five times.")
    main = run("baseline.json", _BASELINE_REPEATS, None).head
    emit(f"   {main.summary.passed} of {main.summary.total_tests} conversations pass.\n\n")

    emit(f"2. A pull request changes two lines of {AGENT_FILE}:")
    emit("".join(f"   - {line}\n   + {bug}\n" for line, bug in BUGS.items()) + "\n")

    emit("3. Turngate runs it, reruns what looks broken, and compares it with main:\n\n")
    info = BaselineInfo(branch="main", created_at=main.created_at)
    compared = run("results.json", 1, Baseline(main, info))
    emit(render_comparison(compared, "terminal", render_options(brief=True)))

    emit(render_comparison(compared, "markdown"), folder / "comment.md")
    emit(render_comparison(compared, "html"), folder / "report.html")
    emit(
        f"\nThe PR comment is in {folder / 'comment.md'}\n"
        f"The full report is in {folder / 'report.html'}\n"
        "For your own agent, start with: turngate init"
    )
