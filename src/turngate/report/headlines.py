"""What is said of a run or a comparison as a whole: its verdict, figures and warnings."""

from collections import Counter
from collections.abc import Iterator, Sequence

from turngate.compare.comparison import Change, ComparedRuns, Comparison, CostChange, PassRateChange
from turngate.report.sentences import capped, code_span, shorten_sentence
from turngate.results.record import RunResult
from turngate.text import counted

_COUNTED_KINDS = {
    "fixed": "fixed",
    "flaky": "flaky",
    "score_drop": "passing with changes",
    "still_failing": "still failing",
    "suspect": "suspect",
    "errored": "not graded",
    "added": "added",
    "edited": "edited",
    "removed": "removed",
}
_COSTS = {"tokens": "token use", "latency_ms": "latency"}
# With fewer conversations the interval, a normal approximation, claims more than is known.
_ENOUGH_FOR_A_TREND = 20
_AGES = ((86_400, "day"), (3_600, "hour"), (60, "minute"))
_NOTES = 20
_INTERRUPTED = (
    "The run was interrupted: its unfinished conversations were not graded. "
    "`--resume` finishes them."
)


def _passing(results: RunResult) -> str:
    summary = results.summary
    noun = "conversation passes" if summary.total_tests == 1 else "conversations pass"
    return f"{summary.passed:,} of {summary.total_tests:,} {noun}"


def _left_out(results: RunResult, not_run: int) -> Iterator[str]:
    if not_run:
        shard = results.run.shard
        why = "A filter" if shard is None else f"Shard {shard.index} of {shard.count}"
        left_out = counted(not_run, "conversation")
        them = "them" if not_run > 1 else "it"
        yield f"{why} left out {left_out}. This says nothing about {them}."


def results_headline(results: RunResult) -> str:
    summary, suite = results.summary, code_span(results.suite, 80)
    failed = summary.failed - summary.errored
    total = counted(summary.total_tests, "conversation")
    if failed:
        return f"{failed:,} of {total} {'fails' if failed == 1 else 'fail'} in {suite}"
    if summary.errored:
        return f"{summary.errored:,} of {total} could not be graded in {suite}"
    if results.partial:
        return f"the run of {suite} was interrupted"
    if not summary.total_tests:
        return f"no conversation of {suite} was run"
    return f"{_passing(results)} in {suite}"


def results_facts(results: RunResult) -> Iterator[str]:
    summary = results.summary
    if summary.failed:
        yield counted(summary.passed, "conversation", "passes", "pass")
    if 0 < summary.errored < summary.failed:
        yield f"{summary.errored:,} could not be graded"
    trials = [trial for trial in results.trials if not trial.confirming]
    turns = sum(len(trial.turns) for trial in trials)
    passed = sum(turn.passed for trial in trials for turn in trial.turns)
    repeats = max((trial.number for trial in trials), default=0) + 1
    if turns:
        over = f" over {repeats} trials" if repeats > 1 else ""
        yield f"{passed:,} of {counted(turns, 'turn', 'passes', 'pass')}{over}"
    tokens = sum(trial.token_usage.total_tokens for trial in results.trials if trial.token_usage)
    if tokens:
        yield counted(tokens, "token")
    if results.commit:
        yield f"at {code_span(results.commit[:7])}"


def results_warnings(results: RunResult) -> Iterator[str]:
    if results.partial:
        yield _INTERRUPTED
    yield from _left_out(results, len(results.run.not_run))


def note_sentences(notes: Sequence[str], characters: int) -> tuple[str, ...]:
    limit = max(characters, 400)
    return capped([shorten_sentence(note, limit) for note in dict.fromkeys(notes)], _NOTES)


def blocks(change: Change) -> bool:
    if change.kind in ("suspect", "errored"):
        return False
    return change.blocks or change.kind == "newly_failing"


def is_loosened(change: Change) -> bool:
    return change.kind == "removed" or any(edit.loosened for edit in change.edits)


def _regression(comparison: Comparison) -> str:
    kinds = Counter(change.kind for change in comparison.changes if blocks(change))
    newly = kinds.pop("newly_failing", 0)
    parts = [counted(newly, "turn", "newly fails", "newly fail")] if newly else []
    parts += (counted(count, f"{kind} turn", "fails", "fail") for kind, count in kinds.items())
    rate = comparison.pass_rate
    if not parts and rate is not None and rate.blocks:
        parts.append(f"the pass rate fell from {rate.before:.0%} to {rate.after:.0%}")
    parts += (f"{_COSTS[cost.measure]} is over budget" for cost in comparison.costs if cost.blocks)
    return " and ".join(parts) or "a regression"


def _doubt(compared: ComparedRuns) -> str:
    comparison = compared.comparison
    if compared.head.partial:
        return "the run was interrupted"
    parts = []
    if suspects := comparison.count("suspect"):
        parts.append(counted(suspects, "turn", "may be broken"))
    if errored := comparison.count("errored"):
        parts.append(counted(errored, "turn", "could not be graded"))
    if not parts and (comparison.not_run or compared.head.run.filtered):
        parts.append("only part of the suite ran")
    return " and ".join(parts)


