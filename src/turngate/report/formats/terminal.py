"""Results and comparisons for a terminal. The verdict comes last, where the eye rests."""

import sys
from dataclasses import replace
from itertools import groupby

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.options import Detail
from turngate.report.screen import VALUE, Piece, Screen
from turngate.report.view import (
    CaseSummary,
    ComparisonReport,
    ConversationView,
    Listing,
    Report,
    ResultsReport,
    Row,
    Section,
    TurnView,
)
from turngate.text import counted, shorten_middle

_BRIEF = Detail(
    rows=20, names=30, groups=10, minor_rows=0, quiet_rows=0, conversations=0, characters=300
)
_COMPARISON = Detail(groups=50, minor_rows=20, quiet_rows=0, conversations=0, characters=500)
_RESULTS = Detail(characters=500)
_VERBOSE = Detail(characters=sys.maxsize)

_GOOD: Piece = ("✓ ", "green")
_BAD: Piece = ("✗ ", "bold red")
_CAUTION: Piece = ("! ", "yellow")
_UNSURE: Piece = ("? ", "yellow")
_MARKS: dict[str, Piece] = {
    "passed": _GOOD,
    "pass": _GOOD,
    "fixed": _GOOD,
    "failed": _BAD,
    "regressed": _BAD,
    "still_failing": ("✗ ", "dim"),
    "skipped": ("- ", "dim"),
    "flaky": ("~ ", "yellow"),
    "score_drop": ("↓ ", "yellow"),
    "added": ("+ ", "dim"),
    "edited": ("* ", "dim"),
}


def render(view: View) -> str:
    options = view.options
    screen = Screen(options.width, options.color)
    chosen = _VERBOSE if options.verbose else _BRIEF if options.brief else None
    if isinstance(view, ComparisonView):
        report = view.report(chosen or _COMPARISON)
        _comparison(screen, replace(report, head_label=options.head_label or "this run"))
    else:
        _results(screen, view.report(chosen or _RESULTS), brief=chosen is _BRIEF)
    return screen.text()


def _results(screen: Screen, report: ResultsReport, brief: bool) -> None:
    for conversation in report.conversations:
        _conversation(screen, conversation, "", "agent")
    # Failures last, next to the totals.
    for case in sorted(report.cases, key=lambda case: case.outcome != "passed"):
        _case(screen, case, brief)
        screen.gap()
    if report.failing_omitted:
        more = counted(report.failing_omitted, "more conversation", "does", "do")
        screen.sentence(0, f"… and {more} not pass: `turngate report` lists them.")
    _closing(screen, report, _mark(report.outcome))
    if report.repeats:
        screen.series(2, (f"pass@{r.k} {r.pass_at_k}" for r in report.repeats))
        screen.series(2, (f"pass^{r.k} {r.pass_power_k}" for r in report.repeats))


def _comparison(screen: Screen, report: ComparisonReport) -> None:
    for conversation in report.conversations:
        _conversation(screen, conversation, report.base_label, report.head_label)
    for section in reversed(report.others):
        _section(screen, report, section)
    _listing(screen, "Suite changes", report.edits, _MARKS["edited"])
    _listing(screen, "The suite now checks less", report.loosened, _CAUTION)
    _listing(screen, "Not blocking, but new", report.cautions, _CAUTION)
    _listing(screen, "Could not be graded", report.ungraded, _UNSURE)
    _section(screen, report, report.suspects)
    _section(screen, report, report.failures)
    _closing(screen, report, _mark(report.verdict))
    for trend in report.trends:
        screen.sentence(2, trend)


def _mark(key: str) -> Piece:
    return _MARKS.get(key, _UNSURE)


def _side(screen: Screen, label: str, turn: TurnView, pad: int) -> None:
    def lead(name: str) -> Piece:
        return f"{name:<{pad}}  ", "dim"

    for number, exchange in enumerate(turn.exchanges):
        if number:
            screen.block(6, exchange.input, lead=lead("user"))
        name = label
        for call in exchange.calls:
            outcome = (
                f" failed: {call.error}" if call.error else call.result and f" → {call.result}"
            )
            screen.line(6, (call.signature, VALUE), (outcome or "", "dim"), lead=lead(name))
            name = ""
        screen.block(6, exchange.response or "(no text)", lead=lead(name))
    if turn.fault:
        screen.sentence(6, turn.fault, lead=lead(label))
    if turn.traceback:
        screen.block(6, turn.traceback, "dim", lead=lead(""))


