"""Builds the views of one turn: what was said in a trial, and how it did over all trials."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from turngate.compare.tally import CommitRate
from turngate.errors import without_last_output
from turngate.report import wording
from turngate.report.known_failures import has_known_failure, passing_again
from turngate.report.sentences import capped, shorten_sentence
from turngate.report.view import (
    CallView,
    ConversationTurn,
    ExchangePair,
    ExchangeView,
    Row,
    TurnOutcome,
    TurnSummary,
    TurnView,
)
from turngate.results.record import GradedTurn, Trial, known_failure
from turngate.results.summary import TurnRate
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.suite.models import Case
from turngate.text import as_text, counted, json_text, shorten_middle

# The longest cause in the formats that leave no turn out.
CELL_CHARACTERS = 2_000
_TRACEBACK_LINES = 12
_MOST_EXCHANGES = 8
_WORST_FIRST = ("failed", "errored", "skipped", "passed")


def turn_outcome(turn: GradedTurn) -> TurnOutcome:
    return "skipped" if turn.skipped else turn.outcome


def wrong_exchanges(turn: GradedTurn) -> list[int]:
    """Returns the indexes of the exchanges on which a check failed, if the turn has several."""
    if len(turn.exchanges) < 2:
        return []
    return sorted({c.exchange for c in turn.checks if c.is_problem and c.exchange is not None})


def rate_text(rate: TurnRate | None) -> str | None:
    return None if rate is None or not rate.trials else f"{rate.passes}/{rate.trials}"


def rates_sentence(row: Row, base_label: str, head_label: str) -> str:
    sides = {
        base_label: f"{row.base_rate or ''} {row.history}".strip(),
        f"{base_label} now": row.control_rate,
        head_label: row.head_rate,
    }
    return ", ".join(f"{label} {rate}" for label, rate in sides.items() if rate)


def run_mark(run: CommitRate) -> str:
    """Marks whether a turn passed always, sometimes or never in one run, or was not graded."""
    return (
        "·" if not run.trials else "✓" if run.passes == run.trials else "~" if run.passes else "✗"
    )


def agent_tag(agent: str | None) -> str:
    return f"[{agent}] " if agent else ""


def _last_lines(text: str, count: int, limit: int) -> str:
    return "\n".join(shorten_middle(line, limit) for line in text.rstrip().split("\n")[-count:])


def printed_text(turn: GradedTurn | None, limit: int) -> str | None:
    """Returns the last lines that the agent printed. A higher `limit` allows more lines."""
    text = "" if turn is None or turn.passed else (turn.printed or "").rstrip()
    count = max(limit // 50, 1)
    earlier = text.count("\n") + 1 - count
    start = f"… {counted(earlier, 'earlier line')}\n" if earlier > 0 else ""
    return start + _last_lines(text, count, limit) or None


def _call_view(call: ToolInvocation, limit: int) -> CallView:
    values = {key: json_text(value) for key, value in call.args.items()}
    if call.malformed_args is not None:
        values = {"<not a JSON object>": call.malformed_args}
    arguments = tuple((key, shorten_middle(value, limit)) for key, value in values.items())
    inside = ", ".join(f"{key}={value}" for key, value in arguments)
    inside = "<arguments unknown>" if call.args_unknown else inside
    return CallView(
        name=shorten_middle(call.name, limit),
        arguments=arguments,
        signature=shorten_middle(f"{call.name}({inside})", limit),
        result=None if call.result is None else shorten_middle(as_text(call.result), limit),
        error=call.error and shorten_middle(call.error, limit),
        agent=call.agent and shorten_middle(call.agent, 60),
    )


def _exchange_view(said: Exchange, limit: int, went_wrong: bool) -> ExchangeView:
    return ExchangeView(
        input=shorten_middle(said.input, limit),
        response=shorten_middle("\n\n".join((*said.interim_messages, said.response)), limit),
        calls=tuple(_call_view(call, limit) for call in said.tool_invocations),
        asks=said.is_asking,
        agent=said.agent and shorten_middle(said.agent, 60),
        went_wrong=went_wrong,
    )


def turn_view(turn: GradedTurn, limit: int) -> TurnView:
    """Shows what was said and called, with each text shortened to `limit` characters."""
    fault = traceback = public = None
    if turn.skipped:
        fault = wording.skipped_sentence(turn.fault)
    elif turn.fault is not None:
        fault = shorten_sentence(wording.fault_sentence(turn.fault), limit)
        if turn.fault.detail:
            traceback = _last_lines(turn.fault.detail, _TRACEBACK_LINES, limit)
        if frames := without_last_output(turn.fault.detail):
            public = _last_lines(frames, _TRACEBACK_LINES, limit)
    wrong = wrong_exchanges(turn)
    exchanges = tuple(_exchange_view(e, limit, i in wrong) for i, e in enumerate(turn.exchanges))
    outcome = turn_outcome(turn)
    return TurnView(outcome, exchanges, fault, traceback, printed_text(turn, limit), public)


def _exchange_pairs(
    base: TurnView | None, head: TurnView, has_goal: bool
) -> tuple[ExchangePair, ...]:
    sides = zip_longest(base.exchanges if base else (), head.exchanges)
    pairs = [ExchangePair(number, *pair) for number, pair in enumerate(sides, 1)]
    wrong = next((p.number for p in pairs if p.head and p.head.went_wrong), len(head.exchanges))
    end = max(wrong + 1, _MOST_EXCHANGES)
    return tuple(pairs[:end][-_MOST_EXCHANGES:]) if len(pairs) > 1 or has_goal else ()


def conversation_turn(
    case: Case, index: int, base: GradedTurn | None, head: GradedTurn, limit: int
) -> ConversationTurn:
    before, after = None if base is None else turn_view(base, limit), turn_view(head, limit)
    goal = case.turns[index].goal
    return ConversationTurn(
        turn=index + 1,
        input=shorten_middle(head.input, limit),
        ground_truth=head.ground_truth and shorten_middle(head.ground_truth, limit),
        base=before,
        head=after,
        exchanges=_exchange_pairs(before, after, goal is not None),
        goal=shorten_middle(goal.user, limit) if goal else None,
    )


def given_history(case: Case, limit: int) -> tuple[tuple[str, str], ...]:
    return tuple((said.role, shorten_middle(said.content, limit)) for said in case.history)


def turn_indexes(trials: Sequence[Trial]) -> range:
    return range(len(trials[0].turns))


def _by_trial(trials: Sequence[Trial], index: int) -> dict[int, GradedTurn]:
    return {t.number: t.turns[index] for t in trials if not t.confirming}


def _worst_trial(turns: dict[int, GradedTurn]) -> int:
    return min(turns, key=lambda trial: _WORST_FIRST.index(turn_outcome(turns[trial])))


def _causes_by_trial(turns: dict[int, GradedTurn], limit: int) -> tuple[str, ...]:
    """Lists each cause once, and names the trials that had it unless all did."""
    trials_by_cause: dict[str, list[str]] = {}
    for trial, turn in turns.items():
        for cause in wording.failure_sentences(turn):
            trials_by_cause.setdefault(shorten_sentence(cause, limit), []).append(str(trial + 1))
    sentences = []
    for cause, trials in trials_by_cause.items():
        which = f"trial{'s' * (len(trials) > 1)} {shorten_middle(', '.join(trials), 40)}"
        sentences.append(cause if len(trials) == len(turns) else f"{which}: {cause}")
    return capped(sentences)


def _as_known(
    case: Case, trials: Sequence[Trial], index: int
) -> tuple[Literal["known_failure", "passes_again"], str] | None:
    """If the suite lets the turn fail, says whether it did, with the suite's reason."""
    if not has_known_failure(case):
        return None
    first = [trial for trial in trials if not trial.confirming]
    if not all(t.turns[index].passed for t in first) and (why := known_failure(case, index, first)):
        return "known_failure", wording.known_sentence(why)
    reason = passing_again(case, trials).get(index)
    return ("passes_again", wording.passes_again_sentence(reason)) if reason else None


