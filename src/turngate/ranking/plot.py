"""Lays out the plot of quality against cost. Places are percentages, so it fits any width."""

from collections.abc import Callable, Collection, Sequence
from math import ceil, floor, log10
from operator import attrgetter

from msgspec import Struct

from turngate.ranking.standings import RankedRun, Ranking
from turngate.report.sentences import code_spans, dollars_text, duration_text

# Past this ratio between the dearest run and the cheapest, the cheap ones would crowd at 0.
_LOGARITHMIC_FROM = 30
# Dots nearer than this share of the width would cover each other on a phone.
_CROWDED = 7.0
_DOT_PIXELS = 28
_INSTANT_MS = 5


class Measure(Struct, frozen=True):
    heading: str
    of: Callable[[RankedRun], float | None]
    text: Callable[[float], str]

    def amounts(self, runs: Sequence[RankedRun]) -> dict[str, float]:
        """Returns the figure of each run that has it, by the run's name."""
        return {run.name: amount for run in runs if (amount := self.of(run)) is not None}


COST = Measure("Cost", attrgetter("cost"), dollars_text)
TOKENS = Measure("Tokens", attrgetter("tokens"), "{:,.0f}".format)
LATENCY = Measure("Latency", attrgetter("latency_ms"), duration_text)


class Dot(Struct, frozen=True):
    # The run's place in the table, from 1.
    number: int
    name: str
    description: str
    x: float
    y: float
    # The ends of its interval.
    top: float
    bottom: float
    # Pixels by which its number stands aside, where it would cover another.
    shift: int
    is_beaten: bool


class Plot(Struct, frozen=True):
    x_title: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    dots: Sequence[Dot]
    notes: Sequence[str]


def percent(share: float) -> str:
    return f"{share:.1%}"


def plot(ranking: Ranking) -> Plot:
    runs = ranking.runs
    measure = next((m for m in (COST, TOKENS, LATENCY) if _is_worth_plotting(m, runs)), None)
    places, x_ticks = _horizontal_places(runs, measure)
    lowest = min(9, floor(10 * min(run.interval[0] for run in runs)))
    highest = max(lowest + 1, ceil(10 * max(run.interval[1] for run in runs)))

    def down(share: float) -> float:
        return round(100 * (highest - 10 * share) / (highest - lowest), 2)

    beaten = {name for run in runs for name in run.beats}
    dots: list[Dot] = []
    for number, run in enumerate(runs, 1):
        if run.name not in places:
            continue
        x, y = places[run.name], down(run.pass_rate)
        taken = {d.shift for d in dots if abs(d.x - x) < _CROWDED and abs(d.y - y) < _CROWDED}
        shifts = (step * _DOT_PIXELS * (1 if x < 50 else -1) for step in range(len(runs)))
        shift = next(shift for shift in shifts if shift not in taken)
        low, high = map(down, run.interval)
        description = f"{run.name}: {percent(run.pass_rate)}"
        dots.append(Dot(number, run.name, description, x, y, high, low, shift, run.name in beaten))
    notes = []
    if measure is not COST:
        unpriced = code_spans(run.name for run in runs if run.cost is None)
        notes.append(f"The cost of {unpriced} is not known.")
    is_logarithmic = measure is not None and _is_logarithmic(measure.amounts(runs).values())
    if is_logarithmic:
        notes.append("The horizontal axis is logarithmic: equal distances are equal ratios.")
    if missing := [run.name for run in runs if run.name not in places]:
        notes.append(f"Not plotted, for want of a figure: {code_spans(missing)}.")
    x_title = f"{measure.heading} for one conversation" if measure else "The runs, in order"
    return Plot(
        x_title=f"{x_title} (logarithmic)" if is_logarithmic else x_title,
        x_ticks=x_ticks,
        y_ticks=[(down(tenth / 10), f"{tenth * 10}%") for tenth in range(lowest, highest + 1)],
        dots=dots,
        notes=notes,
    )


def _is_logarithmic(amounts: Collection[float]) -> bool:
    return 0 < _LOGARITHMIC_FROM * min(amounts) < max(amounts)


def _is_worth_plotting(measure: Measure, runs: Sequence[RankedRun]) -> bool:
    """Rules out a measure that only one run has, and the near-zero latency of replays."""
    known = measure.amounts(runs).values()
    return len(known) > 1 and max(known) > (_INSTANT_MS if measure is LATENCY else 0)


def _horizontal_places(
    runs: Sequence[RankedRun], measure: Measure | None
) -> tuple[dict[str, float], list[tuple[float, str]]]:
    """Returns the horizontal place of each run that has the figure, and the ticks."""
    if measure is None:
        return {run.name: round(100 * n / (len(runs) + 1), 2) for n, run in enumerate(runs, 1)}, []
    amounts = measure.amounts(runs)
    place, ticks = _cost_axis(list(amounts.values()))
    places = {name: round(place(amount), 2) for name, amount in amounts.items()}
    return places, [(round(place(tick), 2), measure.text(tick)) for tick in ticks]


def _cost_axis(amounts: Sequence[float]) -> tuple[Callable[[float], float], list[float]]:
    """Returns a function that places an amount on the axis, and the amounts that get a tick."""
    least, most = min(amounts), max(amounts)
    if _is_logarithmic(amounts):
        low, high = floor(log10(least)), ceil(log10(most))
        powers = range(low, high + 1, ceil((high - low) / 4))
        return lambda amount: 100 * (log10(amount) - low) / (high - low), [10.0**p for p in powers]
    unit = 10.0 ** floor(log10(most / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 4 * unit * factor >= most)
    steps = ceil(round(most / step, 9))
    return lambda amount: 100 * amount / (steps * step), [step * n for n in range(steps + 1)]
