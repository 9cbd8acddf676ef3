"""One turn as reports show it: what was said in a trial, and how it did over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from turngate.report import causes
from turngate.report.sentences import capped, shorten_sentence
from turngate.report.view import CallView, ConversationTurn, ExchangeView, TurnSummary, TurnView
from turngate.results.record import GradedTurn, Trial
from turngate.results.summary import TurnRate
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.text import as_text, json_text, shorten_middle

# Of one cause, in the formats that leave no turn out.
CELL_CHARACTERS = 2_000
_TRACEBACK_LINES = 12
_WORST_FIRST = ("failed", "errored", "skipped", "passed")


def rate_text(rate: TurnRate | None) -> str | None:
    return None if rate is None or not rate.trials else f"{rate.passes}/{rate.trials}"


def _call_view(call: ToolInvocation, limit: int) -> CallView:
    values = {key: json_text(value) for key, value in call.args.items()}
    if call.malformed_args is not None:
        values = {"<not a JSON object>": call.malformed_args}
    arguments = tuple((key, shorten_middle(value, limit)) for key, value in values.items())
    inside = ", ".join(f"{key}={value}" for key, value in arguments)
    return CallView(
        name=shorten_middle(call.name, limit),
        arguments=arguments,
        signature=shorten_middle(f"{call.name}({inside})", limit),
        result=None if call.result is None else shorten_middle(as_text(call.result), limit),
        error=call.error and shorten_middle(call.error, limit),
    )


def _exchange_view(said: Exchange, limit: int) -> ExchangeView:
    return ExchangeView(
        input=shorten_middle(said.input, limit),
        response=shorten_middle("\n\n".join((*said.interim_messages, said.response)), limit),
        calls=tuple(_call_view(call, limit) for call in said.tool_invocations),
        asks=said.is_asking,
    )


def turn_view(turn: GradedTurn, limit: int) -> TurnView:
    """What was said and called, each text shortened to `limit` characters."""
    fault = traceback = None
    if turn.skipped:
        fault = causes.skipped_sentence(turn)
    elif turn.fault is not None:
        fault = shorten_sentence(causes.fault_sentence(turn.fault), limit)
        if turn.fault.detail:
            last_lines = turn.fault.detail.rstrip().split("\n")[-_TRACEBACK_LINES:]
            traceback = "\n".join(shorten_middle(line, limit) for line in last_lines)
    exchanges = tuple(_exchange_view(said, limit) for said in turn.exchanges)
    return TurnView(causes.turn_outcome(turn), exchanges, fault, traceback)


def conversation_turn(
    index: int, base: GradedTurn | None, head: GradedTurn, limit: int
) -> ConversationTurn:
    return ConversationTurn(
        turn=index + 1,
        input=shorten_middle(head.input, limit),
        ground_truth=head.ground_truth and shorten_middle(head.ground_truth, limit),
        base=None if base is None else turn_view(base, limit),
        head=turn_view(head, limit),
    )


def turn_indexes(trials: Sequence[Trial]) -> range:
    return range(len(trials[0].turns))


def _by_trial(trials: Sequence[Trial], index: int) -> dict[int, GradedTurn]:
    return {t.number: t.turns[index] for t in trials if not t.confirming}


def _worst_trial(turns: dict[int, GradedTurn]) -> int:
    return min(turns, key=lambda trial: _WORST_FIRST.index(causes.turn_outcome(turns[trial])))


def _causes_by_trial(turns: dict[int, GradedTurn], limit: int) -> tuple[str, ...]:
    """Each cause once, with the trials that had it unless all did."""
    trials_by_cause: dict[str, list[str]] = {}
    for trial, turn in turns.items():
        for cause in causes.failure_causes(turn):
            trials_by_cause.setdefault(shorten_sentence(cause, limit), []).append(str(trial + 1))
    sentences = []
    for cause, trials in trials_by_cause.items():
        which = f"trial{'s' * (len(trials) > 1)} {shorten_middle(', '.join(trials), 40)}"
        sentences.append(cause if len(trials) == len(turns) else f"{which}: {cause}")
    return capped(sentences)


def turn_summary(trials: Sequence[Trial], index: int, limit: int) -> TurnSummary:
    """The scores of the turn's worst trial, and the causes of all its trials."""
    turns = _by_trial(trials, index)
    worst = turns[_worst_trial(turns)]
    outcomes = [turn.outcome for turn in turns.values()]
    return TurnSummary(
        turn=index + 1,
        outcome=causes.turn_outcome(worst),
        input=shorten_middle(worst.input, limit),
        scores=causes.score_sentences(worst),
        tools=causes.tools_sentence(worst),
        causes=_causes_by_trial(turns, limit),
        rate=rate_text(TurnRate.of(outcomes)) if len(outcomes) > 1 else None,
    )


@dataclass(frozen=True, slots=True)
class TurnTrials:
    """Every trial of one turn on one side, confirming ones included."""

    trials: tuple[tuple[Trial, GradedTurn], ...]
    # The position of the trial to show first.
    shown: int
    rate: str | None


def turn_trials(
    trials: Sequence[Trial],
    index: int | None,
    shown: int | None = None,
    rate: TurnRate | None = None,
) -> TurnTrials | None:
    """None where no trial has the turn. `shown` is a trial's number."""
    if index is None or not trials:
        return None
    found = tuple((trial, trial.turns[index]) for trial in trials)
    position = next((i for i, (trial, _) in enumerate(found) if trial.number == shown), 0)
    rate = rate or TurnRate.of([turn.outcome for _, turn in found])
    return TurnTrials(found, position, rate_text(rate))


@dataclass(frozen=True, slots=True)
class GridCell:
    """One turn, for the formats that leave none out."""

    # In the head's conversation; in the base's for a removed turn.
    turn: int
    # An outcome, or the kind of a change. Every change that blocks is `newly_failing`.
    standing: str
    causes: tuple[str, ...]
    base: TurnTrials | None
    head: TurnTrials | None
    follows: int | None = None


def outcome_cell(trials: Sequence[Trial], index: int, base: TurnTrials | None = None) -> GridCell:
    """The cell of a turn that did not change, or has no baseline."""
    turns = _by_trial(trials, index)
    worst = _worst_trial(turns)
    standing: str = causes.turn_outcome(turns[worst])
    if standing == "failed" and any(turn.passed for turn in turns.values()):
        standing = "mixed"
    why = _causes_by_trial(turns, CELL_CHARACTERS)
    return GridCell(index + 1, standing, why, base, turn_trials(trials, index, worst))
