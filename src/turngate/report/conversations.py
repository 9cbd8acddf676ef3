"""What was said and called in a conversation, on one side or both."""

from collections.abc import Collection

from turngate.report.causes import fault_sentence, skipped_sentence, turn_outcome
from turngate.report.runs import Sides, turn_of
from turngate.report.view import CallView, Conversation, ExchangeView, TurnPair, TurnView
from turngate.report.wording import shorten
from turngate.results.record import CaseResult, TurnResult
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.text import as_text, json_text
from turngate.text import shorten_middle as clip

# Turns shown before one that matters, when a conversation is not shown whole.
_LEAD_IN = 4
_TRACEBACK_LINES = 12


def call_view(call: ToolInvocation, characters: int) -> CallView:
    arguments = [(key, clip(json_text(value), characters)) for key, value in call.args.items()]
    if call.malformed_args is not None:
        arguments = [("<not a JSON object>", clip(call.malformed_args, characters))]
    inside = ", ".join(f"{key}={value}" for key, value in arguments)
    return CallView(
        name=clip(call.name, characters),
        arguments=tuple(arguments),
        signature=clip(f"{call.name}({inside})", characters),
        result=None if call.result is None else clip(as_text(call.result), characters),
        error=None if call.error is None else clip(call.error, characters),
    )


def _exchange_view(exchange: Exchange, characters: int) -> ExchangeView:
    return ExchangeView(
        input=clip(exchange.input, characters),
        response=clip("\n\n".join((*exchange.interim_messages, exchange.response)), characters),
        calls=tuple(call_view(call, characters) for call in exchange.tool_invocations),
        asks=exchange.is_asking,
    )


def turn_view(turn: TurnResult, characters: int) -> TurnView:
    fault = traceback = None
    if turn.skipped:
        fault = skipped_sentence(turn)
    elif turn.fault is not None:
        fault = shorten(fault_sentence(turn.fault), characters)
        if turn.fault.detail:
            last_lines = turn.fault.detail.rstrip().split("\n")[-_TRACEBACK_LINES:]
            traceback = "\n".join(clip(line, characters) for line in last_lines)
    exchanges = tuple(_exchange_view(e, characters) for e in turn.transcript().exchanges)
    return TurnView(turn_outcome(turn), exchanges, fault, traceback)


def _pair(index: int, base: TurnResult | None, head: TurnResult, characters: int) -> TurnPair:
    return TurnPair(
        turn=index + 1,
        input=clip(head.input, characters),
        ground_truth=None if head.ground_truth is None else clip(head.ground_truth, characters),
        base=None if base is None else turn_view(base, characters),
        head=turn_view(head, characters),
    )


def lone_conversation(trial: CaseResult, characters: int) -> Conversation:
    turns = (_pair(index, None, turn, characters) for index, turn in enumerate(trial.turns))
    return Conversation(trial.test_name, tuple(turns))


def paired_conversation(
    sides: Sides,
    base: CaseResult | None,
    head: CaseResult,
    around: Collection[int] | None,
    characters: int,
) -> Conversation:
    """The turns at the indexes `around` with those that lead up to them, or else all."""
    indexes = set(range(len(head.turns)))
    if around is not None:
        indexes &= {index - back for index in around for back in range(_LEAD_IN + 1)}
    turns = tuple(
        _pair(
            index,
            turn_of(base, sides.base_index(head.test_name, index)),
            head.turns[index],
            characters,
        )
        for index in sorted(indexes)
    )
    return Conversation(head.test_name, turns, omitted=len(head.turns) - len(turns))
