"""Writes the one sentence that sums up a run or a comparison."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from turngate.compare.comparison import Change, ComparedRuns, Comparison
from turngate.report.known_failures import Standing
from turngate.report.options import RenderOptions
from turngate.report.sentences import code_span, percents
from turngate.report.trends import COSTS
from turngate.results.record import RunResult
from turngate.text import counted

# The names of a run's cases, by how they stand.
Standings = Mapping[Standing, Sequence[str]]


def blocks(change: Change) -> bool:
    if change.kind in ("suspect", "errored"):
        return False
    return change.blocks or change.kind == "newly_failing"


def is_loosened(change: Change) -> bool:
    return change.kind == "removed" or any(edit.loosened for edit in change.edits)


def is_blocked_as_weakened(comparison: Comparison, options: RenderOptions) -> bool:
    return options.fail_on == "weakened" and bool(comparison.weakened)


def _suite(name: str, options: RenderOptions) -> str:
    return code_span(f"{options.suite_folder}/{name}" if options.suite_folder else name, 80)


def _stopped(results: RunResult) -> str:
    return "was stopped by its budget" if results.run.stopped_by else "was interrupted"


def results_headline(results: RunResult, cases: Standings, options: RenderOptions) -> str:
    suite, size = _suite(results.suite, options), results.summary.total_tests
    total = counted(size, "conversation")
    if failed := len(cases["failed"]):
        return f"{failed:,} of {total} {'fails' if failed == 1 else 'fail'} in {suite}"
    if results.partial and (results.run.stopped_by or not cases["errored"]):
        return f"the run of {suite} {_stopped(results)}"
    if cases["errored"]:
        return f"{len(cases['errored']):,} of {total} could not be graded in {suite}"
    if not size:
        return f"no conversation of {suite} was run"
    text = f"{len(cases['passed']):,} of {counted(size, 'conversation', 'passes', 'pass')}"
    if known := len(cases["known_failure"]):
        return f"{text} in {suite}, and {known:,} {'is' if known == 1 else 'are'} known to fail"
    return f"{text} in {suite}"


def comparison_headline(compared: ComparedRuns, options: RenderOptions, failing: int) -> str:
    """Sums up a comparison. `failing` counts the cases that fail where there is no baseline."""
    comparison = compared.comparison
    suite = _suite(comparison.suite, options)
    less = ", and it now checks less" if _checks_less(comparison) else ""
    if comparison.verdict == "regressed":
        # Once a break is confirmed, turns that fail alike are not, and are only suspects.
        suspects = comparison.count("suspect")
        more = f", and {suspects:,} more may be broken" if suspects else ""
        return f"{_regression(comparison)} in {suite}{more}{less}"
    if is_blocked_as_weakened(comparison, options):
        return f"{suite} now checks less, which `fail-on: weakened` blocks"
    if comparison.verdict == "inconclusive":
        return ": ".join(filter(None, (f"could not tell for {suite}", _doubt(compared)))) + less
    if comparison.verdict == "no_baseline":
        fail = f"; {counted(failing, 'conversation', 'fails', 'fail')}" if failing else ""
        return f"no baseline for {suite}, so nothing was compared{fail}"
    scope = f"the part of {suite} that ran" if comparison.not_run else suite
    reservations = " and ".join(_reservations(comparison))
    found = "no proven regression" if _visible_fall(comparison) else "no regressions"
    return f"{found} in {scope}" + (f", but {reservations}" if reservations else "")


def _checks_less(comparison: Comparison) -> bool:
    return (
        bool(comparison.weakened)
        or any(edit.loosened for edit in comparison.edits)
        or any(map(is_loosened, comparison.changes))
    )


def _visible_fall(comparison: Comparison) -> str | None:
    rate = comparison.pass_rate
    if rate is None or not (rate.blocks or round(rate.after, 2) < round(rate.before, 2)):
        return None
    return "the pass rate fell from {} to {}".format(*percents(rate.before, rate.after))


def _reservations(comparison: Comparison) -> Iterator[str]:
    if _checks_less(comparison):
        yield "it now checks less"
    if on_base := comparison.count("fails_on_base"):
        yield f"{counted(on_base, 'turn', 'fails', 'fail')} on the base too"
    if fall := _visible_fall(comparison):
        yield fall


def _regression(comparison: Comparison) -> str:
    kinds = Counter(change.kind for change in comparison.changes if blocks(change))
    newly = kinds.pop("newly_failing", 0)
    parts = [counted(newly, "turn", "newly fails", "newly fail")] if newly else []
    parts += (counted(count, f"{kind} turn", "fails", "fail") for kind, count in kinds.items())
    if not parts and comparison.pass_rate is not None and comparison.pass_rate.blocks:
        parts += filter(None, [_visible_fall(comparison)])
    parts += (f"{COSTS[cost.measure]} is over budget" for cost in comparison.costs if cost.blocks)
    return " and ".join(parts) or "a regression"


def _doubt(compared: ComparedRuns) -> str:
    comparison = compared.comparison
    if compared.head.partial:
        return f"the run {_stopped(compared.head)}"
    parts = []
    if suspects := comparison.count("suspect"):
        parts.append(counted(suspects, "turn", "may be broken"))
    if errored := comparison.count("errored"):
        parts.append(counted(errored, "turn", "could not be graded"))
    if not parts and (comparison.not_run or compared.head.run.filtered):
        parts.append("only part of the suite ran")
    rate = comparison.pass_rate
    if not parts and (comparison.count("fails_on_base") or (rate and rate.on_base_too)):
        parts.append("the base fails too, so too little was tested")
    return " and ".join(parts)
