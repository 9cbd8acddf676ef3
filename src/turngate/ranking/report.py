"""Renders a ranking in each format.

On the HTML page, the run that did worst on a turn shows a failing trial and the others a passing
one, and a message is cut at 20,000 characters. The plot's horizontal axis is logarithmic when one
run costs over 30 times as much as another.
"""

import json
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from turngate.ranking.plot import COST, LATENCY, TOKENS, percent, plot
from turngate.ranking.standings import LEVEL, DifferingTurn, Lead, RankedRun, Ranking
from turngate.report.escaping import inert_json, one_line
from turngate.report.markdown_text import finish
from turngate.report.options import RenderOptions
from turngate.report.replies import ReplyView, telling_trial
from turngate.report.screen import VALUE, Screen
from turngate.report.sentences import code_span, code_spans, shorten_sentence, unmarked
from turngate.report.templates import markdown_template, markup_template, page_assets
from turngate.report.wording import failure_sentences
from turngate.text import counted, first_few, shorten_middle

# How many of the differing turns are shown, unless all are asked for.
_TURNS_SHOWN = {"terminal": 5, "markdown": 20, "html": 200}
_UNKNOWN = "–"
_MODELS_NAMED = 3
# Two runs of the same agent differ in cost by less than this ratio.
_WORTH_SAVING = 1.1


class _Turn(Struct, frozen=True):
    case: str
    number: int
    # For each run, in the table's order: passes out of trials, and whether it is the lowest.
    rates: Sequence[tuple[str, bool]]
    cause: str


class _View(Struct, frozen=True):
    headline: str
    facts: str
    warnings: Sequence[str]
    names: Sequence[str]
    headings: Sequence[str]
    # For each run, its figures.
    rows: Sequence[Sequence[str]]
    findings: Sequence[str]
    turns_title: str
    turns: Sequence[_Turn]
    omitted: int


def render_ranking(ranking: Ranking, format: str, options: RenderOptions) -> str:
    if format == "json":
        return _json(ranking)
    view = _view(ranking, None if options.verbose else _TURNS_SHOWN[format])
    if format == "markdown":
        return finish(markdown_template("ranking.md.j2").render(view=view))
    if format == "html":
        return markup_template("html/ranking.html.j2").render(
            view=view,
            title=unmarked(view.headline),
            plot=plot(ranking),
            models={run.name: _models(run) for run in ranking.runs},
            replies=[_replies(turn) for turn in ranking.turns[: len(view.turns)]],
            **page_assets(["page.css", "reply.css", "ranking.css"]),
        )
    return _terminal(view, Screen(options.width, options.color))


def _json(ranking: Ranking) -> str:
    document = {
        "best": ranking.best,
        "conversations": ranking.conversations,
        "runs": list(map(asdict, ranking.runs)),
        "pairs": list(map(asdict, ranking.pairs)),
        "turns": [
            {
                "case": turn.case,
                "turn_index": turn.turn_index,
                "rates": {name: rate._asdict() for name, rate in turn.rates.items()},
            }
            for turn in ranking.turns
        ],
        "warnings": ranking.warnings,
    }
    return inert_json(json.dumps(document, ensure_ascii=False, indent=2)) + "\n"


def _view(ranking: Ranking, most_turns: int | None) -> _View:
    runs = ranking.runs
    k = min(max(map(int, run.pass_power_k)) for run in runs)
    columns = (
        {"Model": [_models(run) or _UNKNOWN for run in runs]} if any(map(_models, runs)) else {}
    )
    columns |= {
        "Pass rate": [percent(run.pass_rate) for run in runs],
        "95% interval": ["–".join(map(percent, run.interval)).replace("%", "", 1) for run in runs],
    }
    meanings = "Pass rate is the share of trials in which every turn of the conversation passed."
    if k > 1:
        meanings += f" pass^{k} is how often {k} trials of a conversation all pass."
        columns[f"pass^{k}"] = [percent(run.pass_power_k[str(k)]) for run in runs]
    for measure in (TOKENS, COST, LATENCY):
        columns[measure.heading] = [_figure(measure.of(run), measure.text) for run in runs]
    shown = ranking.turns[:most_turns]
    return _View(
        headline=_headline(ranking),
        facts=f"{len(runs)} runs of {counted(ranking.conversations, 'conversation')}. "
        f"{meanings} Tokens, cost and latency are the agent's, for one conversation.",
        warnings=ranking.warnings,
        names=[run.name for run in runs],
        headings=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        findings=[*map(_lead_sentence, _pairs_to_show(ranking)), *_ratios(runs), *_advice(ranking)],
        turns_title=f"The runs differ on {counted(len(ranking.turns), 'turn')}",
        turns=list(map(_turn, shown)),
        omitted=len(ranking.turns) - len(shown),
    )


def _models(run: RankedRun) -> str:
    return first_few((shorten_middle(one_line(model), 60) for model in run.models), _MODELS_NAMED)


def _figure(value: float | None, text: Callable[[float], str]) -> str:
    return _UNKNOWN if value is None else text(value)


def _level_with_leader(ranking: Ranking) -> list[RankedRun]:
    return [run for run in ranking.runs if run.name not in ranking.runs[0].beats]


def _headline(ranking: Ranking) -> str:
    leader, second, *_ = ranking.runs
    if ranking.best is not None:
        return f"{code_span(leader.name)} is best, by more than chance"
    level = code_spans(run.name for run in _level_with_leader(ranking)[1:])
    if leader.pass_rate == second.pass_rate:
        return f"No single best: {code_span(leader.name)} is level with {level}"
    return f"No single best: chance explains the lead of {code_span(leader.name)} over {level}"


