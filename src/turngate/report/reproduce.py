"""Writes the command that runs the failing conversations again, and shows them whole."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from turngate.report.escaping import plain_line
from turngate.results.record import RunResult

# Of a name, of all the filters together, and of the command.
_NAME_CHARACTERS = 120
_FILTER_CHARACTERS = 300
_COMMAND_CHARACTERS = 4_000
_FEW_CASES = 3
_MOST_CASES = 5
_WILDCARDS = "*?["


class Reproduction(Struct, frozen=True):
    label: str = "Reproduce"
    command: str | None = None


def _shown_as_typed(text: str) -> bool:
    return text.isprintable() and plain_line(text) == text


def _glob(text: str) -> list[str]:
    """`?` stands for what cannot be typed. `#` is wrapped since a log would obey `##[`."""
    return [
        f"[{c}]" if c in _WILDCARDS or c == "#" else c if _shown_as_typed(c) else "?" for c in text
    ]


def _flag(name: str, folded_names: Sequence[str]) -> str:
    """Returns a flag that selects this case. Only a name that cannot be pasted needs a glob."""
    if len(name) > _NAME_CHARACTERS:
        half = _NAME_CHARACTERS // 2
        return f"-k {shlex.quote(''.join([*_glob(name[:half]), '*', *_glob(name[-half:])]))}"
    # It is tried after a flag, since a log obeys `::` only at the start of a line.
    if not _shown_as_typed(f"-k {name}"):
        return f"-k {shlex.quote(''.join(_glob(name)))}"
    is_part_of_another = sum(name.casefold() in other for other in folded_names) > 1
    is_ambiguous = is_part_of_another or not set(name).isdisjoint(_WILDCARDS)
    return f"{'--case' if is_ambiguous else '-k'} {shlex.quote(name)}"


def _filters(results: RunResult, cases: Sequence[str]) -> list[str]:
    """Returns flags for as many of `cases` as leave the command readable, and at least one."""
    folded_names = [name.casefold() for name in (*results.trials_by_case, *results.run.not_run)]
    filters: list[str] = []
    room = _FILTER_CHARACTERS
    for name in cases[:_MOST_CASES]:
        flag = _flag(name, folded_names)
        room -= len(flag) + 1
        if room < 0 and filters:
            break
        filters.append(flag)
    return filters


def _path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def reproduction(
    results: RunResult,
    cases: Sequence[str],
    working_directory: str | None,
    baseline_flags: Sequence[str] = (),
    examples: Sequence[str] = (),
) -> Reproduction:
    """Builds the command. There is none without `cases`, or if the suite's file is unknown.

    Of more than a few cases it runs only the `examples`, or else the first few.
    """
    run = results.run
    if not cases or not run.suite_files:
        return Reproduction()
    words = ["turngate", "run", *map(_path, run.suite_files)]
    if run.agent_override:
        words += ["--agent", shlex.quote(run.agent_override)]
    if working_directory and working_directory not in (".", "./"):
        words = ["cd", _path(working_directory), "&&", *words]
    filters = _filters(results, examples if examples and len(cases) > _FEW_CASES else cases)
    flags = baseline_flags if _shown_as_typed(" ".join(baseline_flags)) else ()
    command = " ".join([*words, *filters, *map(shlex.quote, flags), "-v"])
    if len(command) > _COMMAND_CHARACTERS or not _shown_as_typed(command):
        return Reproduction()
    if len(filters) == len(cases):
        return Reproduction(command=command)
    return Reproduction(f"Reproduce ({len(filters)} of {len(cases):,} conversations)", command)
