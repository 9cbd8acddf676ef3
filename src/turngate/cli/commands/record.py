import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from turngate import exit_codes
from turngate.cli import arguments
from turngate.cli.arguments import DEFAULT_SUITE, FILE
from turngate.errors import UsageError

if TYPE_CHECKING:
    from turngate.results.transcript import Exchange, TurnTranscript
    from turngate.suite.models import Suite

# A name, if the conversation has one, and what was said.
Recorded = tuple[str | None, list["Exchange"]]


@click.command()
@click.argument("suite", type=FILE, required=False)
@click.option(
    "--from",
    "--transcript",
    "transcript",
    type=FILE,
    metavar="FILE",
    help="Read transcripts in OpenAI's format instead of talking to the agent.",
)
@arguments.agent_option
@arguments.python_option
@click.option("--name", help="The case's name; its first words by default.")
@click.option("--append", is_flag=True, help="Add the case to SUITE instead of printing it.")
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write a new file instead.")
def record(
    suite: Path | None,
    transcript: Path | None,
    agent: str | None,
    python: str | None,
    name: str | None,
    append: bool,
    output: Path | None,
) -> int:
    """Talk to the agent, and turn what it did into a case.

    Type one message a line, and end with an empty line. SUITE is turngate.yaml by default.
    """
    from turngate.results.atomic import check_writable
    from turngate.run.record import case_from, free_name

    if append and output is not None:
        raise UsageError("--append and -o each say where the case goes; give one of them")
    if output is not None and output.is_file():
        raise UsageError(f"{output}: the file exists; name a new one, or use --append")
    if output is not None and str(output) != "-":
        check_writable(output)
    needs_suite = append or suite is not None or (transcript is None and agent is None)
    loaded = None
    if needs_suite or (transcript is None and DEFAULT_SUITE.exists()):
        overridden = agent is not None or transcript is not None
        [loaded] = arguments.load_suites([suite] if suite else [], agent_overridden=overridden)

    cut_short = False
    if transcript is not None:
        conversations = _read(transcript)
    else:
        exchanges, cut_short = _talk(loaded, agent, python, output)
        conversations = [(None, exchanges)] if exchanges else []
    if not conversations:
        if cut_short:
            return exit_codes.COULD_NOT_TELL
        raise UsageError("there is no message with a reply, so there is nothing to record")

    taken = {case.name for case in loaded.test_cases} if loaded else set()
    cases = []
    for own_name, exchanges in conversations:
        taken.add(chosen := free_name(name or own_name, exchanges[0].input, taken))
        cases.append(case_from(chosen, exchanges))
    _write_cases(cases, loaded.path if loaded and append else None, output)
    return exit_codes.COULD_NOT_TELL if cut_short else exit_codes.OK


def _read(path: Path) -> list[Recorded]:
    from turngate.agents.transcripts import read_transcripts
    from turngate.results.storable import storable_text
    from turngate.results.transcript import Reply
    from turngate.run.replies import record_reply
    from turngate.secrets.redaction import Redactor

    redactor = Redactor.from_environment(os.environ)

    def safe(said: "Exchange") -> "Exchange":
        reply = Reply(said.response, said.tool_invocations, said.asks)
        return redactor.record(record_reply(storable_text(said.input), reply))

    conversations = (
        (recorded.name, [safe(said) for said in recorded.exchanges if said.input.strip()])
        for recorded in read_transcripts(path)
    )
    return [(name, exchanges) for name, exchanges in conversations if exchanges]


def _talk(
    suite: "Suite | None", agent: str | None, python: str | None, output: Path | None
) -> tuple[list["Exchange"], bool]:
    from turngate.cli.console import tell
    from turngate.run.options import RunOptions
    from turngate.run.record import talk
    from turngate.run.suite_files import guard_for_run
    from turngate.suite.models import Suite

    turns: list[TurnTranscript] = []

    def show(turn: "TurnTranscript") -> None:
        turns.append(turn)
        for call in turn.tool_invocations:
            tell(f"  tool: {call.name}({', '.join(f'{k}={v!r}' for k, v in call.args.items())})")
        if turn.fault is not None:
            tell(f"No reply: {turn.fault.message}")
        for index, line in enumerate((turn.response or "").splitlines()):
            tell(f"{'agent>' if index == 0 else '     >'} {line}")

    suite = suite or Suite.model_construct(name="", test_cases=(), path=Path(), folder=Path.cwd())
    # The agent's log is the only file that this can replace or add to.
    guard_for_run([suite], agent, os.environ, Path.cwd(), [output])
    options = RunOptions(agent=agent, python=python)
    # Ctrl-C ends the conversation, and keeps what has been said.
    with suppress(KeyboardInterrupt):
        talk(suite, options, _typed_messages(), show, env=os.environ, cwd=Path.cwd())
    answered = [turn.exchanges[0] for turn in turns if turn.fault is None]
    return answered, len(answered) < len(turns)


def _typed_messages() -> Iterator[str]:
    from turngate.results.storable import storable_text

    interactive = sys.stdin.isatty()
    if interactive:
        click.echo("Type a message, or an empty line to finish.", err=True)
    while True:
        if interactive:
            click.echo("you> ", nl=False, err=True)
        line = sys.stdin.readline()
        if not line or (interactive and not line.strip()):
            return
        if line.strip():
            yield storable_text(line.strip())


def _write_cases(cases: list[dict[str, Any]], suite: Path | None, output: Path | None) -> None:
    from turngate.cli.console import emit, tell
    from turngate.run.record import ADVICE, append_to_suite, as_suite

    names = f'"{cases[0]["name"]}"' if len(cases) == 1 else f"{len(cases):,} cases"
    try:
        if suite is None:
            emit(as_suite(cases), output, document=True)
        else:
            append_to_suite(suite, cases)
    except UsageError:
        # The conversation was paid for, so it is printed rather than lost.
        emit(as_suite(cases), document=True)
        raise
    if suite or output:
        tell(f"Wrote {names} to {suite or output}. {ADVICE}")
