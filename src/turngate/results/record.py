"""The results file. docs/results-format.md describes it for users."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from turngate.results.evidence import Evidence
from turngate.results.transcript import (
    Exchange,
    Fault,
    TokenUsage,
    ToolInvocation,
    Transcript,
    TurnTranscript,
)
from turngate.suite.fields import Record
from turngate.suite.metrics import MetricKind
from turngate.suite.models import Case, ComparisonSettings
from turngate.version import SCHEMA_VERSION

# `errored` is "could not tell": nothing failed, but something could not be graded.
Outcome = Literal["passed", "failed", "errored"]


class MetricResult(Record):
    metric_name: str
    kind: MetricKind = "standard"
    score: float | None
    threshold: float | None = None
    passed: bool | None
    # Values stand in backticks: expected `25587`, got `387589`.
    reason: str | None = None
    # Set where one turn has several metrics of one name: "rouge (rouge1)".
    label: str | None = None
    # The check could not be made, so it has no score.
    errored: bool = False
    # Each separate thing that is wrong in a failing check, where it can tell them apart.
    faults: tuple[str, ...] = ()
    # Those are texts that the reply must not hold.
    forbidden: bool = False

    @property
    def key(self) -> str:
        return self.label or self.metric_name


def never_acted(results: Iterable[MetricResult]) -> bool:
    """An action that never happened fails for that alone: the turn's other checks are not made."""
    return any(
        r.kind == "gate" and r.metric_name == "action_done" and not r.passed for r in results
    )


class ToolProblem(Record):
    """One way in which a turn's calls fell short."""

    kind: Literal["missing", "forbidden", "unexpected", "too_many", "out_of_order"]
    tool: str
    # The same text stands in the turn's `errors`. Names and values are in backticks.
    message: str
    # Which entry of `expected_tools` it concerns.
    expectation: int | None = None
    # Each separate thing that is wrong, such as an argument. None listed: all of it is.
    faults: tuple[str, ...] = ()
    # Those are calls that must never be made.
    forbidden: bool = False