def turn_summary(case: Case, trials: Sequence[Trial], index: int, limit: int) -> TurnSummary:
    """Gives the scores of the turn's worst trial, and the causes of all its trials."""
    turns = _by_trial(trials, index)
    worst = turns[_worst_trial(turns)]
    outcomes = [turn.outcome for turn in turns.values()]
    standing, *known = _as_known(case, trials, index) or (None,)
    return TurnSummary(
        turn=index + 1,
        outcome="known_failure" if standing == "known_failure" else turn_outcome(worst),
        input=shorten_middle(worst.input, limit),
        scores=wording.score_sentences(worst),
        tools=wording.tools_sentence(worst),
        causes=(*known, *_causes_by_trial(turns, limit)),
        rate=rate_text(TurnRate.of(outcomes)) if len(outcomes) > 1 else None,
        printed=printed_text(worst, limit),
    )


class TurnTrials(Struct, frozen=True):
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
    """Collects one turn from each trial, if any has it. `shown` is a trial's number."""
    if index is None or not trials:
        return None
    found = tuple((trial, trial.turns[index]) for trial in trials)
    position = next((i for i, (trial, _) in enumerate(found) if trial.number == shown), 0)
    rate = rate or TurnRate.of([turn.outcome for _, turn in found])
    return TurnTrials(found, position, rate_text(rate))


class GridCell(Struct, frozen=True):
    """One turn, for the formats that leave none out."""

    # In the head's conversation; in the base's for a removed turn.
    turn: int
    # An outcome, or the kind of a change. Every change that blocks is `newly_failing`.
    standing: str
    causes: tuple[str, ...]
    base: TurnTrials | None
    head: TurnTrials | None
    follows: int | None = None
    # Other standings that it has: a turn that blocks may be added or edited, too.
    also: tuple[str, ...] = ()
    # Its test is not the one by which the base's trials were graded.
    retested: bool = False
    history: tuple[CommitRate, ...] = ()
    # Trials of the base commit's own agent.
    control: TurnTrials | None = None


def outcome_cell(
    case: Case,
    trials: Sequence[Trial],
    index: int,
    base: TurnTrials | None = None,
    *,
    fails: bool = False,
) -> GridCell:
    """Builds the cell of a turn that did not change, or has no baseline."""
    turns = _by_trial(trials, index)
    worst = _worst_trial(turns)
    standing: str = turn_outcome(turns[worst])
    if standing == "failed" and any(turn.passed for turn in turns.values()):
        standing = "mixed"
    why = _causes_by_trial(turns, CELL_CHARACTERS)
    if known := _as_known(case, trials, index):
        standing, why = known[0], (known[1], *why)
    # With `gate: all`, one failed trial fails the conversation.
    also = ("failed",) if standing == "mixed" and fails else ()
    return GridCell(index + 1, standing, why, base, turn_trials(trials, index, worst), also=also)
