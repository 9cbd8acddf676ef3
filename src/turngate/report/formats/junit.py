"""JUnit XML, with one test for each turn. It is red whenever the exit code is not 0."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.escaping import plain_line
from turngate.report.results_view import ResultsView
from turngate.report.templates import markup_template
from turngate.report.trends import trend_sentences
from turngate.report.turns import GridCell, TurnTrials, agent_tag, turn_view
from turngate.text import shorten_middle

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
    "fails_on_base": ("skipped", "fails on the base too"),
    "known_failure": ("skipped", "does not pass"),
}
_TOLERATED: tuple[Element, str] = ("skipped", "fails, but does not block")


class _Test(Struct, frozen=True):
    classname: str
    name: str
    seconds: float = 0.0
    element: Element | None = None
    type: str = ""
    message: str = ""
    details: str = ""


def render(view: View) -> str:
    results = view.head
    if isinstance(view, ComparisonView) and not view.has_baseline:
        view = ResultsView(results, view.options)
    tests = [
        _turn_test(view, case, cell, cell.head)
        for case, cells in view.grid()
        for cell in cells
        if cell.head is not None
    ]
    whole = _whole_run_test(view)
    if whole is not None and not any(test.element == whole.element for test in tests):
        tests.append(whole)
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


def _whole_run_test(view: View) -> _Test | None:
    """Builds a test for what is wrong with the run, in case no turn's test says so."""
    element: Element = "error"
    details = ""
    if isinstance(view, ComparisonView):
        comparison = view.compared.comparison
        if view.status == "pass":
            return None
        element = "failure" if view.status == "regressed" else "error"
        details = "\n".join([*trend_sentences(comparison), *comparison.weakened, *comparison.notes])
    elif not view.head.partial:
        return None
    suite, message = plain_line(view.head.suite), plain_line(view.headline)
    return _Test(suite, "the run as a whole", 0.0, element, "verdict", message, details)


def _turn_test(view: View, case: str, cell: GridCell, head: TurnTrials) -> _Test:
    classname = plain_line(f"{view.head.suite}.{case}")
    name = plain_line(f"{case}: turn {cell.turn}")
    seconds = max(0.0, sum(turn.execution_time_ms for _, turn in head.trials) / 1000)
    outcome = _element(view, case, cell.standing, head)
    if outcome is None:
        news = cell.causes[0] if cell.standing == "passes_again" else ""
        return _Test(classname, name, seconds, details=news)
    element, what = outcome
    message = plain_line(": ".join([f"turn {cell.turn} {what}", *cell.causes[:1]]))
    details = "\n".join([*cell.causes, "", *_transcript(head)])
    return _Test(classname, name, seconds, element, cell.standing, message, details)


def _element(view: View, case: str, standing: str, head: TurnTrials) -> tuple[Element, str] | None:
    if standing in ("added", "edited"):
        passed = all(turn.passed for trial, turn in head.trials if not trial.confirming)
        return None if passed else _TOLERATED
    # A comparison lists all that blocks, and with `gate: any` one good trial is enough.
    compared = isinstance(view, ComparisonView)
    is_fine = isinstance(view, ResultsView) and view.standings[case] in ("passed", "known_failure")
    if standing in ("failed", "mixed") and (compared or is_fine):
        return _TOLERATED
    if standing == "errored" and is_fine:
        return "skipped", "could not be graded in some trials"
    return _ELEMENTS.get(standing)


def _transcript(head: TurnTrials) -> Iterator[str]:
    _, turn = head.trials[head.shown]
    view = turn_view(turn, _CHARACTERS)
    if not view.exchanges:
        yield f"user: {shorten_middle(turn.input, _CHARACTERS)}"
    for exchange in view.exchanges:
        yield f"user: {exchange.input}"
        yield from (f"call: {agent_tag(call.agent)}{call.signature}" for call in exchange.calls)
        yield f"agent: {agent_tag(exchange.agent)}{exchange.response}"
    if turn.ground_truth is not None:
        yield f"expected: {shorten_middle(turn.ground_truth, _CHARACTERS)}"
    if view.traceback:
        yield view.traceback
    if view.printed:
        yield f"printed:\n{view.printed}"
