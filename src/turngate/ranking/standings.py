"""Works out which of several runs is better, and whether its lead is more than chance."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from math import sqrt
from statistics import fmean, variance

from msgspec import Struct

from turngate.compare.rates import WHOLE_TURN, rate_of
from turngate.compare.statistics import Rate, stratified_p_value
from turngate.ranking.cases import SharedCase, cautions, shared_cases
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.results.summary import summarise
from turngate.values import replace

# The significance level: the chance of naming a winner among any number of equal runs.
LEVEL = 0.05
_Z_95 = 1.959964


class RankedRun(Struct, frozen=True):
    """One run's figures. Every conversation weighs the same, however many trials it had."""

    # The stem of its results file, with as much of the path as tells it apart.
    name: str
    # The models that its agent used, the most used first. Empty where they are not known.
    models: tuple[str, ...]
    # The share of trials in which every turn passed. Each conversation weighs the same.
    pass_rate: float
    # The 95% interval of that rate on other conversations like these. More conversations narrow it,
    # and repeats do so much less.
    interval: tuple[float, float]
    # For each k, how often k trials of a conversation all pass.
    pass_power_k: dict[str, float]
    # The agent's own tokens for one conversation, or null if they are not known.
    tokens: float | None
    # The same in dollars.
    cost: float | None
    # The agent's time for one conversation.
    latency_ms: float | None
    # How many trials were graded.
    trials: int
    # How many trials could not be graded.
    errored: int
    # The names of the runs that it beats by more than chance.
    beats: tuple[str, ...] = ()


class Lead(Struct, frozen=True):
    """The paired test of two runs."""

    # The run with the higher pass rate.
    ahead: str
    # The other run.
    behind: str
    # The difference between their pass rates.
    difference: float
    # In how many conversations `ahead` passes more often.
    better_in: int
    # In how many it passes less often.
    worse_in: int
    # From a two-sided exact test that pairs each conversation with itself, with Holm's correction
    # over all pairs.
    p_value: float

    @property
    def is_real(self) -> bool:
        return self.p_value <= LEVEL


class DifferingTurn(Struct, frozen=True):
    case: str
    turn_index: int
    # By the name of the run.
    trials: Mapping[str, Sequence[GradedTurn]]
    rates: Mapping[str, Rate]
    gap: float
    # The run that passes it least often, and one of its failures.
    worst: str
    failure: GradedTurn


class Ranking(Struct, frozen=True):
    # The run that beats every other.
    best: str | None
    conversations: int
    # The highest pass rate first.
    runs: tuple[RankedRun, ...]
    pairs: tuple[Lead, ...]
    # The widest gap first.
    turns: tuple[DifferingTurn, ...]
    # Sentences of ours for the reader. Values stand in backticks.
    warnings: tuple[str, ...]


def rank_runs(runs: Mapping[str, RunResult]) -> Ranking:
    """Compares two or more runs on the conversations that all of them graded."""
    cases, left_out = shared_cases(runs)
    ranked = sorted((_figures(name, cases) for name in runs), key=lambda run: -run.pass_rate)
    pairs = _holm_corrected([_lead(*two, cases) for two in combinations(ranked, 2)])
    beaten = {
        name: tuple(pair.behind for pair in pairs if pair.ahead == name and pair.is_real)
        for name in runs
    }
    leader = ranked[0].name
    return Ranking(
        best=leader if len(beaten[leader]) == len(runs) - 1 else None,
        conversations=len(cases),
        runs=tuple(replace(run, beats=beaten[run.name]) for run in ranked),
        pairs=tuple(pairs),
        turns=_differing_turns([run.name for run in ranked], cases),
        warnings=(*left_out, *cautions(runs, cases)),
    )


