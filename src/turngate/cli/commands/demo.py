import os
import sys
from itertools import count
from pathlib import Path

import click

from turngate.cli.arguments import FILE
from turngate.cli.console import emit, render_options

_BASELINE_REPEATS = 5
_SUITE = "turngate.yaml"
_AGENT = "finance_agent.py"
# Each line of the agent, and what the pull request makes of it.
_BUGS = {
    '"difference": subtract,': '"difference": add,',
    'state["writing"] = year not in YEARS': 'state["writing"] = year is None',
}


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

    from turngate.compare.comparison import Baseline, BaselineInfo, ComparedRuns
    from turngate.report.formats import render_comparison
    from turngate.report.templates import template_folder
    from turngate.run.suites import run_suites
    from turngate.settings.options import RunOptions
    from turngate.suite.loader import load_suite

    example = template_folder().parent / "examples" / "finance"
    suite, agent = ((example / name).read_text("utf-8") for name in (_SUITE, _AGENT))
    broken = agent
    for line, bug in _BUGS.items():
        broken = broken.replace(line, bug)
    # The folder asked for, or one beside it if that would overwrite someone's work.
    folders = (output if n == 1 else Path(f"{output.absolute()}-{n}") for n in count(1))
    folder = next(f for f in folders if _is_free(f, {_SUITE: [suite], _AGENT: [agent, broken]}))

    def run(name: str, repeats: int, baseline: Baseline | None) -> ComparedRuns:
        emit(agent if baseline is None else broken, folder / _AGENT)
        emit(suite, folder / _SUITE)
        loaded = load_suite(folder / _SUITE)
        options = RunOptions(output=folder / name, repeats=repeats, python=sys.executable)
        return asyncio.run(
            run_suites([loaded], options, env=os.environ, cwd=Path.cwd(), baseline=baseline)
        )

    emit("1. On main, each conversation is run five times with a small finance agent.")
    main = run("baseline.json", _BASELINE_REPEATS, None).head
    emit(f"   {main.summary.passed} of {main.summary.total_tests} conversations pass.\n\n")

    emit(f"2. A pull request changes two lines of {_AGENT}:")
    emit("".join(f"   - {line}\n   + {bug}\n" for line, bug in _BUGS.items()) + "\n")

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


def _is_free(folder: Path, ours: dict[str, list[str]]) -> bool:
    """Says whether the folder is new or empty, or its files are as an earlier demo left them."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return True
    return all(
        (folder / name).is_file()
        and (folder / name).read_bytes() in [text.encode() for text in texts]
        for name, texts in ours.items()
    )
