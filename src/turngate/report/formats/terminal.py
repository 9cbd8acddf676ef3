"""Results and comparisons for a terminal. The verdict comes last, where the eye rests."""

import sys
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from turngate.report.options import Detail
from turngate.report.results_view import ResultsView
from turngate.report.screen import VALUE, Piece, Screen
from turngate.report.turns import agent_tag, rates_sentence
from turngate.report.view import (
    CaseSummary,
    ComparisonReport,
    ConversationTurn,
    ConversationView,
    ExchangeView,
    Listing,
    Report,
    ResultsReport,
    Row,
    Section,
    TurnView,
)
from turngate.text import counted, shorten_middle
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.report.comparison_view import View

_BRIEF = Detail(
    rows=20,
    names=30,
    groups=10,
    minor_rows=0,
    quiet_rows=0,
    conversations=0,
    causes=20,
    place_characters=800,
    characters=300,
)
_COMPARISON = Detail(
    rows=0, names=0, groups=50, minor_rows=20, quiet_rows=0, conversations=0, characters=500
)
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
    "fails_on_base": ("✗ ", "yellow"),
    "known_failure": ("= ", "dim"),
    "passes_again": _GOOD,
    "skipped": ("- ", "dim"),
    "flaky": ("~ ", "yellow"),
    "score_drop": ("↓ ", "yellow"),
    "added": ("+ ", "dim"),
    "edited": ("* ", "dim"),
}


def render(view: "View") -> str:
    options = view.options
    screen = Screen(options.width, options.color)
    for sentence in options.preface:
        screen.sentence(0, sentence, "bold")
    chosen = _VERBOSE if options.verbose else _BRIEF if options.brief else None
    if isinstance(view, ResultsView):
        _results(screen, view.report(chosen or _RESULTS), brief=chosen is _BRIEF)
    else:
        report = view.report(chosen or _COMPARISON)
        report = replace(report, head_label=options.head_label or "this run")
        _comparison(screen, report, options.verbose)
    return screen.text()


def _results(screen: Screen, report: ResultsReport, brief: bool) -> None:
    for conversation in report.conversations:
        _conversation(screen, conversation, "", "agent")
    # Failures last, next to the totals.
    for case in sorted(
        report.cases,
        key=lambda case: (case.outcome in ("failed", "errored"), case.outcome != "passed"),
    ):
        _case(screen, case, brief)
        screen.gap()
    if report.failing_omitted:
        more = counted(report.failing_omitted, "more conversation", "does", "do")
        screen.sentence(0, f"… and {more} not pass: `turngate report` lists them.")
    _closing(screen, report, _mark(report.outcome))
    if report.repeats:
        screen.series(2, (f"pass@{r.k} {r.pass_at_k}" for r in report.repeats))
        screen.series(2, (f"pass^{r.k} {r.pass_power_k}" for r in report.repeats))


def _comparison(screen: Screen, report: ComparisonReport, verbose: bool) -> None:
    for conversation in report.conversations:
        _conversation(screen, conversation, report.base_label, report.head_label)
    for section in reversed(report.others):
        _section(screen, report, section)
    _listing(screen, "Suite changes", report.edits, _MARKS["edited"])
    _listing(screen, "The suite now checks less", report.loosened, _CAUTION)
    _listing(screen, "Not blocking, but new", report.cautions, _CAUTION)
    _listing(screen, "Could not be graded", report.ungraded, _UNSURE)
    _causes(screen, report, report.suspects, verbose)
    _causes(screen, report, report.failures, verbose)
    _closing(screen, report, _mark(report.status), report.trends)


def _mark(key: str) -> Piece:
    return _MARKS.get(key, _UNSURE)


def _reply(screen: Screen, exchange: ExchangeView, lead: Piece) -> None:
    for call in exchange.calls:
        by = (agent_tag(call.agent), "dim")
        outcome = f" failed: {call.error}" if call.error else call.result and f" → {call.result}"
        screen.line(6, by, (call.signature, VALUE), (outcome or "", "dim"), lead=lead)
        lead = (" " * len(lead[0]), "")
    screen.block(6, agent_tag(exchange.agent) + (exchange.response or "(no text)"), lead=lead)


def _exchanges(screen: Screen, sides: Sequence[tuple[Piece, TurnView]], user: Piece | None) -> None:
    """The base's reply stands above this run's. With a lead for the `user`, each is numbered."""
    for index in range(max(len(turn.exchanges) for _, turn in sides)):
        said = [(lead, t.exchanges[index]) for lead, t in sides if index < len(t.exchanges)]
        if user:
            went_wrong = any(e.went_wrong for e in sides[-1][1].exchanges[index : index + 1])
            screen.line(4, (f"exchange {index + 1}", ""), lead=_BAD if went_wrong else ("  ", ""))
        above = None
        for lead, exchange in said:
            if user and (above is None or exchange.input != above.input):
                screen.block(6, exchange.input, lead=user)
            if exchange == above:
                screen.line(6, ("the same", "dim"), lead=lead)
            else:
                _reply(screen, exchange, lead)
            above = exchange