def _figures(name: str, cases: Sequence[SharedCase]) -> RankedRun:
    sides = [case.sides[name] for case in cases]
    shares = [side.rate.passes / side.rate.trials for side in sides]
    trials = sum(side.rate.trials for side in sides)
    outcomes = {str(n): [[t.outcome] for t in side.graded] for n, side in enumerate(sides)}
    # A conversation that a crash cut short would look cheap and quick.
    whole = [[trial for trial in side.graded if trial.fault is None] for side in sides]
    is_priced = all(
        usage.cost is not None
        for each in whole
        for trial in each
        if (usage := trial.token_usage) and usage.tokens
    )
    turns = (turn for side in sides for trial in side.graded for turn in trial.turns)
    models = Counter(model for turn in turns for model in turn.models)
    return RankedRun(
        name=name,
        models=tuple(model for model, _ in models.most_common()),
        pass_rate=round(fmean(shares), 12),
        interval=_interval(shares, trials),
        pass_power_k=summarise([], outcomes).pass_power_k or {"1": fmean(shares)},
        tokens=_mean(whole, _tokens),
        cost=_mean(whole, _cost) if is_priced else None,
        latency_ms=_mean(whole, lambda t: sum(turn.execution_time_ms for turn in t.turns)),
        trials=trials,
        errored=sum(side.errored for side in sides),
    )


def _tokens(trial: Trial) -> float | None:
    usage = trial.token_usage
    return usage.tokens if usage is not None and usage.tokens else None


def _cost(trial: Trial) -> float | None:
    usage = trial.token_usage
    return None if usage is None else usage.cost


def _mean(
    cases: Sequence[Sequence[Trial]], measure: Callable[[Trial], float | None]
) -> float | None:
    known = ([value for value in map(measure, trials) if value is not None] for trials in cases)
    means = [fmean(values) for values in known if values]
    return round(fmean(means), 12) if means else None


def _interval(shares: Sequence[float], trials: int) -> tuple[float, float]:
    """Computes Wilson's interval, allowing for correlated trials of one conversation."""
    rate, size = fmean(shares), float(len(shares))
    if size > 1 and 0 < rate < 1:
        spread = variance(shares) / size
        size = min(trials, max(size, rate * (1 - rate) / spread)) if spread else trials
    pull = _Z_95**2 / size
    margin = _Z_95 * sqrt((rate * (1 - rate) + pull / 4) / size)
    low, high = ((rate + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return round(max(0.0, low), 12), round(min(1.0, high), 12)


def _lead(ahead: RankedRun, behind: RankedRun, cases: Sequence[SharedCase]) -> Lead:
    sides = [(case.sides[ahead.name], case.sides[behind.name]) for case in cases]
    # A run may time out just where it would fail, so its lead must hold with those as failures.
    strata = Counter((one.rate_with_timeouts, other.rate) for one, other in sides)
    difference = round(ahead.pass_rate - behind.pass_rate, 12)
    return Lead(
        ahead=ahead.name,
        behind=behind.name,
        difference=difference,
        better_in=sum(other.rate.is_below(one.rate) for one, other in sides),
        worse_in=sum(one.rate.is_below(other.rate) for one, other in sides),
        # Doubled, since the results chose which of the two is ahead.
        p_value=min(1.0, 2 * stratified_p_value(strata)) if difference else 1.0,
    )


def _holm_corrected(pairs: Sequence[Lead]) -> list[Lead]:
    """Applies Holm's correction, since among many equal runs one always looks ahead."""
    adjusted, floor = {}, 0.0
    for rank, pair in enumerate(sorted(pairs, key=lambda pair: pair.p_value)):
        floor = adjusted[pair] = max(floor, min(1.0, pair.p_value * (len(pairs) - rank)))
    return [replace(pair, p_value=adjusted[pair]) for pair in pairs]


def _differing_turns(
    names: Sequence[str], cases: Sequence[SharedCase]
) -> tuple[DifferingTurn, ...]:
    found = []
    for case in cases:
        if all(side.rate.always for side in case.sides.values()):
            continue
        for index in range(case.length):
            turns = {n: [trial.turns[index] for trial in case.sides[n].graded] for n in names}
            rates = {name: rate_of(WHOLE_TURN, each) for name, each in turns.items()}
            shares = {name: rate.passes / rate.trials for name, rate in rates.items()}
            worst = min(reversed(names), key=shares.__getitem__)
            gap = round(max(shares.values()) - shares[worst], 12)
            # A turn that was never reached only repeats the one that crashed.
            failure = next((t for t in turns[worst] if not t.passed and not t.skipped), None)
            if gap and failure is not None:
                found.append(DifferingTurn(case.name, index, turns, rates, gap, worst, failure))
    return tuple(sorted(found, key=lambda turn: -turn.gap))