def _pairs_to_show(ranking: Ranking) -> list[Lead]:
    """Returns every win, followed by the leader's other leads."""
    pairs = (p for p in ranking.pairs if p.is_real or p.ahead == ranking.runs[0].name)
    return sorted(pairs, key=lambda pair: not pair.is_real)


def _lead_sentence(pair: Lead) -> str:
    ahead, behind = code_span(pair.ahead), code_span(pair.behind)
    points = f"{100 * pair.difference:.1f} points"
    if pair.is_real:
        claim = f"{ahead} beats {behind} by {points}"
    elif pair.difference:
        claim = f"{ahead} leads {behind} by {points}, which may be chance"
    else:
        claim = f"{ahead} and {behind} pass equally often"
    chance = "p<0.001" if pair.p_value < 0.001 else f"p={pair.p_value:.2g}"
    better = counted(pair.better_in, "conversation")
    return f"{claim}: better in {better}, worse in {pair.worse_in:,} ({chance})."


def _ratios(runs: Sequence[RankedRun]) -> Iterator[str]:
    """Sets each run's cost against the cheapest's, or its tokens where prices are not known."""
    for measure, claim in ((COST, "costs {} as much"), (TOKENS, "uses {} as many tokens")):
        amounts = {name: amount for name, amount in measure.amounts(runs).items() if amount}
        if len(amounts) < 2:
            continue
        cheapest = min(amounts, key=amounts.__getitem__)
        for name in sorted(amounts, key=amounts.__getitem__, reverse=True):
            if (ratio := amounts[name] / amounts[cheapest]) > _WORTH_SAVING:
                times = f"{ratio:,.{1 if ratio < 10 else 0}f} times"
                yield f"{code_span(name)} {claim.format(times)} as {code_span(cheapest)}."
        return


def _advice(ranking: Ranking) -> Iterator[str]:
    if ranking.best is not None:
        return
    beaten = {name for run in ranking.runs for name in run.beats}
    unbeaten = [run for run in ranking.runs if run.name not in beaten]
    for measure, least in ((COST, "costs least"), (TOKENS, "uses the fewest tokens")):
        amounts = measure.amounts(unbeaten)
        if len(amounts) == len(unbeaten):
            if max(amounts.values()) > _WORTH_SAVING * min(amounts.values()):
                cheapest = code_span(min(amounts, key=amounts.__getitem__))
                yield f"Of the runs that nothing beats, {cheapest} {least}."
            break
    if ranking.turns:
        yield f"A win needs p ≤ {LEVEL}. More `--repeats` or conversations show smaller leads."


def _turn(turn: DifferingTurn) -> _Turn:
    lowest = turn.rates[turn.worst]
    cause = shorten_sentence("; ".join(failure_sentences(turn.failure)), 200)
    return _Turn(
        case=turn.case,
        number=turn.turn_index + 1,
        rates=[(f"{r.passes}/{r.trials}", not lowest.is_below(r)) for r in turn.rates.values()],
        cause=f"In {code_span(turn.worst)}: {cause}",
    )


def _replies(turn: DifferingTurn) -> list[list[ReplyView]]:
    """Picks a failing and a passing reply of each run. The worst show the failing one first."""
    chosen = []
    for name, trials in turn.trials.items():
        failing = [trial for trial in trials if not trial.passed]
        examples = [trial for trial in trials if trial.passed][:1]
        if failing:
            is_worst = not turn.rates[turn.worst].is_below(turn.rates[name])
            examples.insert(0 if is_worst else 1, telling_trial(failing))
        chosen.append(list(map(ReplyView.of, examples)))
    return chosen


def _terminal(view: _View, screen: Screen) -> str:
    from rich.cells import cell_len

    table = [
        ("Run", *view.headings),
        *((one_line(name), *row) for name, row in zip(view.names, view.rows, strict=True)),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= screen.width:
        for number, (name, *figures) in enumerate(table):
            padding = " " * (widths[0] - cell_len(name))
            rest = "".join(f"  {f:>{w}}" for f, w in zip(figures, widths[1:], strict=True))
            styles = (VALUE, "") if number else ("bold", "bold")
            screen.line(0, (name, styles[0]), (padding + rest, styles[1]))
    else:
        for name, row in zip(view.names, view.rows, strict=True):
            screen.line(0, (name, VALUE))
            screen.series(2, map(" ".join, zip(view.headings, row, strict=True)))
    screen.sentence(0, view.facts, "dim")
    screen.gap()
    if view.turns:
        screen.line(0, (f"{view.turns_title}, most of all:", "bold"))
    for turn in view.turns:
        rates = (f"{code_span(n)} {r}" for n, (r, _) in zip(view.names, turn.rates, strict=True))
        screen.series(2, [f"{code_span(turn.case)} turn {turn.number}", *rates])
        screen.sentence(4, turn.cause, "dim")
    if view.omitted:
        screen.sentence(2, f"… and {view.omitted:,} more; `-v` lists them", "dim")
    screen.gap()
    for warning in view.warnings:
        screen.sentence(0, warning, lead=("! ", "yellow"))
    for finding in view.findings:
        screen.sentence(0, finding, lead=("- ", "dim"))
    screen.gap()
    screen.sentence(0, view.headline, "bold")
    return screen.text()
