"""The data that the HTML report's script draws. templates/html/report.js reads it."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from turngate.report.conversations import turn_view
from turngate.report.escaping import inert_json, visible
from turngate.report.grid import Cell, GridRow
from turngate.report.runs import turn_of
from turngate.report.view import CallView, ExchangeView
from turngate.report.wording import score_text, spans
from turngate.results.record import CaseResult, MetricResult, TurnResult
from turngate.text import json_text
from turngate.text import shorten_middle as clip

# Of one message or result. The results file has the rest.
CHARACTERS = 20_000


def _text(text: str | None) -> str | None:
    return None if text is None else visible(clip(text, CHARACTERS))


def _pieces(sentence: str) -> list[str]:
    """Words and values by turns, starting with words."""
    pieces: list[str] = []
    for text, is_value in spans(visible(clip(sentence, CHARACTERS))):
        if is_value and len(pieces) % 2 == 0:
            pieces.append("")
        pieces.append(text)
    return pieces


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None and value != []}


def _call(call: CallView) -> dict[str, Any]:
    return _present(
        name=_text(call.name),
        # As text, since a browser would round a large number.
        args=[[_text(key), _text(value)] for key, value in call.arguments],
        result=_text(call.result),
        error=_text(call.error),
    )


def _exchange(exchange: ExchangeView, is_first: bool) -> dict[str, Any]:
    return _present(
        input=None if is_first else _text(exchange.input),
        response=_text(exchange.response),
        calls=[_call(call) for call in exchange.calls],
        asks=exchange.asks or None,
    )


def _check(metric: MetricResult, details: Any) -> dict[str, Any]:
    return _present(
        name=_text(metric.key),
        score="not graded" if metric.errored else score_text(metric.score, metric.threshold),
        passed=metric.passed,
        reason=_pieces(metric.reason or ""),
        details=None if details is None else _text(json_text(details)),
    )


def _reply(turn: TurnResult) -> dict[str, Any]:
    view = turn_view(turn, CHARACTERS)
    checks = [_check(m, turn.grader_details.get(m.key)) for m in turn.metric_results]
    if turn.tools_matched is not None:
        reason = "; ".join(problem.message for problem in turn.tool_problems)
        checks.append(_present(name="tools", passed=turn.tools_matched, reason=_pieces(reason)))
    return _present(
        outcome=view.outcome,
        exchanges=[_exchange(e, not number) for number, e in enumerate(view.exchanges)],
        checks=checks,
        fault=_pieces(view.fault or ""),
        traceback=_text(view.traceback),
    )


class _Replies:
    """Each distinct graded reply once: most trials, and most turns' two sides, are alike."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def number(self, turn: TurnResult) -> int:
        return self._numbers.setdefault(_dump(_reply(turn)), len(self._numbers))

    def dump(self) -> str:
        return f"[{','.join(self._numbers)}]"


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _side(
    replies: _Replies,
    trials: Sequence[CaseResult],
    index: int | None,
    shown: int | None,
    rate: str | None,
) -> dict[str, Any] | None:
    held = [(trial, turn) for trial in trials if (turn := turn_of(trial, index)) is not None]
    if not held:
        return None
    first = held[0][1]
    return _present(
        input=_text(first.input),
        expected=_text(first.ground_truth),
        rate=rate,
        shown=next((place for place, (t, _) in enumerate(held) if t.trial == shown), 0),
        trials=[
            [
                trial.trial + 1,
                replies.number(turn),
                round(turn.execution_time_ms),
                turn.token_usage.total_tokens if turn.token_usage else 0,
                int(trial.confirming),
            ]
            for trial, turn in held
        ],
    )


def _turn(replies: _Replies, row: GridRow, cell: Cell) -> dict[str, Any]:
    head_index = None if cell.standing == "removed" else cell.index
    head = _side(replies, row.head, head_index, cell.head_trial, cell.head_rate)
    base = _side(replies, row.base, cell.base_index, cell.base_trial, cell.base_rate)
    if head is not None and base is not None and base["input"] == head["input"]:
        del base["input"]
    return _present(
        number=cell.index + 1,
        standing=cell.standing,
        causes=[_pieces(cause) for cause in cell.causes],
        follows=cell.follows,
        base=base,
        head=head,
    )


def page_data(rows: Iterable[GridRow], base_label: str | None, head_label: str) -> str:
    """JSON that is safe inside a script element."""
    replies = _Replies()
    cases = [
        {"name": visible(row.case), "turns": [_turn(replies, row, cell) for cell in row.cells]}
        for row in rows
    ]
    labels = {"base": _text(base_label), "head": _text(head_label)}
    return inert_json(
        f'{{"labels":{_dump(labels)},"cases":{_dump(cases)},"replies":{replies.dump()}}}'
    )
