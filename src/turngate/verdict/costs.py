"""Reports changes in a conversation's tokens, dollars and time, and checks their budgets."""

from collections.abc import Collection, Sequence
from math import fsum, inf, sqrt
from typing import Literal

from msgspec import Struct, field

from turngate.compare.comparison import CostChange
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.suite.execution import ComparisonSettings
from turngate.verdict.rules import Rules

Measure = Literal["tokens", "dollars", "latency_ms"]

# Both are in standard errors. A budget needs less evidence, since the team asked for it.
_SHOWN_BEYOND = 3.0
_BLOCKS_BEYOND = 2.0
# Two runs differ in their machines and their hour too, which no number of trials averages out.
# So does what a provider has in its cache.
_LEAST_SHARE: dict[Measure, float] = {"tokens": 0.05, "dollars": 0.1, "latency_ms": 0.25}
_LEAST_AMOUNT: dict[Measure, float] = {"tokens": 0.0, "dollars": 0.0, "latency_ms": 50.0}
_BUDGETS: dict[Measure, str] = {
    "tokens": "max_token_increase",
    "dollars": "max_cost_increase",
    "latency_ms": "max_latency_increase",
}
_UNMEASURED: dict[Measure, str] = {
    "tokens": "both runs must report token usage",
    "dollars": "both runs must know the models' prices",
    "latency_ms": "no conversation was timed in both runs",
}
_NO_SAME_INPUT = "no turn that was run afresh has the same input in both runs"
_NONE_ANSWERED = "no conversation was answered to its end in both runs"
_NO_LONGER_MEASURED = (
    "The base has the figures that a budget needs, and this run has none, so it cannot pass. "
    "Report them again, or remove the budget."
)
_COUNTED_OTHERWISE = (
    "The budget was not enforced: the release that stored the baseline counted fewer of an agent's "
    "tokens. It applies again once the base branch has run."
)


class _CostSamples(Struct):
    """Each conversation's mean cost on both sides."""

    measure: Measure
    budget: float | None
    before: list[float] = field(default_factory=list)
    after: list[float] = field(default_factory=list)
    # The variance of each difference, where repeated trials show it.
    variances: list[float] = field(default_factory=list)
    # The head used its model in a conversation, but lacks the figure that the base has for it.
    is_lost: bool = False

    def add(self, base: Sequence[float], head: Sequence[float]) -> None:
        if len(base) == len(head) == 1:
            self.before += base
            self.after += head
        elif base and head:
            self.before.append(fsum(base) / len(base))
            self.after.append(fsum(head) / len(head))
            spread = (_squares(base) + _squares(head)) / (len(base) + len(head) - 2)
            self.variances.append(spread * (1 / len(base) + 1 / len(head)))

    def change(self) -> CostChange | None:
        if not self.before:
            return None
        size, budget = len(self.before), self.budget
        before, after = fsum(self.before) / size, fsum(self.after) / size
        moved = abs(after - before)
        if not before or moved <= _LEAST_AMOUNT[self.measure]:
            return None
        within, between = self._error_within(), self._error_between()
        error = within or 0.0
        if self.measure == "latency_ms":
            # One request that had to be retried must not count as a slower agent.
            error = max(error, between or 0.0)
        blocks = (
            budget is not None
            and round(after / before - 1, 9) > budget
            and moved > _BLOCKS_BEYOND * error
        )
        noise = _SHOWN_BEYOND * (error if within is not None else between or 0.0)
        if within is None and between is None and self.measure == "latency_ms":
            noise = inf
        if not blocks and moved <= max(noise, _LEAST_SHARE[self.measure] * before):
            return None
        return CostChange(
            measure=self.measure, before=before, after=after, budget=budget, blocks=blocks
        )

    def _error_within(self) -> float | None:
        if not self.variances:
            return None
        return sqrt(fsum(self.variances) / len(self.variances) / len(self.before))

    def _error_between(self) -> float | None:
        """Estimates the noise from the spread between conversations, for one trial a side."""
        size = len(self.before)
        changes = [after - before for before, after in zip(self.before, self.after, strict=True)]
        return sqrt(_squares(changes) / (size - 1) / size) if size > 1 else None


def compare_costs(
    settings: ComparisonSettings, pairs: Sequence[CasePair], rules: Rules
) -> tuple[tuple[CostChange, ...], list[str], list[str]]:
    """The changes in cost, notes on budgets that were not checked, and reasons not to pass.

    Only live trials that were answered throughout count, and turns that both sides were asked.
    """
    measures = (
        _CostSamples("tokens", settings.max_token_increase),
        _CostSamples("dollars", settings.max_cost_increase),
        _CostSamples("latency_ms", settings.max_latency_increase),
    )
    # An unchanged conversation asks the model just what the base did, so it has nothing to check.
    changed = [pair for pair in pairs if not pair.head.trials[0].unchanged]
    if pairs and not changed:
        return (), [], []
    # Why no conversation could be compared at all, until one is.
    obstacle: str | None = _NO_SAME_INPUT
    for pair in changed:
        if pair.base is not None and (shared := pair.turns_with_same_input):
            base, head = _spent(pair.base, shared.values()), _spent(pair.head, shared)
            if obstacle is not None:
                obstacle = None if base["latency_ms"] and head["latency_ms"] else _NONE_ANSWERED
            # Beside unchanged conversations, one without tokens may no longer need a model.
            used_a_model = bool(
                head["tokens"] or (head["latency_ms"] and len(changed) == len(pairs))
            )
            for samples in measures:
                before, after = base[samples.measure], head[samples.measure]
                samples.add(before, after)
                samples.is_lost |= used_a_model and bool(before) and not after
    unmeasured = [m for m in measures if m.budget is not None and not any(m.before)]
    changes = tuple(filter(None, (samples.change() for samples in measures)))
    notes = [
        f"`{_BUDGETS[each.measure]}` was not checked: {obstacle or _UNMEASURED[each.measure]}."
        for each in unmeasured
    ]
    doubtful = [change for change in changes if change.blocks and change.measure != "latency_ms"]
    if rules.base_saw_less and doubtful:
        waived = {"blocks": False}
        changes = tuple(c.model_copy(update=waived) if c in doubtful else c for c in changes)
        notes.append(_COUNTED_OTHERWISE)
    return changes, notes, [_NO_LONGER_MEASURED] if any(m.is_lost for m in unmeasured) else []


def _spent(side: CaseTrials, indexes: Collection[int]) -> dict[Measure, list[float]]:
    tokens, dollars, latency = [], [], []
    for trial in side.sample:
        if trial.fault is not None:
            continue
        used, paid, taken = 0.0, 0.0, 0.0
        for index in indexes:
            turn = trial.turns[index]
            taken += turn.execution_time_ms
            if (usage := turn.token_usage) is not None and (count := usage.tokens):
                used += count
                paid += inf if usage.cost is None else usage.cost
        latency.append(taken)
        # A trial that reports no usage is left out, and not counted as free.
        if used:
            tokens.append(used)
        if 0 < paid < inf:
            dollars.append(paid)
    return {"tokens": tokens, "dollars": dollars, "latency_ms": latency}


def _squares(values: Sequence[float]) -> float:
    mean = fsum(values) / len(values)
    return fsum((value - mean) ** 2 for value in values)
