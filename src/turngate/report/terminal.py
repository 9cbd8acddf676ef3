"""Results and comparisons for a terminal. The verdict comes last, where the eye rests."""

import sys
from itertools import groupby

from turngate.compare.comparison import Compared
from turngate.report.comparison_report import Story
from turngate.report.conversations import lone_conversation
from turngate.report.options import RenderOptions
from turngate.report.results_report import build_results_report
from turngate.report.runs import Run
from turngate.report.screen import Piece, Screen
from turngate.report.view import (
    CaseSummary,
    ComparisonReport,
    Conversation,
    Detail,
    Listing,
    ResultsReport,
    Row,
    Section,
    TurnView,
)
from turngate.results.record import Results
from turngate.text import counted
from turngate.text import shorten_middle as clip

_BRIEF = Detail(
    rows=20, names=30, groups=10, minor_rows=0, quiet_rows=0, conversations=0, characters=300
)
_COMPARISON = Detail(groups=50, minor_rows=20, quiet_rows=0, conversations=0, characters=500)
_RESULTS = Detail(characters=500)
_VERBOSE = Detail(characters=sys.maxsize)

_GOOD: Piece = ("✓ ", "green")
_BAD: Piece = ("✗ ", "red")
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
            screen.line(6, (call.signature, "value"), (outcome or "", "dim"), lead=lead(name))
            name = ""
        screen.block(6, exchange.response or "(no text)", lead=lead(name))
    if turn.fault:
        screen.line(6, *screen.sentence(turn.fault), lead=lead(label))
    if turn.traceback:
        screen.block(6, turn.traceback, "dim", lead=lead(""))


def _conversation(screen: Screen, conversation: Conversation, base: str, head: str) -> None:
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


def _closing(screen: Screen, report: ComparisonReport | ResultsReport, mark: Piece) -> None:
    screen.gap()
    for note in report.notes:
        screen.line(0, *screen.sentence(note), lead=("Note: ", "dim"))
    if report.reproduce:
        screen.gap()
        screen.unwrapped(f"{report.reproduce_label}: {report.reproduce}")
    screen.gap()
    headline = report.headline[:1].upper() + report.headline[1:]
    screen.line(0, *screen.sentence(headline, "bold"), lead=mark)
    screen.series(2, report.facts)
    for warning in report.warnings:
        screen.line(2, *screen.sentence(warning, "yellow"))


def _case(screen: Screen, case: CaseSummary, brief: bool) -> None:
    rate = f"  {case.rate} trials pass" if case.rate else ""
    screen.line(0, (case.name, "bold"), (rate, "dim"), lead=_mark(case.outcome))
    for turn in case.turns:
        if brief and turn.outcome in ("passed", "skipped"):
            continue
        rate = f" ({turn.rate})" if turn.rate else ""
        question = clip(turn.input, max(40, screen.width - 16 - len(rate)))
        screen.line(
            2, (f"turn {turn.turn}{rate}  ", ""), (question, "dim"), lead=_mark(turn.outcome)
        )
        checks = [*turn.scores, *filter(None, [turn.tools])]
        if checks and not brief:
            screen.series(6, checks)
        for cause in turn.causes:
            screen.line(6, *screen.sentence(cause))


def render_results(results: Results, options: RenderOptions) -> str:
    run = Run(results)
    detail = _VERBOSE if options.verbose else _BRIEF if options.brief else _RESULTS
    report = build_results_report(run, options, detail)
    screen = Screen(options.width, options.color)
    if options.verbose:
        for trial in results.results:
            if len(run.trials[trial.test_name]) > 1:
                note = f"  trial {trial.trial + 1}" + (", confirming" if trial.confirming else "")
            else:
                note = ""
            screen.line(0, (trial.test_name, "bold"), (note, "dim"), lead=_mark(trial.outcome))
            _conversation(screen, lone_conversation(trial, detail.characters), "", "agent")
            screen.gap()
    # Failures last, next to the totals.
    for case in sorted(report.cases, key=lambda case: case.outcome != "passed"):
        _case(screen, case, brief=detail is _BRIEF)
        screen.gap()
    if report.failing_omitted:
        more = counted(report.failing_omitted, "more conversation", "does", "do")
        screen.line(0, *screen.sentence(f"… and {more} not pass: `turngate report` lists them."))
    _closing(screen, report, _mark(report.outcome))
    if report.repeats:
        screen.series(2, (f"pass@{r.k} {r.pass_at_k}" for r in report.repeats))
        screen.series(2, (f"pass^{r.k} {r.pass_power_k}" for r in report.repeats))
    return screen.text()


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
    screen.line(8, (clip(row.input, max(60, screen.width - 10)), "dim"), lead=("> ", "dim"))
    for cause in row.causes:
        screen.line(8, *screen.sentence(cause))


def _section(screen: Screen, report: ComparisonReport, section: Section, more: str) -> None:
    if not section.rows:
        return
    screen.gap()
    screen.line(0, (f"{section.title} ({section.total:,})", "bold"))
    for case, rows in groupby(section.rows, key=lambda row: row.case):
        screen.line(2, (case, "bold"))
        for row in rows:
            _row(screen, report, row)
    if section.named:
        screen.line(2, *screen.sentence("Also: " + "; ".join(section.named)))
    if section.omitted:
        screen.line(2, *screen.sentence(f"… and {section.omitted:,} more: {more}", "dim"))


def _listing(screen: Screen, title: str, listing: Listing, mark: Piece, more: str) -> None:
    if not listing.total:
        return
    screen.gap()
    screen.line(0, (title, "bold"))
    for entry in listing.entries:
        screen.line(2, *screen.sentence(entry), lead=mark)
    if listing.omitted:
        screen.line(2, *screen.sentence(f"… and {listing.omitted:,} more: {more}", "dim"))


def render_comparison(compared: Compared, options: RenderOptions) -> str:
    detail = _VERBOSE if options.verbose else _BRIEF if options.brief else _COMPARISON
    report = Story(compared, options, "this run").report(detail)
    screen = Screen(options.width, options.color)
    more = "`-v` shows all."
    for conversation in report.conversations:
        screen.line(0, (conversation.case, "bold"))
        _conversation(screen, conversation, report.base_label, report.head_label)
        screen.gap()
    for section in reversed(report.others):
        _section(screen, report, section, more)
    _listing(screen, "Suite changes", report.edits, _MARKS["edited"], more)
    _listing(screen, "The suite now checks less", report.loosened, ("! ", "yellow"), more)
    _listing(screen, "Not blocking, but new", report.cautions, ("! ", "yellow"), more)
    _listing(screen, "Could not be graded", report.ungraded, _UNSURE, more)
    _section(screen, report, report.suspects, more)
    _section(screen, report, report.failures, more)
    _closing(screen, report, _mark(report.verdict))
    for trend in report.trends:
        screen.line(2, *screen.sentence(trend))
    return screen.text()
