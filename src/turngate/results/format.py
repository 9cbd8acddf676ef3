"""The stored format, and its conversion to and from the record. Migrations belong here too.

docs/results-format.md describes it, and `turngate.api` hands it to programs.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from operator import attrgetter, is_, not_
from typing import Any

from pydantic import Field

from turngate.results.check import (
    REPLIED,
    UNKNOWN_CALLS,
    CheckOutcome,
    CheckResult,
    Outcome,
    ToolKind,
    never_acted,
    reply_checks,
    rolled_up,
    tool_check,
    with_passed_tool_checks,
    worst,
)
from turngate.results.evidence import Evidence
from turngate.results.record import GradedTurn, Purpose, RunInfo, RunResult, Trial
from turngate.results.recording import Recording, Replay
from turngate.results.summary import Summary
from turngate.results.toolset import Toolset
from turngate.results.transcript import Exchange, Fault, ToolInvocation, TurnTranscript
from turngate.results.usage import TokenUsage
from turngate.suite.execution import ComparisonSettings
from turngate.suite.fields import Record
from turngate.suite.metrics import MetricKind
from turngate.suite.models import Case, Turn
from turngate.values import replace
from turngate.version import SCHEMA_VERSION

_SAME_IN_A_RUN = [n for n in RunResult.__struct_fields__ if n not in ("trials", "controls")]
_NOT_STORED_AS_IS = ("exchanges", "silent", "toolless", "toolset")
_SAME_IN_A_TURN = [
    *(name for name in TurnTranscript.__struct_fields__ if name not in _NOT_STORED_AS_IS),
    *("ground_truth", "evidence", "diagnostics"),
]
# The fields of an exchange that a stored turn has no place for.
_EXTRAS = sorted(Exchange.model_fields.keys() - {"input", "response", "tool_invocations"})
_extras_of = attrgetter(*_EXTRAS)
_NO_EXTRAS = tuple(Exchange.model_fields[name].default for name in _EXTRAS)
# Marks a field that few turns have. It is written only where it is set.
_RARE: Any = Field(None, exclude_if=partial(is_, None))


class MetricResult(Record):
    # The check's name.
    metric_name: str
    # The type of check. `gate` is a built-in check that passes or fails, such as `asked_first`.
    kind: MetricKind = "standard"
    # From 0 to 1, or null if the check could not be made.
    score: float | None
    # The lowest passing score.
    threshold: float | None = None
    # Null if there is no threshold, or no score.
    passed: bool | None
    # Why it got this score.
    reason: str | None = None
    # Tells apart several checks of one name.
    label: str | None = None
    # The check could not be made.
    errored: bool = False
    # Each separate thing that is wrong.
    faults: tuple[str, ...] = ()
    # The faults are things that must never happen.
    forbidden: bool = False
    # Which of the turn's exchanges went wrong, from 0.
    exchange: int | None = _RARE


class ToolProblem(Record):
    # What is wrong.
    kind: ToolKind
    # The tool's name.
    tool: str
    # The problem, as a sentence.
    message: str
    # The index of the entry in `expected_tools`.
    expectation: int | None = None
    # Each separate thing that is wrong, such as an argument.
    faults: tuple[str, ...] = ()
    # The faults are calls that must not be made.
    forbidden: bool = False
    # Which of the turn's exchanges went wrong, from 0.
    exchange: int | None = _RARE


class TurnResult(Record):
    """One turn of one trial."""

    # The turn's place in its case.
    turn_index: int
    # What the user said.
    input: str
    # The last reply's text.
    response: str | None = None
    # The suite's expected answer.
    ground_truth: str | None = None
    # The names of the tools called, in order.
    tool_calls: tuple[str, ...] = ()
    # The same calls in full.
    tool_invocations: tuple[ToolInvocation, ...] = ()
    # The tool checks passed. Null if the turn has none.
    tools_matched: bool | None = None
    # The tool checks that failed.
    tool_problems: tuple[ToolProblem, ...] = ()
    # The result of each scored check.
    metric_results: tuple[MetricResult, ...] = ()
    # What is recorded but not scored, such as `asked_first` and `stop_reason`.
    diagnostics: dict[str, Any] = Field(default_factory=dict)
    # The `details` that graders returned, by check.
    grader_details: dict[str, Any] = Field(default_factory=dict)
    # Each message and its reply. It is empty for a plain turn, whose one exchange the fields above
    # already hold.
    exchanges: tuple[Exchange, ...] = ()
    # The answers of judges, the reader and code graders.
    evidence: tuple[Evidence, ...] = ()
    # What went wrong, including tool problems but not failed metrics.
    errors: tuple[str, ...] = ()
    # Why there is no reply.
    fault: Fault | None = None
    # An earlier turn had no reply. This one carries that turn's `fault`.
    skipped: bool = False
    # It has no errors, was not skipped, and no tool check or metric failed.
    passed: bool
    # The agent's time, without grading.
    execution_time_ms: float = 0.0
    # What the agent spent. Null means unknown.
    token_usage: TokenUsage | None = None
    # The models that the agent used, where they are known.
    models: tuple[str, ...] = Field((), exclude_if=not_)
    # What the simulated user spent.
    simulator_usage: TokenUsage | None = _RARE
    # What the agent printed, in a turn that did not pass. Past 8 KiB, only its start and end.
    printed: str | None = _RARE
    # A goal turn reached its `max_exchanges`.
    unfinished: bool = Field(False, exclude_if=not_)
    # What the `state` hook returned.
    state: Any = _RARE
    # Why a hook failed.
    hook_error: str | None = _RARE
    # A model response of this turn came from the base's recording.
    reused: bool = Field(False, exclude_if=not_)
    # The agent was seen to offer its model tools in this turn.
    observed: bool = Field(False, exclude_if=not_)
    # Which of the run's `toolsets` the model was offered, from 0. It is left out where the tools
    # are not known, or are the same as earlier in the conversation.
    toolset: int | None = Field(None, ge=0, exclude_if=partial(is_, None))

    @property
    def outcome(self) -> Outcome:
        return _recorded_turn(self, None).outcome


class CaseResult(Record):
    """One trial of one case."""

    # The case's name.
    test_name: str
    # The trial's number. Confirming and control trials continue the numbering.
    trial: int = 0
    # The trial is a rerun of a case that looked newly broken.
    confirming: bool = False
    # The base's recording answered all of its model requests.
    unchanged: bool = False
    # Set if the trial was run against the base's recording.
    replay: Replay | None = _RARE
    # Every turn passed.
    passed: bool
    # Every turn's tool checks passed. Null if there were none.
    tools_matched: bool | None = None
    # Each metric's mean over the turns. It fails if it failed in any turn.
    metric_results: tuple[MetricResult, ...] = ()
    # The `errors` of all turns.
    errors: tuple[str, ...] = ()
    # The sum over the turns.
    token_usage: TokenUsage | None = None
    # Every turn of the case, skipped ones included.
    turns: tuple[TurnResult, ...] = Field(min_length=1)

    @property
    def outcome(self) -> Outcome:
        return worst(turn.outcome for turn in self.turns)


class Results(Record):
    """A run, in the form in which its file stores it. The long fields are not in its repr."""

    # The version of this format.
    schema_version: int = SCHEMA_VERSION
    # The suite's name. Several suites are joined with `+`.
    suite: str
    # The commit that was checked out.
    commit: str | None = None
    # When the run was made, in UTC.
    created_at: datetime
    # The versions of `turngate`, of its `grading` rules, and of each scoring library used.
    versions: dict[str, str] = Field(default_factory=dict)
    # The run was interrupted, or spent its budget.
    partial: bool = False
    # How the run was made.
    run: RunInfo = Field(default_factory=RunInfo)
    # The suite's `comparison` settings.
    comparison: ComparisonSettings = Field(default_factory=ComparisonSettings)
    # Notes on the suite, and on the cases that were run again.
    notices: tuple[str, ...] = ()
    # How many cases passed.
    summary: Summary
    # The variable behind each mask, by the digest of the masked text.
    redactions: dict[str, tuple[str, ...]] = Field(default_factory=dict, repr=False)
    # Each set of tools that the agent offered its model in some turn.
    toolsets: tuple[Toolset, ...] = Field((), exclude_if=not_, repr=False)
    # Each trial, in the suite's order.
    results: tuple[CaseResult, ...] = Field(repr=False)
    # Trials of the base commit's own agent. One that ran beside a trial of this run has the same
    # `trial` number, and one with a `replay` is a proof that the control is sound.
    controls: tuple[CaseResult, ...] = Field((), repr=False)
    # The suite's cases without their default values, by which a comparison finds edits. Each also
    # says whether the suite has a judge, in `has_judge`.
    cases: tuple[Case, ...] = Field(repr=False)
    # What this run's judges, reader and code graders said of the baseline's replies.
    baseline_evidence: tuple[Evidence, ...] = Field((), repr=False)
    # In a live run, the model responses of one trial of each case.
    recordings: tuple[Recording, ...] = Field((), repr=False)


def stored(run: RunResult, trials: Iterable[Trial] | None = None) -> Results:
    """Converts a run to its stored form, with all its trials or only those given."""
    store = partial(stored_trial, toolsets=run.toolsets)
    results = tuple(map(store, run.trials if trials is None else trials))
    same = {name: getattr(run, name) for name in _SAME_IN_A_RUN}
    controls = tuple(map(store, run.controls))
    toolsets = tuple(run.toolsets)
    return Results(
        **same, summary=run.summary, toolsets=toolsets, results=results, controls=controls
    )


def recorded(results: Results, trials: Iterable[CaseResult] | None = None) -> RunResult:
    """Converts a stored run to the record. `trials`, if given, replace its own."""
    cases = {case.name: case for case in results.cases}
    given = results.results if trials is None else trials
    same = {name: getattr(results, name) for name in _SAME_IN_A_RUN}
    own = tuple(_recorded_trial(t, cases[t.test_name], results.toolsets) for t in given)
    controls = (_recorded_trial(t, cases[t.test_name], results.toolsets) for t in results.controls)
    return RunResult(
        **same, trials=own, controls=tuple(replace(t, purpose="control") for t in controls)
    )


def stored_trial(trial: Trial, toolsets: Mapping[Toolset, int]) -> CaseResult:
    """Builds plain data and validates it once, which is much quicker than a model for each part."""
    turns = [_stored_turn(turn, toolsets) for turn in trial.turns]
    means = rolled_up(turn.scored_checks for turn in trial.turns)
    tools = [turn["tools_matched"] for turn in turns if turn["tools_matched"] is not None]
    errors = [f"turn {n}: {error}" for n, turn in enumerate(turns, 1) for error in turn["errors"]]
    fields = {
        "test_name": trial.case,
        "trial": trial.number,
        "confirming": trial.confirming,
        "unchanged": trial.unchanged,
        "replay": trial.replay,
        "passed": trial.passed,
        "tools_matched": all(tools) if tools else None,
        "metric_results": list(map(_stored_metric, means)),
        "errors": errors,
        "token_usage": trial.token_usage,
        "turns": turns,
    }
    return CaseResult.model_validate(fields)


def _stored_turn(turn: GradedTurn, toolsets: Mapping[Toolset, int]) -> dict[str, Any]:
    scored = turn.scored_checks
    problems = [] if turn.passed else [c for c in turn.checks if c.is_problem and not c.is_scored]
    errors = [check.reason for check in problems if check.reason]
    errors += [_ungraded_error(check) for check in scored if check.score is None]
    return {
        **{name: getattr(turn, name) for name in _SAME_IN_A_TURN},
        "turn_index": turn.index,
        "response": turn.response,
        "tool_calls": turn.tool_calls,
        "tool_invocations": turn.tool_invocations,
        "tools_matched": turn.tools_matched,
        "tool_problems": [_stored_problem(check) for check in problems if check.is_about_tools],
        "metric_results": list(map(_stored_metric, scored)),
        "grader_details": {c.id: c.details for c in scored if c.details is not None},
        "exchanges": () if _is_plain(turn) else turn.exchanges,
        "errors": errors,
        "passed": turn.passed,
        "toolset": turn.toolset and toolsets[turn.toolset],
    }


def _stored_metric(check: CheckResult) -> dict[str, Any]:
    return {
        "metric_name": check.name,
        "kind": check.kind,
        "score": check.score,
        "threshold": check.threshold,
        "passed": check.passed,
        "reason": check.reason,
        "label": None if check.id == check.name else check.id,
        "errored": check.outcome == "errored",
        "faults": check.faults,
        "forbidden": check.forbidden,
        "exchange": check.exchange,
    }


def _stored_problem(check: CheckResult) -> dict[str, Any]:
    return {
        "kind": check.kind,
        "tool": check.name,
        "message": check.reason,
        "expectation": check.entry,
        "faults": check.faults,
        "forbidden": check.forbidden,
        "exchange": check.exchange,
    }


def _is_plain(turn: GradedTurn) -> bool:
    """Tells whether the turn has one exchange, which the stored turn's own fields can hold."""
    if len(turn.exchanges) != 1:
        return False
    [said] = turn.exchanges
    return said.input == turn.input and _extras_of(said) == _NO_EXTRAS


