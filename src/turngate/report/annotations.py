"""Puts a comparison into short plain texts, for GitHub's annotations and commit status."""

from itertools import islice
from typing import Literal

from msgspec import Struct

from turngate.compare.comparison import Change, ComparedRuns
from turngate.report.comparison_view import ComparisonView
from turngate.report.escaping import plain_line
from turngate.report.headlines import is_blocked_as_weakened, is_loosened
from turngate.report.options import RenderOptions
from turngate.report.sentences import unmarked
from turngate.report.trends import trend_sentences
from turngate.report.turns import rates_sentence
from turngate.text import shorten_middle

Level = Literal["error", "warning", "notice"]

# GitHub shows ten annotations of a level, and 140 characters of a status.
_MOST_OF_A_KIND = 50
_STATUS_CHARACTERS = 140
_TITLES = {
    "newly_failing": "newly fails",
    "failing": "fails",
    "added": "is new and fails",
    "edited": "was edited and fails",
    "suspect": "may be broken",
    "errored": "could not be graded",
    "flaky": "is flaky",
    "fails_on_base": "fails on the base too",
}
_DEFAULTS = RenderOptions()


class Annotation(Struct, frozen=True):
    # As reached from the run's working directory. None where no one place is to blame.
    file: str | None
    line: int | None
    level: Level
    title: str
    # One cause a line.
    message: str


def headline(compared: ComparedRuns, options: RenderOptions = _DEFAULTS) -> str:
    text = plain_line(unmarked(ComparisonView(compared, options).headline))
    return shorten_middle(text[:1].upper() + text[1:], _STATUS_CHARACTERS)


def _annotation(
    view: ComparisonView, change: Change, level: Level, what: str | None = None
) -> Annotation:
    row = view.row(change, 400)
    lines = list(row.causes)
    if row.follows is not None:
        lines.append(f"follows turn {row.follows}")
    if row.base_rate and row.head_rate:
        lines.append(rates_sentence(row, view.base_label, view.head_label))
    what = what or _TITLES.get(row.kind, "fails")
    title = plain_line(f"{shorten_middle(row.case, 80)}: turn {row.turn} {what}")
    return Annotation(row.file, row.line, level, title, "\n".join(map(plain_line, lines)) or title)


def annotations(
    compared: ComparedRuns, options: RenderOptions = _DEFAULTS
) -> tuple[Annotation, ...]:
    """Lists the most important first: a conversation's first break, then what follows from it."""
    view = ComparisonView(compared, options)
    comparison = compared.comparison
    failures = sorted(view.changes("failures"), key=lambda change: change.follows is not None)
    found = [_annotation(view, change, "error") for change in failures[:_MOST_OF_A_KIND]]
    rate = comparison.pass_rate
    if (rate is not None and rate.blocks) or any(cost.blocks for cost in comparison.costs):
        message = "\n".join(trend_sentences(comparison))
        found.append(Annotation(None, None, "error", headline(compared, options), message))
    if is_blocked_as_weakened(comparison, options):
        message = "\n".join(map(plain_line, comparison.weakened[:_MOST_OF_A_KIND]))
        found.append(Annotation(None, None, "error", "The suite now checks less", message))
    reached = (
        change
        for change in view.changes("errored")
        if (turn := change.head_turn) is None or not turn.skipped
    )
    for doubts in (view.changes("suspect"), reached, view.changes("fails_on_base")):
        found += (_annotation(view, c, "warning") for c in islice(doubts, _MOST_OF_A_KIND))
    loosened = (c for c in comparison.changes if is_loosened(c) and c.kind != "removed")
    found += (
        _annotation(view, change, "warning", "now checks less")
        for change in islice(loosened, _MOST_OF_A_KIND)
    )
    again = view.changes("passes_again")[:_MOST_OF_A_KIND]
    found += (_annotation(view, change, "notice", "passes again") for change in again)
    found += (_annotation(view, c, "notice") for c in view.changes("flaky")[:_MOST_OF_A_KIND])
    return tuple(found)