def comparison_headline(compared: ComparedRuns) -> str:
    comparison = compared.comparison
    suite = code_span(comparison.suite, 60)
    if comparison.verdict == "regressed":
        return f"{_regression(comparison)} in {suite}"
    if comparison.verdict == "inconclusive":
        return ": ".join(filter(None, (f"could not tell for {suite}", _doubt(compared))))
    if comparison.verdict == "no_baseline":
        failed = comparison.head_summary.failed - comparison.head_summary.errored
        failing = f"; {counted(failed, 'conversation', 'fails', 'fail')}" if failed else ""
        return f"no baseline for {suite}, so nothing was compared{failing}"
    scope = f"the part of {suite} that ran" if comparison.not_run else suite
    loosened = any(edit.loosened for edit in comparison.edits) or any(
        map(is_loosened, comparison.changes)
    )
    return f"no regressions in {scope}" + (", but it now checks less" if loosened else "")


def _against(compared: ComparedRuns) -> str:
    info = compared.comparison.baseline
    text = "Against the baseline"
    if info is None:
        return text
    if info.branch:
        text = f"Against {code_span(info.branch, 60)}"
    if info.commit:
        text += f" at {code_span(info.commit[:7])}"
    asides = []
    if info.source == "rerun":
        asides.append("run just now")
    elif info.created_at is not None:
        age = compared.head.created_at.timestamp() - info.created_at.timestamp()
        ages = (counted(int(age // size), unit, "old") for size, unit in _AGES if age >= size)
        asides.append(next(ages, ""))
    if info.commits_behind:
        asides.append(counted(info.commits_behind, "commit", "behind"))
    aside = ", ".join(filter(None, asides))
    return f"{text} ({aside})" if aside else text


def comparison_facts(compared: ComparedRuns) -> Iterator[str]:
    comparison = compared.comparison
    passing = _passing(compared.head)
    if compared.base is None and comparison.base_summary is None:
        yield passing
        return
    yield _against(compared)
    base, head = comparison.base_summary, comparison.head_summary
    if base is None:
        yield passing
    elif base.total_tests == head.total_tests:
        yield f"{passing} (was {base.passed:,})"
    else:
        yield f"{passing} (was {base.passed:,} of {base.total_tests:,})"
    kinds: Counter[str] = Counter(c.kind for c in comparison.changes if not blocks(c))
    if comparison.verdict == "inconclusive" and not compared.head.partial:
        # The headline has these.
        del kinds["suspect"], kinds["errored"]
    # The first count names its unit, since the figure before it counts conversations.
    present = [(kinds[kind], label) for kind, label in _COUNTED_KINDS.items() if kinds[kind]]
    for position, (count, label) in enumerate(present):
        yield f"{count:,} {label}" if position else counted(count, "turn", label)


def comparison_warnings(compared: ComparedRuns, *, becomes_baseline: bool) -> Iterator[str]:
    comparison = compared.comparison
    if comparison.verdict == "no_baseline" and not becomes_baseline:
        yield (
            "Without a baseline, a turn that this change broke looks like one that always failed. "
            "To get one, run this workflow on the base branch (on `push`, with `contents: write`), "
            "then run this check again. Elsewhere, pass earlier results with `--baseline FILE`."
        )
    if comparison.verdict == "inconclusive":
        yield "This is not a pass: a regression could hide in what was not established."
    # Against a baseline, the comparison's own notes tell of an interruption.
    if compared.head.partial and comparison.verdict == "no_baseline":
        yield _INTERRUPTED
    yield from _left_out(compared.head, comparison.not_run)
    if comparison.baseline is not None and comparison.baseline.commits_behind:
        behind = counted(comparison.baseline.commits_behind, "commit")
        yield (
            f"The nearest baseline is {behind} behind the base, "
            "so a change shown here may come from the base branch."
        )


def _pass_rate_sentence(rate: PassRateChange) -> str:
    def points(share: float) -> str:
        return f"{share * 100:+.1f}".replace("-", "−")

    text = (
        f"Overall pass rate {rate.before:.1%} → {rate.after:.1%} "
        f"({points(rate.after - rate.before)} points, "
        f"95% interval {points(rate.low)} to {points(rate.high)})"
    )
    if rate.blocks:
        return f"{text}: a larger fall than chance explains."
    if rate.low <= 0 <= rate.high:
        return f"{text}: chance alone could explain that."
    return (
        f"{text}: it may be real, but is not sure enough to block." if rate.high < 0 else f"{text}."
    )


def _duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


def _cost_sentence(cost: CostChange) -> str:
    before, after = (
        _duration(amount) if cost.measure == "latency_ms" else f"{amount:,.0f}"
        for amount in (cost.before, cost.after)
    )
    text = f"{_COSTS[cost.measure].capitalize()} per conversation {before} → {after}"
    if cost.before:
        text += f" ({cost.after / cost.before - 1:+.0%})".replace("-", "−")
    if cost.budget is not None and cost.blocks:
        return f"{text}: over the budget of {cost.budget:+.0%}."
    return f"{text}."


def _is_news(rate: PassRateChange, comparison: Comparison) -> bool:
    if rate.blocks:
        return True
    # Beside a broken turn, "chance could explain that" would read as doubt about the turn.
    if any(blocks(change) or change.kind == "suspect" for change in comparison.changes):
        return False
    return rate.before != rate.after and comparison.head_summary.total_tests >= _ENOUGH_FOR_A_TREND


def trend_sentences(comparison: Comparison) -> Iterator[str]:
    rate = comparison.pass_rate
    if rate is not None and _is_news(rate, comparison):
        yield _pass_rate_sentence(rate)
    yield from map(_cost_sentence, comparison.costs)
