"""Says how the pass rate and the costs moved, and what a run spent."""

from collections.abc import Callable, Iterator

from turngate.compare.comparison import Comparison, CostChange, PassRateChange
from turngate.report.sentences import dollars_text, duration_text
from turngate.results.record import RunResult, Trial
from turngate.results.usage import TokenUsage, total_cost, total_usage
from turngate.text import counted

COSTS = {"tokens": "token use", "latency_ms": "latency", "dollars": "cost"}
_AMOUNTS: dict[str, Callable[[float], str]] = {
    "tokens": "{:,.0f}".format,
    "latency_ms": duration_text,
    "dollars": dollars_text,
}


def trend_sentences(comparison: Comparison) -> Iterator[str]:
    rate = comparison.pass_rate
    if rate is not None and _needs_explaining(rate, comparison):
        yield _pass_rate_sentence(rate)
    # A baseline that was not run just now was timed on another machine, or on another day.
    same_machine = comparison.baseline is not None and comparison.baseline.source == "rerun"
    for cost in comparison.costs:
        if cost.measure != "latency_ms" or cost.budget is not None or same_machine:
            yield _cost_sentence(cost)


def _needs_explaining(rate: PassRateChange, comparison: Comparison) -> bool:
    # Beside a broken turn, "chance could explain that" would read as doubt about the turn.
    named = ("newly_failing", "suspect", "fails_on_base")
    is_explained = any(change.blocks or change.kind in named for change in comparison.changes)
    return rate.blocks or (not is_explained and round(rate.after, 2) < round(rate.before, 2))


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
    if rate.high >= 0:
        return f"{text}: chance alone could explain that."
    return f"{text}: it may be real, but is not sure enough to block."


def _cost_sentence(cost: CostChange) -> str:
    before, after = map(_AMOUNTS[cost.measure], (cost.before, cost.after))
    text = f"{COSTS[cost.measure].capitalize()} per conversation {before} → {after}"
    if cost.before:
        text += f" ({cost.after / cost.before - 1:+.0%})".replace("-", "−")
    if cost.budget is not None and cost.blocks:
        return f"{text}: over the budget of {cost.budget:+.0%}."
    return f"{text}."


def spending(results: RunResult) -> Iterator[str]:
    """Says what the agent, judge and simulator spent, confirming and control trials included."""
    paid = [trial for trial in (*results.trials, *results.controls) if not trial.unchanged]
    turns = [turn for trial in paid for turn in trial.turns]
    evidence = [*(item for turn in turns for item in turn.evidence), *results.baseline_evidence]
    spenders = {
        "agent": [*(t.token_usage for t in turns if not t.reused), *map(_live_rest, paid)],
        # Trials that ask a judge the same question share its one answer.
        "judge": list({item.key: item.token_usage for item in evidence}.values()),
        "simulator": [turn.simulator_usage for turn in turns if not turn.reused],
        "search": [search.token_usage for search in results.run.searches],
    }
    for name, usages in spenders.items():
        if spent := [usage for usage in usages if usage is not None and usage.tokens]:
            yield f"{name} {spent_text(spent)}"


def _live_rest(trial: Trial) -> TokenUsage | None:
    """Returns what was paid for in a turn that went live after reusing some responses."""
    if not (saved := trial.replay and trial.replay.saved):
        return None
    reused = (turn for turn in trial.turns if turn.reused)
    whole = total_usage(usage for t in reused for usage in (t.token_usage, t.simulator_usage))
    if whole is None or whole.tokens <= saved.tokens:
        return None
    cost = None if whole.cost is None or saved.cost is None else max(0, whole.cost - saved.cost)
    return TokenUsage(total_tokens=whole.tokens - saved.tokens, cost=cost)


def spent_text(usages: list[TokenUsage]) -> str:
    tokens = counted(sum(usage.tokens for usage in usages), "token")
    cost = total_cost(usage.cost for usage in usages)
    return tokens if cost is None else f"{tokens} ({dollars_text(cost)})"