def exchanges_of(turn: TurnResult) -> tuple[Exchange, ...]:
    """Returns a stored turn's exchanges. A plain turn holds its only one in its own fields."""
    if turn.exchanges or turn.response is None:
        return turn.exchanges
    calls = turn.tool_invocations
    return (Exchange(input=turn.input, response=turn.response, tool_invocations=calls),)


def _recorded_trial(result: CaseResult, case: Case, toolsets: Sequence[Toolset]) -> Trial:
    offered = (None if turn.toolset is None else toolsets[turn.toolset] for turn in result.turns)
    turns = tuple(map(_recorded_turn, result.turns, case.turns, offered))
    purpose: Purpose = "confirming" if result.confirming else "first"
    return Trial(case.name, result.trial, turns, purpose, result.replay)


def _recorded_turn(
    turn: TurnResult, expected: Turn | None, toolset: Toolset | None = None
) -> GradedTurn:
    exchanges = exchanges_of(turn)
    metrics = [_recorded_metric(metric, turn.grader_details) for metric in turn.metric_results]
    defects = _defects(turn, metrics) if turn.errors else ()
    checks = [*reply_checks(exchanges, defects, turn.fault, skipped=turn.skipped), *metrics]
    if turn.tools_matched is not None:
        tools = list(map(_recorded_problem, turn.tool_problems))
        tools_unchecked = never_acted(checks) or any(
            c.id == UNKNOWN_CALLS and c.kind == "gate" for c in checks
        )
        # The format lists only the tool checks that failed.
        if expected and exchanges and turn.fault is None and not tools_unchecked:
            tools = with_passed_tool_checks(expected, tools)
        checks += tools
    if not turn.passed and not any(check.is_problem for check in checks):
        checks[0] = CheckResult(REPLIED.id, "reply", "failed", "failed, with no cause recorded")
    same = {name: getattr(turn, name) for name in _SAME_IN_A_TURN}
    return GradedTurn(
        **same, exchanges=exchanges, toolset=toolset, index=turn.turn_index, checks=tuple(checks)
    )


