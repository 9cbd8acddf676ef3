from typing import Any

import click

from turngate.cli import arguments
from turngate.cli.arguments import FILE

_AT_LEAST_ONE = click.IntRange(min=1)


@click.command()
@arguments.suites_argument
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Where results go.  [default: results.json]"
)
@click.option(
    "--baseline",
    type=FILE,
    metavar="PATH",
    help="Compare with this results file, or a folder of them.",
)
@click.option("--base", metavar="BRANCH", help="Compare with the baseline that CI stored for it.")
@arguments.baseline_branch_option
@click.option("--no-control", is_flag=True, help="With --base, never run that commit's own agent.")
@click.option("--live", is_flag=True, help="Reuse none of the baseline's recorded model responses.")
@arguments.fail_on_option
@click.option("--diff-output", type=FILE, metavar="FILE", help="Write the comparison as JSON.")
@arguments.agent_option
@arguments.python_option
@click.option("--repeats", type=_AT_LEAST_ONE, metavar="N", help="Trials of each conversation.")
@click.option(
    "--confirm",
    type=click.IntRange(min=0),
    metavar="N",
    help="The most extra trials for a conversation that looks newly broken.  [default: 20]",
)
@click.option("--concurrency", type=_AT_LEAST_ONE, metavar="N", help="Conversations at once.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Time limit for each request.")
@click.option("--max-tokens", type=_AT_LEAST_ONE, metavar="N", help="Stop the run at N tokens.")
@click.option("--max-cost", type=float, metavar="DOLLARS", help="Stop the run at this cost.")
@click.option(
    "-k",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only cases whose name contains this, or matches it as a glob. Repeatable.",
)
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only these tags. Repeatable.")
@click.option("--failed", is_flag=True, help="Only what did not pass last time.")
@click.option("--shard", metavar="I/N", help="Only the I-th of N parts, counted from 1.")
@click.option("--resume", is_flag=True, help="Keep what an interrupted run had finished.")
@click.option(
    "--from-turn", type=_AT_LEAST_ONE, metavar="N", help="Take earlier turns from the baseline."
)
@click.option(
    "-s",
    "show_output",
    is_flag=True,
    help="Show what the agent prints, and let breakpoint() work. One conversation at a time.",
)
@arguments.verbose_option
def run(**choices: Any) -> int:
    """Run a suite's conversations, and grade each turn.

    SUITE is turngate.yaml by default. With --baseline or --base, only what got worse fails the run.
    """
    from turngate.cli.running import run_command

    return run_command(**choices)
