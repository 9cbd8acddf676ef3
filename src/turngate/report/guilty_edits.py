"""Says what the search for the edit that broke a turn has found, and no more than that."""

from collections.abc import Iterable

from turngate.compare.comparison import Change
from turngate.report.escaping import plain_line, visible, without_commands
from turngate.report.markdown_text import fence, finish, prose
from turngate.report.sentences import code_span, unmarked
from turngate.report.view import Hint
from turngate.results.record import RunResult
from turngate.results.searches import GuiltyEdit, Search
from turngate.text import counted


def search_hints(head: RunResult, changes: Iterable[Change]) -> list[Hint]:
    """Reports the searches that were made on any of these turns, which have one symptom."""
    turns = {(change.case, change.turn_index) for change in changes}
    made = [s for s in head.run.searches if (s.turns[0].case, s.turns[0].turn_index) in turns]
    return list(map(_with_subject if len(made) > 1 else search_hint, made))


def search_hint(search: Search) -> Hint:
    lines = [line for edit in search.edits for line in _diff(edit, labelled=len(search.edits) > 1)]
    sentence = _naming(search) if search.edits else _naming_none(search)
    return Hint(sentence, "\n".join(lines))


def searches_text(head: RunResult) -> str:
    """For a terminal or a log that already shows the verdict."""
    lines = []
    for hint in map(_with_subject, head.run.searches):
        lines.append(plain_line(unmarked(hint.sentence)))
        lines += (f"    {_plain(line)}" for line in hint.diff.splitlines())
    return "\n".join(lines)


def searches_markdown(head: RunResult) -> str:
    """For a job's summary, which can only be added to."""
    parts = []
    for hint in map(_with_subject, head.run.searches):
        parts.append(prose(hint.sentence))
        parts += [fence(hint.diff, "diff")] if hint.diff else []
    return finish("\n\n".join(parts))


def annotation_title(search: Search) -> str:
    verb = "may have broken" if search.outcome == "inseparable" else "broke"
    return unmarked(f"This edit {verb} {_subject(search)}")


def _with_subject(search: Search) -> Hint:
    sentence, diff = search_hint(search)
    return Hint(f"{_subject(search)}: {sentence}", diff)


def _subject(search: Search) -> str:
    first, *others = search.turns
    more = f" and {counted(len(others), 'more turn')}" if others else ""
    return f"{code_span(first.case, 60)} turn {first.turn_index + 1}{more}"


def _plain(line: str) -> str:
    """Keeps a line's indentation, which may be the whole edit."""
    return without_commands(visible(line))


def _diff(edit: GuiltyEdit, *, labelled: bool) -> tuple[str, ...]:
    return (f"@@ {edit.file}:{edit.line} @@", *edit.diff) if labelled else edit.diff


def _naming(search: Search) -> str:
    *others, last = (code_span(f"{edit.file}:{edit.line}") for edit in search.edits)
    places = f"{', '.join(others)} and {last}" if others else last
    match search.outcome, bool(others):
        case "together", True:
            return f"Broken by two edits together, at {places}. Undoing either one fixes it."
        case "together", False:
            return f"Broken by the edit at {places} together with another, which was not found."
        case "either", True:
            return f"Broken by the edits at {places}. Each breaks it without the other."
        case "either", False:
            return f"Broken by the edit at {places}, and also by another, which was not found."
        case "inseparable", _:
            return f"Broken by one or more of the edits at {places}, which do not run apart."
    return f"Broken by the edit at {places}{_evidence(search)}."


def _evidence(search: Search) -> str:
    good, bad = search.without_it, search.with_it
    if good is None or bad is None:
        return ""
    trials = "replays" if search.on_recording else "trials"
    return (
        f": {code_span(search.turns[0].case, 60)} passes {good.passes} of {good.trials} {trials} "
        f"without it, and {bad.passes} of {bad.trials} with it"
    )


def _naming_none(search: Search) -> str:
    if search.outcome == "not_reproduced":
        return (
            "No edit is named: applying the edits to the base commit did not reproduce the break. "
            "Look at what git does not hold, such as installed packages and generated files."
        )
    cleared = search.hunks - search.suspects
    progress = f" It cleared {cleared} of the {counted(search.hunks, 'edit')}." if cleared else ""
    if search.outcome == "unrunnable":
        return (
            f"No edit is named: the agent does not run with the subsets that would tell.{progress}"
        )
    return f"No edit is named: the search stopped because {search.stopped_by}.{progress}"