def _conversation(screen: Screen, conversation: ConversationView, base: str, head: str) -> None:
    outcome = _mark(conversation.outcome) if conversation.outcome else ("", "")
    trial = f"  {conversation.trial}" if conversation.trial else ""
    screen.line(0, (conversation.case, "bold"), (trial, "dim"), lead=outcome)
    pad = max(len(base), len(head), len("expected"))
    for pair in conversation.turns:
        mark = _mark(pair.head.outcome if pair.head else "skipped")
        screen.line(2, (f"turn {pair.turn}", "bold"), lead=mark)
        screen.block(6, pair.input, lead=(f"{'user':<{pad}}  ", "dim"))
        for label, turn in ((base, pair.base), (head, pair.head)):
            if turn is not None:
                _side(screen, label, turn, pad)
        if pair.ground_truth is not None:
            screen.block(6, pair.ground_truth, lead=(f"{'expected':<{pad}}  ", "dim"))
    screen.gap()


def _closing(screen: Screen, report: Report, mark: Piece) -> None:
    screen.gap()
    for note in report.notes:
        screen.sentence(0, note, lead=("Note: ", "dim"))
    if report.reproduce:
        screen.gap()
        screen.unwrapped(f"{report.reproduce_label}: {report.reproduce}")
    screen.gap()
    headline = report.headline[:1].upper() + report.headline[1:]
    screen.sentence(0, headline, "bold", lead=mark)
    screen.series(2, report.facts)
    for warning in report.warnings:
        screen.sentence(2, warning, "yellow")


def _case(screen: Screen, case: CaseSummary, brief: bool) -> None:
    rate = f"  {case.rate} trials pass" if case.rate else ""
    screen.line(0, (case.name, "bold"), (rate, "dim"), lead=_mark(case.outcome))
    for turn in case.turns:
        if brief and turn.outcome in ("passed", "skipped"):
            continue
        rate = f" ({turn.rate})" if turn.rate else ""
        question = shorten_middle(turn.input, max(40, screen.width - 16 - len(rate)))
        screen.line(
            2, (f"turn {turn.turn}{rate}  ", ""), (question, "dim"), lead=_mark(turn.outcome)
        )
        checks = [*turn.scores, *filter(None, [turn.tools])]
        if checks and not brief:
            screen.series(6, checks)
        for cause in turn.causes:
            screen.sentence(6, cause)


def _row(screen: Screen, report: ComparisonReport, row: Row) -> None:
    sides = ((report.base_label, row.base_rate), (report.head_label, row.head_rate))
    asides = [", ".join(f"{label} {rate}" for label, rate in sides if rate)]
    if row.follows is not None:
        asides.append(f"follows turn {row.follows}")
    if row.blocks and row.kind in ("added", "edited"):
        asides.append(row.kind)
    aside = " · ".join(filter(None, asides))
    mark = _BAD if row.blocks else _mark(row.kind)
    screen.line(4, (f"turn {row.turn}  ", ""), (aside, "dim"), lead=mark)
    screen.line(
        8, (shorten_middle(row.input, max(60, screen.width - 10)), "dim"), lead=("> ", "dim")
    )
    for cause in row.causes:
        screen.sentence(8, cause)


def _section(screen: Screen, report: ComparisonReport, section: Section) -> None:
    if not section.rows:
        return
    screen.gap()
    screen.line(0, (f"{section.title} ({section.total:,})", "bold"))
    for case, rows in groupby(section.rows, key=lambda row: row.case):
        screen.line(2, (case, "bold"))
        for row in rows:
            _row(screen, report, row)
    if section.named:
        screen.sentence(2, "Also: " + "; ".join(section.named))
    _omitted(screen, section.omitted)


def _listing(screen: Screen, title: str, listing: Listing, mark: Piece) -> None:
    if not listing.total:
        return
    screen.gap()
    screen.line(0, (title, "bold"))
    for entry in listing.entries:
        screen.sentence(2, entry, lead=mark)
    _omitted(screen, listing.omitted)


def _omitted(screen: Screen, count: int) -> None:
    if count:
        screen.sentence(2, f"… and {count:,} more: `-v` shows all.", "dim")