class TurnResult(Record):
    turn_index: int
    input: str
    response: str | None = None
    ground_truth: str | None = None
    tool_calls: tuple[str, ...] = ()
    tool_invocations: tuple[ToolInvocation, ...] = ()
    tools_matched: bool | None = None
    tool_problems: tuple[ToolProblem, ...] = ()
    metric_results: tuple[MetricResult, ...] = ()
    diagnostics: dict[str, Any] = Field(default_factory=dict)
    grader_details: dict[str, Any] = Field(default_factory=dict)
    # Empty for a plain turn, whose one exchange the fields above already hold.
    exchanges: tuple[Exchange, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    errors: tuple[str, ...] = ()
    # Why there is no reply. A skipped turn carries the fault that ended the conversation.
    fault: Fault | None = None
    skipped: bool = False
    passed: bool
    execution_time_ms: float = 0.0
    token_usage: TokenUsage | None = None

    @property
    def outcome(self) -> Outcome:
        if self.passed:
            return "passed"
        if self.tools_matched is False or any(m.passed is False for m in self.metric_results):
            return "failed"
        if self.is_defective:
            return "failed"
        if self.fault is not None:
            return "failed" if self.fault.kind == "crash" else "errored"
        return "errored" if any(m.errored for m in self.metric_results) else "failed"

    @property
    def is_defective(self) -> bool:
        """A reply was cut off, filtered, empty or unreadable."""
        return bool(self.errors) and any(exchange.defects for exchange in self.all_exchanges())

    @property
    def did_forbidden(self) -> bool:
        """It made a forbidden call, or said what it must not."""
        return any(result.forbidden for result in self.metric_results) or any(
            problem.forbidden for problem in self.tool_problems
        )

    def all_exchanges(self) -> tuple[Exchange, ...]:
        if self.exchanges or self.response is None:
            return self.exchanges
        only = Exchange(
            input=self.input, response=self.response, tool_invocations=self.tool_invocations
        )
        return (only,)

    def transcript(self) -> TurnTranscript:
        return TurnTranscript(
            input=self.input,
            exchanges=self.all_exchanges(),
            fault=self.fault,
            skipped=self.skipped,
            execution_time_ms=self.execution_time_ms,
            token_usage=self.token_usage,
        )


class CaseResult(Record):
    """One trial of one conversation."""

    test_name: str
    trial: int = 0
    # An extra trial, run to confirm a suspected regression. Rates leave it out.
    confirming: bool = False
    passed: bool
    tools_matched: bool | None = None
    metric_results: tuple[MetricResult, ...] = ()
    errors: tuple[str, ...] = ()
    token_usage: TokenUsage | None = None
    turns: tuple[TurnResult, ...] = Field(min_length=1)

    @property
    def outcome(self) -> Outcome:
        if self.passed:
            return "passed"
        return "failed" if any(turn.outcome == "failed" for turn in self.turns) else "errored"

    def transcript(self) -> Transcript:
        return tuple(turn.transcript() for turn in self.turns)

    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(item for turn in self.turns for item in turn.evidence)


class TurnRate(Record):
    """How often one turn passed, of the trials in which it could be graded."""

    passes: int
    trials: int

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "TurnRate":
        graded = len(outcomes) - outcomes.count("errored")
        return cls(passes=outcomes.count("passed"), trials=graded)


class Summary(Record):
    """Counts of cases, not of turns or trials. Confirming trials play no part."""

    total_tests: int
    passed: int
    # Every case that did not pass, so that `failed == 0` is never true of an outage.
    failed: int
    # Those of `failed` that could not be graded.
    errored: int = 0
    pass_power_k: dict[str, float] = Field(default_factory=dict)
    pass_at_k: dict[str, float] = Field(default_factory=dict)
    # By case name, one entry a turn. Only with repeats.
    turn_rates: dict[str, tuple[TurnRate, ...]] = Field(default_factory=dict, repr=False)


class Shard(Record):
    # Counts from 1.
    index: int
    count: int


class RunInfo(Record):
    """How the results came about."""

    # As typed, from the working directory; they go into the "Reproduce" command.
    suite_files: tuple[str, ...] = ()
    agent_override: str | None = None
    # Of the whole suite, whatever was selected. Shards of one run share it.
    suite_digest: str | None = None
    repeats: int = 1
    confirm: int = 0
    shard: Shard | None = None
    # Cases were chosen by name, tag or last failure.
    filtered: bool = False
    # Cases of the suite that a filter or shard left out. They are not "removed".
    not_run: tuple[str, ...] = ()
    # Where each case that did run stands in the whole suite, so that a merge restores the order.
    positions: tuple[int, ...] = ()


class Results(Record):
    schema_version: int = SCHEMA_VERSION
    suite: str
    commit: str | None = None
    created_at: datetime
    # "turngate", "grading" (the rules' version), and each scoring library that was used.
    versions: dict[str, str] = Field(default_factory=dict)
    # The run was interrupted. Its unfinished conversations are here, as `errored`.
    partial: bool = False
    run: RunInfo = Field(default_factory=RunInfo)
    comparison: ComparisonSettings = Field(default_factory=ComparisonSettings)
    notices: tuple[str, ...] = ()
    summary: Summary
    # One entry for each case and trial, in suite order.
    # Not in the repr, which a notebook prints and `asyncio.run` builds.
    results: tuple[CaseResult, ...] = Field(repr=False)
    # The cases as the suite had them, so that a comparison can see edited expectations.
    cases: tuple[Case, ...] = Field((), repr=False)
    # What this run's judges and code graders said of the baseline's transcripts.
    baseline_evidence: tuple[Evidence, ...] = Field((), repr=False)
    # By the digest of a text that has masks, the variable that each of them stands for.
    redactions: dict[str, tuple[str, ...]] = Field(default_factory=dict, repr=False)

    def trials_by_case(self) -> dict[str, list[CaseResult]]:
        trials: dict[str, list[CaseResult]] = {}
        for result in self.results:
            trials.setdefault(result.test_name, []).append(result)
        return trials
