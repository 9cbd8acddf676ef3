"""`turngate history`: each turn's record over the base branch's runs, in three formats."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from turngate.compare.history import History, TurnRecord
from turngate.compare.tally import Tally
from turngate.report.escaping import inert_json
from turngate.report.options import RenderOptions
from turngate.report.screen import Screen
from turngate.report.sentences import code_span, percents, unmarked
from turngate.report.turns import run_mark
from turngate.report.wording import known_sentence
from turngate.text import counted, shorten_middle

# Of each group, unless all are asked for.
_TERMINAL_ROWS = 20
_LEGEND = "Oldest first: ✓ passed, ~ sometimes, ✗ failed, · not graded. An edit starts a turn anew."
_STYLES = {"✓": "green", "~": "yellow", "✗": "bold red", "·": "dim"}


@dataclass(frozen=True, slots=True)
class _Row:
    turn: TurnRecord
    marks: str
    # Sentences.
    remarks: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Point:
    """A run in the chart. `x` and `y` are percents of the plot, from its top left."""

    x: float
    y: float
    name: str
    title: str


def render_history(history: History, format: str, options: RenderOptions) -> str:
    if format == "json":
        return _json(history)
    return _html(history) if format == "html" else _terminal(history, options)


def _json(history: History) -> str:
    runs = [
        {"commit": run.commit, "created_at": run.created_at.isoformat(), "pass_rate": rate}
        for run, rate in zip(history.runs, history.pass_rates, strict=True)
    ]
    turns = [
        {
            "case": turn.case,
            "turn_index": turn.turn_index,
            "passes": turn.passes,
            "trials": turn.trials,
            "failing_since": turn.failing_since,
            "failing_for": turn.failing_for,
            "flaky": turn.is_flaky,
            "known_failure": turn.known_failure,
            "runs": [run.model_dump() for run in turn.runs],
        }
        for turn in history.turns
    ]
    document = {"suite": history.suite, "branch": history.branch, "runs": runs, "turns": turns}
    return inert_json(json.dumps(document, ensure_ascii=False, indent=2)) + "\n"


def _terminal(history: History, options: RenderOptions) -> str:
    screen = Screen(options.width, options.color)
    # What matters most comes last, next to the totals.
    for title, rows in reversed(_groups(history).items()):
        shown = rows if options.verbose else rows[:_TERMINAL_ROWS]
        screen.gap()
        screen.line(0, (f"{title} ({len(rows):,})", "bold"))
        rates = [f"{row.turn.passes}/{row.turn.trials}" for row in shown]
        for row, rate in zip(shown, rates, strict=True):
            lead = f"{row.marks:>{len(history.runs)}}  {rate:>{max(map(len, rates))}}  "
            marks = [(character, _STYLES.get(character, "")) for character in lead]
            name = shorten_middle(row.turn.case, 200)
            screen.line(2, *marks, (name, "bold"), (f" turn {row.turn.turn_index + 1}", ""))
            screen.series(min(len(lead) + 2, screen.width // 3), row.remarks)
        if len(rows) > len(shown):
            screen.sentence(2, f"… and {len(rows) - len(shown):,} more: `-v` shows all.", "dim")
    screen.gap()
    screen.sentence(0, _headline(history), "bold")
    screen.series(2, _facts(history))
    screen.sentence(2, _LEGEND, "dim")
    return screen.text()


def _html(history: History) -> str:
    from turngate.report.templates import markup_template, page_assets

    rates = history.pass_rates
    # The scale starts at a tenth below the lowest rate, so that a small fall can be seen.
    lowest = min((rate for rate in rates if rate is not None), default=0.0)
    floor = max(int(lowest * 10 - 0.5), 0) / 10
    last = len(rates) - 1
    points = [
        _Point(
            x=round(100 * place / last if last else 50, 2),
            y=round(100 * (1 - rate) / (1 - floor), 2),
            name=_name(run),
            title=f"{unmarked(_when(run))}: {percents(rate)[0]} of turns pass",
        )
        for place, (run, rate) in enumerate(zip(history.runs, rates, strict=True))
        if rate is not None
    ]
    return markup_template("html/history.html.j2").render(
        headline=(headline := _headline(history)),
        title=unmarked(headline),
        facts=list(_facts(history)),
        legend=_LEGEND,
        points=points,
        scale={0: "100%", 50: f"{(1 + floor) / 2:.0%}", 100: f"{floor:.0%}"},
        groups=_groups(history),
        runs=[unmarked(_when(run)) for run in history.runs],
        **page_assets(["page.css", "history.css"]),
    )


def _groups(history: History) -> dict[str, list[_Row]]:
    """The most urgent first. A flaky turn that fails now is in two."""
    failing = [turn for turn in history.turns if turn.failing_for]
    rest = [turn for turn in history.turns if not turn.failing_for and not turn.is_flaky]
    groups: dict[str, Sequence[TurnRecord]] = {
        "Failing": sorted(failing, key=lambda turn: turn.failing_for),
        "Flakiest": history.flakiest,
        "Fixed": [turn for turn in rest if turn.passes < turn.trials],
        "Never graded": [turn for turn in rest if not turn.trials],
        "Always passed": [turn for turn in rest if 0 < turn.passes == turn.trials],
    }
    return {
        title: [_Row(t, "".join(map(run_mark, t.runs)), tuple(_remarks(t, history))) for t in turns]
        for title, turns in groups.items()
        if turns
    }


def _remarks(turn: TurnRecord, history: History) -> Iterator[str]:
    if turn.failing_for:
        since = _when(history.runs[-turn.failing_for])
        # It may have broken before its record starts.
        yield f"failing since {since}" + ("" if turn.passes else ", where its record starts")
    if turn.known_failure:
        yield known_sentence(turn.known_failure)


def _name(run: Tally) -> str:
    return run.commit[:7] if run.commit else f"{run.created_at:%Y-%m-%d %H:%M}"


def _when(run: Tally) -> str:
    return f"{code_span(_name(run))} ({run.created_at:%Y-%m-%d})" if run.commit else _name(run)


def _headline(history: History) -> str:
    failing = sum(turn.failing_for > 0 for turn in history.turns)
    flaky = len(history.flakiest)
    text = f"{counted(failing, 'turn', 'fails', 'fail') if failing else 'No turn fails'}"
    text += f" and {flaky:,} {'is' if flaky == 1 else 'are'} flaky" if flaky else ""
    on_branch = f" on {code_span(history.branch, 60)}" if history.branch else ""
    return f"{text} in {code_span(history.suite, 60)}{on_branch}"


def _facts(history: History) -> Iterator[str]:
    first, last = history.runs[0], history.runs[-1]
    span = _when(last) if first is last else f"{_when(first)} to {_when(last)}"
    yield f"{counted(len(history.runs), 'run')}: {span}"
    yield counted(len(history.turns), "turn")
    if (now := history.pass_rates[-1]) is not None:
        yield f"{percents(now)[0]} pass in the last run"