def _turn(screen: Screen, pair: ConversationTurn, base: str, head: str, pad: int) -> None:
    def lead(name: str) -> Piece:
        return f"{name:<{pad}}  ", "dim"

    sides = [(lead(label), turn) for label, turn in ((base, pair.base), (head, pair.head)) if turn]
    mark = _mark(pair.head.outcome if pair.head else "skipped")
    screen.line(2, (f"turn {pair.turn}", "bold"), lead=mark)
    if pair.goal:
        screen.block(6, pair.goal, lead=lead("goal"))
    if not pair.exchanges:
        screen.block(6, pair.input, lead=lead("user"))
    _exchanges(screen, sides, lead("user") if pair.exchanges else None)
    for label, turn in sides:
        if turn.fault:
            screen.sentence(6, turn.fault, lead=label)
        if turn.traceback:
            screen.block(6, turn.traceback, "dim", lead=lead(""))
    if pair.ground_truth is not None:
        screen.block(6, pair.ground_truth, lead=lead("expected"))
    if pair.head and pair.head.printed:
        screen.block(6, pair.head.printed, "dim", lead=lead("printed"))


def _conversation(screen: Screen, conversation: ConversationView, base: str, head: str) -> None:
    outcome = _mark(conversation.outcome) if conversation.outcome else ("", "")
    trial = f"  {conversation.trial}" if conversation.trial else ""
    screen.line(0, (conversation.case, "bold"), (trial, "dim"), lead=outcome)
    pad = max(len(base), len(head), len("expected"))
    if conversation.history:
        screen.line(4, ("given history", "bold"))
    for role, text in conversation.history:
        screen.block(6, text, "dim", lead=(f"{role:<{pad}}  ", "dim"))
    for pair in conversation.turns:
        _turn(screen, pair, base, head, pad)
    screen.gap()


def _closing(screen: Screen, report: Report, mark: Piece, trends: Sequence[str] = ()) -> None:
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
    for trend in trends:
        screen.sentence(2, trend)
    if report.spending:
        screen.series(2, [f"Spent: {report.spending[0]}", *report.spending[1:]])


def _printed(screen: Screen, indent: int, printed: str | None) -> None:
    if printed:
        screen.block(indent, printed, "dim", lead=("printed: ", "dim"))


def _case(screen: Screen, case: CaseSummary, brief: bool) -> None:
    rate = f"  {case.rate} trials pass" if case.rate else ""
    screen.line(0, (case.name, "bold"), (rate, "dim"), lead=_mark(case.outcome))
    for turn in case.turns:
        if brief and (turn.outcome == "skipped" or not turn.causes):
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
        _printed(screen, 6, turn.printed)


def _row(screen: Screen, report: ComparisonReport, row: Row, mark: Piece) -> None:
    asides = [rates_sentence(row, report.base_label, report.head_label)]
    if row.follows is not None:
        asides.append(f"follows turn {row.follows}")
    if row.blocks and row.kind in ("added", "edited"):
        asides.append(row.kind)
    aside = " · ".join(filter(None, asides))
    exchange = f", exchange {row.exchange}" if row.exchange else ""
    screen.line(4, (f"turn {row.turn}{exchange}  ", ""), (aside, "dim"), lead=mark)
    screen.line(
        8, (shorten_middle(row.input, max(60, screen.width - 10)), "dim"), lead=("> ", "dim")
    )
    for cause in row.causes:
        screen.sentence(8, cause)
    if (row.blocks or row.kind == "suspect") and not report.conversations:
        _printed(screen, 8, row.printed)


def _causes(screen: Screen, report: ComparisonReport, section: Section, verbose: bool) -> None:
    """Shows each cause with one example. `verbose` shows every turn first, and no examples."""
    blocks = section.key == "failures"
    if verbose:
        _section(screen, report, section)
    elif section.causes and not blocks:
        screen.gap()
        screen.line(0, (section.title, "bold"))
    # The largest cause comes last, next to the verdict.
    for cause in reversed(section.causes):
        screen.gap()
        screen.sentence(0, cause.title, "bold", lead=_BAD if blocks else _UNSURE)
        if cause.total > 1 or verbose:
            screen.sentence(2, cause.where)
        if not verbose:
            lead = "For example, " if cause.turns > 1 else ""
            screen.line(2, (lead, ""), (cause.example.case, "bold"))
            _row(screen, report, cause.example, ("", ""))
        for hint in cause.hints:
            screen.sentence(2, hint.sentence, lead=("→ ", "bold"))
            for line in hint.diff.splitlines():
                screen.block(4, line, "red" if line.startswith("-") else "green")
    if section.causes_omitted:
        more = counted(section.causes_omitted, "more cause")
        screen.sentence(0, f"… and {more}: `-v` shows all.", "dim")


def _section(screen: Screen, report: ComparisonReport, section: Section) -> None:
    if not section.rows:
        return
    screen.gap()
    screen.line(0, (f"{section.title} ({section.total:,})", "bold"))
    for case, rows in groupby(section.rows, key=lambda row: row.case):
        screen.line(2, (case, "bold"))
        for row in rows:
            _row(screen, report, row, _BAD if row.blocks else _mark(section.key))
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
