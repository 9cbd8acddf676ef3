"""JUnit XML, with one test for each turn. It is red whenever the exit code is not 0."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from turngate.compare.comparison import Compared
from turngate.report.comparison_report import Story
from turngate.report.conversations import turn_view
from turngate.report.escaping import plain_line
from turngate.report.grid import Cell, GridRow, comparison_grid, results_grid
from turngate.report.markup import markup_template
from turngate.report.options import RenderOptions
from turngate.report.results_report import results_headline
from turngate.report.runs import Run, first_pass, turn_of
from turngate.report.verdict_text import headline_sentence, trend_sentences
from turngate.results.record import Results
from turngate.text import shorten_middle as clip

Element = Literal["failure", "error", "skipped"]

_CHARACTERS = 4_000
# Each standing that is not a pass: its element, and what the message calls it.
_ELEMENTS: dict[str, tuple[Element, str]] = {
    "failed": ("failure", "fails"),
    "mixed": ("failure", "fails in some trials"),
    "errored": ("error", "could not be graded"),
    "skipped": ("skipped", "was skipped"),
    "newly_failing": ("failure", "newly fails"),
    "suspect": ("error", "may be broken"),
    # These do not block, and did not pass either.
    "still_failing": ("skipped", "still fails"),
    "flaky": ("skipped", "is flaky"),
}
_TOLERATED: tuple[Element, str] = ("skipped", "fails, but does not block")


@dataclass(frozen=True, slots=True)
class Test:
    classname: str
    name: str
    seconds: float = 0.0
    element: Element | None = None
    type: str = ""
    message: str = ""
    details: str = ""


def _transcript(run: Run, case: str, cell: Cell) -> Iterator[str]:
    turn = turn_of(run.trial(case, cell.head_trial), cell.index)
    if turn is None:
        return
    view = turn_view(turn, _CHARACTERS)
    if not view.exchanges:
        yield f"user: {clip(turn.input, _CHARACTERS)}"
    for exchange in view.exchanges:
        yield f"user: {exchange.input}"
        yield from (f"call: {call.signature}" for call in exchange.calls)
        yield f"agent: {exchange.response}"
    if turn.ground_truth is not None:
        yield f"expected: {clip(turn.ground_truth, _CHARACTERS)}"
    if view.traceback:
        yield view.traceback


def _element(run: Run, row: GridRow, cell: Cell, compared: bool) -> tuple[Element, str] | None:
    if cell.standing in ("added", "edited"):
        turns = (turn_of(trial, cell.index) for trial in first_pass(row.head))
        return None if all(turn is None or turn.passed for turn in turns) else _TOLERATED
    # A comparison lists all that blocks, and with `gate: any` one good trial is enough.
    is_own_outcome = cell.standing in ("failed", "mixed")
    if is_own_outcome and (compared or run.outcome(row.case) == "passed"):
        return _TOLERATED
    if cell.standing == "errored" and not compared and run.outcome(row.case) == "passed":
        return "skipped", "could not be graded in some trials"
    return _ELEMENTS.get(cell.standing)


def _tests(run: Run, rows: Iterable[GridRow], compared: bool) -> Iterator[Test]:
    for row in rows:
        classname = plain_line(f"{run.results.suite}.{row.case}")
        for cell in row.cells:
            if cell.standing == "removed":
                continue
            turns = (turn_of(trial, cell.index) for trial in row.head)
            seconds = max(0.0, sum(turn.execution_time_ms for turn in turns if turn) / 1000)
            name = plain_line(f"{row.case}: turn {cell.index + 1}")
            outcome = _element(run, row, cell, compared)
            if outcome is None:
                yield Test(classname, name, seconds)
                continue
            element, what = outcome
            message = plain_line(": ".join([f"turn {cell.index + 1} {what}", *cell.causes[:1]]))
            details = "\n".join([*cell.causes, "", *_transcript(run, row.case, cell)])
            yield Test(classname, name, seconds, element, cell.standing, message, details)


def _document(results: Results, tests: list[Test], whole: Test | None) -> str:
    """`whole` says what is wrong with the run, and is added only if no turn's test does."""
    if whole is not None and not any(test.element == whole.element for test in tests):
        tests = [*tests, whole]
    elements = [test.element for test in tests]
    return markup_template("junit.xml.j2").render(
        suite=plain_line(results.suite),
        timestamp=results.created_at.strftime("%Y-%m-%dT%H:%M:%S"),
        tests=tests,
        seconds=sum(test.seconds for test in tests),
        failures=elements.count("failure"),
        errors=elements.count("error"),
        skipped=elements.count("skipped"),
    )


def _whole(results: Results, element: Element, message: str, details: str = "") -> Test:
    suite = plain_line(results.suite)
    return Test(suite, "the run as a whole", 0.0, element, "verdict", plain_line(message), details)


def render_results(results: Results, options: RenderOptions) -> str:
    run = Run(results)
    whole = _whole(results, "error", results_headline(results)) if results.partial else None
    return _document(results, list(_tests(run, results_grid(run), compared=False)), whole)


def render_comparison(compared: Compared, options: RenderOptions) -> str:
    comparison = compared.comparison
    if comparison.verdict == "no_baseline":
        return render_results(compared.head, options)
    story = Story(compared, options, "this run")
    whole = None
    if comparison.verdict != "pass":
        whole = _whole(
            compared.head,
            "failure" if comparison.verdict == "regressed" else "error",
            headline_sentence(compared),
            "\n".join([*trend_sentences(comparison), *comparison.notes]),
        )
    tests = list(_tests(story.sides.head, comparison_grid(story), compared=True))
    return _document(compared.head, tests, whole)
