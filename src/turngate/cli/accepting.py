"""What `turngate accept` does: it prints the diff, writes it if told to, and says what it left."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from turngate import exit_codes
from turngate.accept.acceptance import Acceptance, LeftTurn, acceptance
from turngate.accept.suites import by_file
from turngate.cli import arguments
from turngate.cli.console import emit, tell, wants_color
from turngate.errors import UsageError
from turngate.results.atomic import check_writable, write_atomically
from turngate.results.file import read_results
from turngate.results.record import RunResult
from turngate.settings.options import RunOptions
from turngate.text import counted, first_few, quote

_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_TURNS_LISTED = 5


def accept_command(
    files: Sequence[Path], patterns: tuple[str, ...], *, write: bool, python: str | None
) -> int:
    if files and files[0].suffix.lower() not in (".yaml", ".yml"):
        results, *paths = files
    else:
        results, paths = _last_results(), list(files)
    saved = read_results(results)
    paths = paths or [Path(name) for name in saved.run.suite_files if os.path.exists(name)]  # noqa: PTH110
    suites = arguments.load_suites(paths, agent_overridden=True)
    options = RunOptions(patterns=patterns, python=python)
    found = acceptance(saved, suites, options, env=os.environ, cwd=Path.cwd())

    if write:
        _write(found)
    if found.edits:
        diff = "".join(file.diff(edits) for file, edits in by_file(found.edits).items())
        emit(_colored(found.redactor.text(diff)), document=True)
    for line in _summary(found, saved, results, written=write):
        tell(found.redactor.text(line))
    return exit_codes.BLOCKED if found.left or found.exposed else exit_codes.OK


def _last_results() -> Path:
    """`run` writes beside results.json when that is its baseline, so the newer file is its own."""
    paths = [
        path for path in (arguments.DEFAULT_RESULTS, arguments.BESIDE_DEFAULT) if path.exists()
    ]
    if not paths:
        raise UsageError("there is no results.json here; make one with `turngate run`, or name one")
    return max(paths, key=lambda path: path.stat().st_mtime_ns)


def _write(found: Acceptance) -> None:
    """Checks every file before it writes the first, so that a rename is not left half made."""
    files = by_file(found.edits)
    for file in files:
        check_writable(file.path)
        if file.path.read_bytes() != file.data:
            raise UsageError(f"{file.name}: it changed meanwhile, so nothing was written")
    for file, edits in files.items():
        write_atomically(file.path, file.edited(edits))


def _colored(diff: str) -> str:
    if not wants_color(sys.stdout):
        return diff
    return "\n".join(click.style(line, fg=_COLORS.get(line[:1])) for line in diff.split("\n")[:-1])


def _summary(found: Acceptance, saved: RunResult, results: Path, *, written: bool) -> Iterator[str]:
    yield from _replaced_tools(found)
    if found.guards:
        places = first_few(dict.fromkeys(edit.place for edit in found.guards))
        yield f"The rules about a renamed tool get its new name, at {places}."
    if found.exposed:
        yield f"Under those rules, {counted(len(found.exposed), 'more turn', 'fails', 'fail')}:"
        yield from _by_reason(found.exposed)
    if found.left:
        yield f"Left {counted(len(found.left), 'failing turn')} unchanged:"
        yield from _by_reason(found.left)
    if found.passing_already:
        passing = counted(found.passing_already, "turn", "passes", "pass")
        yield f"{passing} already, under edits made since the run."
    if not found.edits:
        yield f"Nothing to accept in {results}."
        return
    names = (found.redactor.text(each.case) for each in found.accepted)
    if once := sum(len(saved.trials_by_case[name]) == 1 for name in names):
        ran = f"{counted(once, 'turn')} ran only once"
        yield f"{ran}; `turngate run --repeats 3` would show whether the agent is steady."
    files = counted(len(by_file(found.edits)), "file")
    what = f"{counted(len(found.accepted), 'turn')} of {results}"
    if written:
        yield f"Accepted {what}, and wrote {files}."
    else:
        yield f"This accepts {what}. Nothing was written: add --write to edit {files}."


def _replaced_tools(found: Acceptance) -> Iterator[str]:
    uses: Counter[tuple[str, str]] = Counter()
    for each in found.accepted:
        uses.update(sorted({(r.before, r.after) for r in each.rewrites if r.kind == "tool"}))
    for (old, new), count in uses.items():
        change = f"{quote(old)} becomes {quote(new)} in {counted(count, 'turn')}"
        doubt = ". It is not a rename: other turns still call it, or call another tool for it."
        yield change + ("." if old in found.renames else doubt)


def _by_reason(turns: Sequence[LeftTurn]) -> Iterator[str]:
    groups: dict[str, list[LeftTurn]] = {}
    for turn in turns:
        groups.setdefault(turn.reason, []).append(turn)
    for reason, group in groups.items():
        yield f"  {reason[0].upper()}{reason[1:]}"
        for turn in group[:_TURNS_LISTED]:
            yield f"    {turn.place}: {quote(turn.case)} turn {turn.turn_index + 1}"
        if len(group) > _TURNS_LISTED:
            yield f"    and {len(group) - _TURNS_LISTED:,} more"
