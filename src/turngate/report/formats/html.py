"""One self-contained HTML file: the page, and the data that templates/html/report.js draws."""

import json
import zlib
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.escaping import inert_json, visible
from turngate.report.options import Detail
from turngate.report.sentences import dollars_text, spans, unmarked
from turngate.report.templates import markup_template, page_assets
from turngate.report.turns import GridCell, TurnTrials, given_history, turn_view
from turngate.report.view import CallView, CheckView, ComparisonReport, ExchangeView
from turngate.report.wording import check_views
from turngate.results.record import GradedTurn
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.suite.models import Case
from turngate.text import as_text, json_text, shorten_middle

# The grid holds the turns, so the page's head needs only what is said of the whole.
_HEAD = Detail(
    rows=0,
    names=0,
    groups=200,
    minor_rows=0,
    quiet_rows=0,
    conversations=0,
    causes=50,
    place_characters=2_000,
)
_SCRIPTS = ("elements.js", "differences.js", "turn.js", "search.js", "report.js")
# The longest message or result that is shown. The results file has the rest.
_CHARACTERS = 20_000
_PURPOSES = ("first", "confirming", "control")


def render(view: View) -> str:
    report = view.report(_HEAD)
    return markup_template("html/report.html.j2").render(
        report=report,
        comparison=report if isinstance(report, ComparisonReport) else None,
        title=unmarked(report.headline),
        address=_address,
        preface=view.options.preface,
        status=report.status if isinstance(report, ComparisonReport) else report.outcome,
        data=Markup(_data(view)),
        **page_assets(["page.css", "report.css"], _SCRIPTS),
    )


def _address(case: str, turn: int) -> str:
    """Returns the link that opens a turn, as `addressOf` in elements.js does."""
    return f"#{urlencode({'case': visible(case), 'turn': turn})}"


def _data(view: View) -> str:
    """Writes the page's data as JSON that is safe inside a script element."""
    base, head = None, view.options.head_label or "agent"
    if isinstance(view, ComparisonView):
        base, head = view.base_label if view.has_baseline else None, view.head_label
    replies = _Replies()
    known = view.head.case_by_name
    cases = [_case(name, known.get(name), cells, replies) for name, cells in view.grid()]
    labels = {"base": _text(base), "head": _text(head)}
    data = {"labels": labels, "cases": cases, "replies": replies.distinct}
    return inert_json(json.dumps(data, ensure_ascii=False, separators=(",", ":")))


class _Replies:
    """Numbers each distinct graded reply: most trials, and most turns' two sides, are alike."""

    def __init__(self) -> None:
        self.distinct: list[dict[str, Any]] = []
        self._numbers: dict[str, int] = {}

    def number(self, turn: GradedTurn, has_goal: bool) -> int:
        reply = _reply(turn, has_goal)
        number = self._numbers.setdefault(repr(reply), len(self.distinct))
        if number == len(self.distinct):
            self.distinct.append(reply)
        return number


def _case(name: str, case: Case | None, cells: list[GridCell], replies: _Replies) -> dict[str, Any]:
    given = given_history(case, _CHARACTERS) if case else ()
    return _present(
        name=visible(name),
        given=[[role.capitalize(), visible(text)] for role, text in given],
        turns=[_turn(case, cell, replies) for cell in cells],
    )


def _turn(case: Case | None, cell: GridCell, replies: _Replies) -> dict[str, Any]:
    goal = case.turns[cell.turn - 1].goal if case and cell.head else None
    sides = cell.head, cell.base, cell.control
    head, base, control = (
        _side(side, replies, goal is not None) if side else None for side in sides
    )
    if head is not None and base is not None and base["input"] == head["input"]:
        del base["input"]
    return _present(
        number=cell.turn,
        standing=cell.standing,
        causes=[_pieces(cause) for cause in cell.causes],
        follows=cell.follows,
        goal=_text(goal.user) if goal else None,
        also=list(cell.also),
        history=[
            [_text(run.commit and run.commit[:7]), run.passes, run.trials] for run in cell.history
        ],
        retested=cell.retested or None,
        control=control,
        base=base,
        head=head,
    )


def _side(side: TurnTrials, replies: _Replies, has_goal: bool) -> dict[str, Any]:
    _, first = side.trials[0]
    return _present(
        input=_text(first.input),
        expected=_text(first.ground_truth),
        rate=side.rate,
        shown=side.shown,
        trials=[
            [
                trial.number + 1,
                replies.number(turn, has_goal),
                round(turn.execution_time_ms),
                turn.token_usage.total_tokens if turn.token_usage else 0,
                _PURPOSES.index(trial.purpose),
                *_cost(turn),
            ]
            for trial, turn in side.trials
        ],
    )


def _cost(turn: GradedTurn) -> list[str]:
    usage = turn.token_usage
    return [] if usage is None or usage.cost is None else [dollars_text(usage.cost)]


def _reply(turn: GradedTurn, has_goal: bool) -> dict[str, Any]:
    view = turn_view(turn, _CHARACTERS)
    return _present(
        outcome=view.outcome,
        exchanges=[
            _exchange(e, said, has_goal or len(view.exchanges) > 1)
            for e, said in zip(view.exchanges, turn.exchanges, strict=True)
        ],
        checks=[_check(check) for check in check_views(turn)],
        fault=_pieces(view.fault or ""),
        traceback=_text(view.traceback),
        printed=_text(view.printed),
        state=None if turn.state is None else _text(json_text(turn.state)),
    )


def _exchange(exchange: ExchangeView, said: Exchange, with_input: bool) -> dict[str, Any]:
    return _present(
        input=_text(exchange.input) if with_input else None,
        response=_text(exchange.response),
        calls=list(map(_call, exchange.calls, said.tool_invocations)),
        asks=exchange.asks or None,
        agent=_text(exchange.agent),
        wrong=exchange.went_wrong or None,
    )


def _call(call: CallView, made: ToolInvocation) -> dict[str, Any]:
    whole = as_text(made.result)
    return _present(
        name=_text(call.name),
        # As text, since a browser would round a large number.
        args=[[_text(key), _text(value)] for key, value in call.arguments],
        result=_text(call.result),
        # Tells the page of a change in the part of a result that was cut.
        digest=zlib.crc32(whole.encode(errors="replace")) if len(whole) > _CHARACTERS else None,
        error=_text(call.error),
        agent=_text(call.agent),
        unknown=made.args_unknown or None,
    )


def _check(check: CheckView) -> dict[str, Any]:
    return _present(
        name=_text(check.name),
        score=check.score,
        passed=check.passed,
        reason=_pieces(check.reason),
        details=None if check.details is None else _text(json_text(check.details)),
    )


def _text(text: str | None) -> str | None:
    return None if text is None else visible(shorten_middle(text, _CHARACTERS))


def _pieces(sentence: str) -> list[str]:
    """Splits a sentence into words and values, which alternate, starting with words."""
    pieces: list[str] = []
    for text, is_value in spans(visible(shorten_middle(sentence, _CHARACTERS))):
        if is_value and len(pieces) % 2 == 0:
            pieces.append("")
        pieces.append(text)
    return pieces


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None and value != []}
