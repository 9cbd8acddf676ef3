"""The page of `turngate history`: a chart of the runs, and each turn's record with its replies."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from msgspec import Struct

from turngate.compare.statistics import Rate
from turngate.compare.tally import turn_keys
from turngate.report import history as words
from turngate.report.replies import ReplyView, telling_trial
from turngate.report.sentences import unmarked
from turngate.report.templates import markup_template, page_assets
from turngate.results.record import RunResult
from turngate.verdict.history import History, RunRecord, TurnRecord


class _Run(Struct, frozen=True):
    record: RunRecord
    name: str
    summary: str
    # Percents of the chart, from its top left. `y` is None if no turn was graded.
    x: float
    y: float | None
    # Where the point would be, had its ungraded turns passed.
    y_at_best: float


class _Cell(Struct, frozen=True):
    place: int
    mark: str
    rate: Rate
    # The number of the reply that says why the turn did not pass, if that is still stored.
    reply: int | None


class _Row(Struct, frozen=True):
    turn: TurnRecord
    remarks: Sequence[str]
    marks: str
    # Empty for a turn that never failed and is far down its list. It has `marks` instead.
    cells: Sequence[_Cell]


# A cell for each run of thousands of steady turns would make the page slow, and say nothing.
_MOST_STEADY_ROWS = 200


def render_history_page(history: History, earlier: Iterable[tuple[int, RunResult]]) -> str:
    """`earlier` has the whole results of earlier runs, each with its place in the history."""
    replies = _Replies(history)
    for place, run in chain(earlier, [(len(history.runs) - 1, history.newest)]):
        replies.add(place, run)
    rates = [run.pass_rate for run in history.runs if run.pass_rate is not None]
    # The scale starts at a tenth below the lowest rate, so that a small fall can be seen.
    floor = max(int(min(rates, default=0.0) * 10 - 0.5), 0) / 10
    groups = {
        title: [_row(turn, number, history, replies) for number, turn in enumerate(turns)]
        for title, turns in words.groups(history).items()
    }
    return markup_template("html/history.html.j2").render(
        headline=(headline := words.headline(history)),
        title=unmarked(headline),
        facts=list(words.facts(history)),
        notes=history.notes,
        legend=words.LEGEND,
        runs=[_run(place, history.runs, floor) for place in range(len(history.runs))],
        scale={0: "100%", 50: f"{(1 + floor) / 2:.0%}", 100: f"{floor:.0%}"},
        groups=groups,
        replies=list(replies.numbers),
        **page_assets(["page.css", "reply.css", "history.css"], ["history.js"]),
    )


class _Replies:
    """Numbers the distinct replies that did not pass. A broken turn often repeats itself."""

    def __init__(self, history: History) -> None:
        self._turns = [turn for turn in history.turns if not all(r.always for r in turn.runs)]
        self.numbers: dict[ReplyView, int] = {}
        self.by_cell: dict[tuple[str, int, int], int] = {}

    def add(self, place: int, run: RunResult) -> None:
        keys = cache(lambda case: turn_keys(run.case_by_name[case]))
        for turn in self._turns:
            if place < turn.start or turn.runs[place - turn.start].always:
                continue
            # Counts that another release stored may not match the results as they are read today.
            trials = run.trials_by_case.get(turn.case, ())
            if not trials or turn.key not in keys(turn.case):
                continue
            reply = ReplyView.of(telling_trial(trial.turns[turn.turn_index] for trial in trials))
            number = self.numbers.setdefault(reply, len(self.numbers))
            self.by_cell[turn.case, turn.turn_index, place] = number


def _row(turn: TurnRecord, number: int, history: History, replies: _Replies) -> _Row:
    remarks = list(words.remarks(turn, history))
    if number >= _MOST_STEADY_ROWS and not turn.total.failures:
        return _Row(turn, remarks, "".join(map(words.mark, turn.runs)), ())
    cells = [
        _Cell(
            place, words.mark(rate), rate, replies.by_cell.get((turn.case, turn.turn_index, place))
        )
        for place, rate in enumerate(turn.runs, turn.start)
    ]
    return _Row(turn, remarks, "", cells)


def _run(place: int, runs: Sequence[RunRecord], floor: float) -> _Run:
    def down(share: float) -> float:
        return round(100 * (1 - share) / (1 - floor), 2)

    run = runs[place]
    ungraded = run.ungraded / run.turns if run.turns else 0
    return _Run(
        record=run,
        name=words.run_name(run),
        summary=words.run_sentence(run),
        x=round(100 * (place + 0.5) / len(runs), 2),
        y=None if run.pass_rate is None else down(run.pass_rate),
        y_at_best=down((run.pass_rate or 0) + ungraded),
    )
