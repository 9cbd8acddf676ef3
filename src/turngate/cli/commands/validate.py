import os
from pathlib import Path

import click

from turngate.cli import arguments
from turngate.cli.console import emit, tell
from turngate.report.escaping import plain_line


@click.command()
@arguments.suites_argument
def validate(suites: tuple[Path, ...]) -> None:
    """Check suite files, without running anything."""
    from turngate.suite.runnable import require_runnable
    from turngate.suite.variables import expand_settings
    from turngate.text import counted

    # The file may be meant for --agent, so an agent that cannot run by itself is no error here.
    for suite in arguments.load_suites(suites, agent_overridden=True):
        require_runnable(suite, suite.agent, suite.test_cases)
        for notice in suite.notices:
            tell(f"note: {notice}")
        for settings in filter(None, (suite.agent, suite.judge, suite.simulator)):
            expanded = expand_settings(settings, os.environ)
            for name in (*expanded.missing_credentials, *expanded.missing):
                tell(f"note: {suite.path}: {name} is not set here, and a run will need it")
        cases = counted(len(suite.test_cases), "case")
        turns = counted(sum(len(case.turns) for case in suite.test_cases), "turn")
        emit(plain_line(f"{suite.path} is valid: {cases}, {turns}"))
