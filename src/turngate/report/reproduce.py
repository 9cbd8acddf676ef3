"""The command that runs the failing conversations again."""

import shlex
from collections.abc import Collection, Sequence

from turngate.model.results import Results
from turngate.report.escaping import plain_line

_CASES = 5
_NAME_CHARACTERS = 120


def _shown_as_typed(text: str) -> bool:
    return text.isprintable() and plain_line(text) == text


def _glob_character(character: str) -> str:
    return character if _shown_as_typed(character) and character not in "*?[" else "?"


def _pattern(name: str, names: Collection[str]) -> str:
    """A `-k` value for this case and, where a pattern can tell them apart, no other."""
    folded = name.casefold()
    is_part_of_another = any(folded in other.casefold() for other in names if other != name)
    is_plain = _shown_as_typed(name) and not any(character in name for character in "*?[")
    if is_plain and len(name) <= _NAME_CHARACTERS and not is_part_of_another:
        return name
    # A glob must match the whole name, and `?` stands for what cannot be typed or shown.
    glob = [_glob_character(character) for character in name[:_NAME_CHARACTERS]]
    if len(name) > _NAME_CHARACTERS:
        glob.append("*")
    elif "?" not in glob:
        # One character in brackets keeps it from matching as part of a longer name.
        plain = [
            i for i, character in enumerate(glob) if character.isascii() and character.isalnum()
        ]
        if plain:
            glob[plain[-1]] = f"[{glob[plain[-1]]}]"
    return "".join(glob)


def _path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def reproduce_label(cases: int) -> str:
    return "Reproduce" if cases <= _CASES else f"Reproduce ({_CASES} of {cases:,} conversations)"


def reproduce_command(
    results: Results, cases: Sequence[str], working_directory: str | None
) -> str | None:
    """For the first few of `cases`. None if there are none, or the suite's file is unknown."""
    run = results.run
    chosen = cases[:_CASES]
    if not chosen or not run.suite_files:
        return None
    names = {result.test_name for result in results.results}.union(run.not_run)
    words = ["turngate", "run", *map(_path, run.suite_files)]
    if run.agent_override:
        words += ["--agent", shlex.quote(run.agent_override)]
    for name in chosen:
        words += ["-k", shlex.quote(_pattern(name, names))]
    if working_directory and working_directory not in (".", "./"):
        words = ["cd", _path(working_directory), "&&", *words]
    command = " ".join(words)
    return command if len(command) <= 4_000 and _shown_as_typed(command) else None