def _defects(turn: TurnResult, metrics: Sequence[CheckResult]) -> list[str]:
    """Returns what is wrong with the reply itself: the `errors` that no other field holds."""
    held = {problem.message for problem in turn.tool_problems}
    held.update(_ungraded_error(check) for check in metrics if check.score is None)
    if turn.fault is not None:
        held.add(turn.fault.message)
    return [error for error in turn.errors if error not in held]


def _ungraded_error(check: CheckResult) -> str:
    # These words are part of the stored format, and must not change within a schema version.
    return f"`{check.id}` was not graded: {check.reason}"


def _recorded_problem(problem: ToolProblem) -> CheckResult:
    found = problem.kind, problem.tool, problem.expectation, problem.message, problem.faults
    return tool_check(*found, forbidden=problem.forbidden, exchange=problem.exchange)


def _recorded_metric(metric: MetricResult, details: dict[str, Any]) -> CheckResult:
    outcome: CheckOutcome = "errored" if metric.errored else "measured"
    if metric.passed is not None:
        outcome = "passed" if metric.passed else "failed"
    key = metric.label or metric.metric_name
    return CheckResult(
        id=key,
        kind=metric.kind,
        outcome=outcome,
        reason=metric.reason,
        name=metric.metric_name,
        score=metric.score,
        threshold=metric.threshold,
        faults=metric.faults,
        forbidden=metric.forbidden,
        details=details.get(key),
        exchange=metric.exchange,
    )
