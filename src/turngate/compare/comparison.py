"""What changed between a baseline and a run."""

from collections.abc import Collection
from datetime import datetime
from operator import not_
from typing import Any, Literal

from msgspec import Struct
from pydantic import Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from turngate.compare.request_changes import RequestChange
from turngate.compare.tally import CommitRate, Tally
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.results.searches import EditPlace, Search
from turngate.results.summary import Summary, TurnRate
from turngate.secrets.redaction import Redactor
from turngate.suite.fields import Record
from turngate.values import replace

Verdict = Literal["pass", "regressed", "inconclusive", "no_baseline"]
ChangeKind = Literal[
    "newly_failing",
    "fixed",
    "still_failing",
    "fails_on_base",
    "known_failure",
    "score_drop",
    "flaky",
    "suspect",
    "errored",
    "added",
    "removed",
    "edited",
]
GRADING_CHANGED = "Its judge, grader or metric has changed, and now fails the base's reply too."


class BaselineInfo(Record):
    """Where a baseline came from."""

    # The base branch, where one is known.
    branch: str | None = None
    # The commit that the baseline was run on.
    commit: str | None = None
    # When it was run.
    created_at: datetime | None = None
    # How far the stored commit is behind the one that was wanted.
    commits_behind: int = 0
    # Whether it is a file that you named, a run that the action stored, or a run made just now.
    source: Literal["file", "stored", "rerun"] = "file"


class Baseline(Struct, frozen=True):
    results: RunResult
    info: BaselineInfo
    # The base branch's runs before `results`, oldest first.
    earlier: tuple[Tally, ...] = ()
    # Nothing is stored, and these are control trials of the cases that fail on the head.
    is_controls: bool = False

    @classmethod
    def of(
        cls, results: RunResult, info: BaselineInfo | None = None, lasting: Collection[str] = ()
    ) -> "Baseline":
        """Makes a baseline of a run, in which a server error is only a lack of evidence.

        Except in the `lasting` cases, which the base branch has shown to be broken.
        """
        trials = (
            t.with_faults_as("outage") if t.had_server_error and t.case not in lasting else t
            for t in results.trials
        )
        info = info or BaselineInfo(commit=results.commit, created_at=results.created_at)
        return cls(replace(results, trials=tuple(trials)), info)


class MetricChange(Record):
    # The check's name.
    name: str
    # The mean score over the baseline's graded trials, or null if it has none.
    before: float | None
    # The same for this run.
    after: float | None
    # It passed on the base and fails here.
    broke: bool = False


class ToolChange(Record):
    # The expected tools that were not called.
    missing: tuple[str, ...] = ()
    # The forbidden tools that were called.
    forbidden: tuple[str, ...] = ()
    # The names called in `base_trial`, in order.
    before: tuple[str, ...] = ()
    # The names called in `head_trial`, in order.
    after: tuple[str, ...] = ()


class Edit(Record):
    """One difference in the test itself."""

    # What was edited, such as `ground_truth` or `bleu.threshold`. It is `tool` for a renamed tool.
    field: str
    # The baseline's value, or null if it had none.
    before: Any = None
    # The new value, or null if it was removed.
    after: Any = None
    # The test now accepts more.
    loosened: bool = False


class ShownTrials(Struct, frozen=True):
    """The trial of each side that shows a change best. None where that side lacks the case."""

    base: Trial | None = None
    head: Trial | None = None

    def __eq__(self, other: object) -> bool:
        """They are not stored, so they must not set a change apart from its stored copy."""
        return isinstance(other, ShownTrials)

    def __hash__(self) -> int:
        return 0


class Change(Record):
    """What happened to one turn."""

    # The case's name.
    case: str
    # The turn's place in the head's case, or in the baseline's if it was removed.
    turn_index: int
    # What became of the turn.
    kind: ChangeKind
    # The change makes the verdict `regressed`.
    blocks: bool = False
    # The base commit's own agent does no better now, whether or not that may excuse the turn.
    on_base_too: bool = False
    # The one edit that broke the turn, where a search has found it.
    cause: EditPlace | None = None
    # The scores before and after.
    metrics: tuple[MetricChange, ...] = ()
    # The tool calls before and after.
    tools: ToolChange = Field(default_factory=ToolChange)
    # The case's first newly failing turn, on later ones that may be knock-on effects.
    follows: int | None = None
    # How the turn's own checks were edited.
    edits: tuple[Edit, ...] = ()
    # The turn's passes on the base branch, since its rate last moved. Null if the base lacks it.
    base_rate: TurnRate | None = None
    # Its passes in this run, confirming trials included.
    head_rate: TurnRate | None = None
    # Its passes on the base commit's own agent, where control trials were run.
    control_rate: TurnRate | None = None
    # Its passes in each of the base branch's last ten runs, oldest first. The last is the baseline.
    history: tuple[CommitRate, ...] = ()
    # The suite's reason for letting it fail.
    known_failure: str | None = None
    # The case's name in the baseline.
    base_case: str | None = None
    # The turn's place in the baseline's case.
    base_turn_index: int | None = None
    # The baseline's trial that shows the change best.
    base_trial: int | None = None
    # This run's trial that shows the change best.
    head_trial: int | None = None
    # An explanation, where the kind alone would mislead. Values stand in backticks.
    note: str | None = None
    # What it does that the base did not, where that does not block. Values stand in backticks.
    cautions: tuple[str, ...] = ()
    # The first of `cautions` is about a forbidden call or text.
    does_forbidden: SkipJsonSchema[bool] = Field(False, exclude=True)
    # The base's reply fails too, now that its judge, grader or metric has changed.
    grading_changed: SkipJsonSchema[bool] = Field(False, exclude=True)
    shown: SkipJsonSchema[InstanceOf[ShownTrials]] = Field(
        default_factory=ShownTrials, exclude=True, repr=False
    )

    @property
    def base_turn(self) -> GradedTurn | None:
        trial, index = self.shown.base, self.base_turn_index
        return None if trial is None or index is None else trial.turns[index]

    @property
    def head_turn(self) -> GradedTurn | None:
        return None if self.shown.head is None else self.shown.head.turns[self.turn_index]


class CasePairing(Record):
    """A case whose name or turn positions differ from the baseline's."""

    # The case's name now.
    case: str
    # Its name in the baseline.
    base_case: str
    # For each turn of the head, the baseline's turn, or null for a new one.
    base_turns: tuple[int | None, ...]


class PassRateChange(Record):
    """The share of turns that pass in live trials, and whether its fall is more than chance."""

    # The share on the base.
    before: float
    # The share in this run.
    after: float
    # The low end of the 95% interval of `after - before`.
    low: float
    # The high end of that interval.
    high: float
    # How likely such a fall is by chance.
    p_value: float
    # The fall makes the verdict `regressed`.
    blocks: bool
    # Control trials show that the base commit's own agent has declined as well.
    on_base_too: bool = False


class CostChange(Record):
    """A change in cost a conversation that exceeds the noise, or its budget."""

    # What changed.
    measure: Literal["tokens", "latency_ms", "dollars"]
    # The amount for one conversation on the base.
    before: float
    # The amount for one conversation in this run.
    after: float
    # The increase that the suite's `comparison` allows.
    budget: float | None = None
    # The increase makes the verdict `regressed`.
    blocks: bool = False


class Weakening(Record):
    """One way in which the suite checks less than on the base."""

    # The case's name, or null if it concerns the suite as a whole.
    case: str | None
    # What is no longer checked.
    sentence: str


class UntestedTools(Record):
    """The tools that the model is newly offered, and that no case calls or forbids."""

    # The names of the tools.
    names: tuple[str, ...]
    # The tools that it is no longer offered, which may be their old names.
    gone: tuple[str, ...] = ()


class Comparison(Record):
    # The suite's name.
    suite: str
    # The verdict on the whole run.
    verdict: Verdict
    # At most one for each turn, in the head's order, with removed turns last. Empty with no
    # baseline.
    changes: tuple[Change, ...] = ()
    # Where the baseline came from.
    baseline: BaselineInfo | None = None
    # The commit that was tested.
    head_commit: str | None = None
    # How many cases passed in the baseline.
    base_summary: Summary | None = None
    # How many cases passed in this run.
    head_summary: Summary
    # The share of turns that pass in live trials, and the test for a broad decline.
    pass_rate: PassRateChange | None = None
    # Each change in tokens, dollars or latency that exceeds the noise or its budget.
    costs: tuple[CostChange, ...] = ()
    # The cases that were renamed, or whose turns moved.
    pairings: tuple[CasePairing, ...] = ()
    # Changes to the suite as a whole, such as a raised budget.
    edits: tuple[Edit, ...] = ()
    # Each way in which the suite checks less than on the base. Values stand in backticks.
    weakened: tuple[str, ...] = ()
    # The same, each with its case.
    weakenings: tuple[Weakening, ...] = Field((), exclude_if=not_)
    # How many cases a filter or shard left out.
    not_run: int = 0
    # How many cases were answered wholly from the base's recordings.
    unchanged: int = 0
    # The other cases, grouped by where their model requests first differ.
    request_changes: tuple[RequestChange, ...] = ()
    # New tools that no case calls or forbids. They never block.
    untested_tools: UntestedTools | None = Field(None, exclude_if=not_)
    # Sentences for the reader. Values stand in backticks.
    notes: tuple[str, ...] = ()

    def count(self, kind: ChangeKind) -> int:
        return sum(change.kind == kind for change in self.changes)

    def with_trials(self, head: RunResult, base: RunResult | None) -> "Comparison":
        """Gives each change its two trials and its cause. The runs must be redacted."""
        causes = {(t.case, t.turn_index): s.cause for s in head.run.searches for t in s.turns}
        changes = []
        for change in self.changes:
            before = base.trial(change.base_case, change.base_trial) if base else None
            after = head.trial(change.case, change.head_trial)
            cause = causes.get((change.case, change.turn_index)) if change.blocks else None
            update = {"shown": ShownTrials(before, after), "cause": cause}
            changes.append(change.model_copy(update=update))
        return self.model_copy(update={"changes": tuple(changes)})


class ComparedRuns(Struct, frozen=True):
    """A comparison with the two runs behind it: all that a report needs."""

    comparison: Comparison
    head: RunResult
    base: RunResult | None = None

    @property
    def verdict(self) -> Verdict:
        return self.comparison.verdict

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.comparison.changes

    def with_searches(self, searches: tuple[Search, ...]) -> "ComparedRuns":
        head = replace(self.head, run=self.head.run.model_copy(update={"searches": searches}))
        return ComparedRuns(self.comparison.with_trials(head, self.base), head, self.base)

    def redacted(self, redactor: Redactor) -> "ComparedRuns":
        """Masks what the baseline holds that has since become known as a secret."""
        base = self.base and redactor.record(self.base)
        comparison = redactor.record(self.comparison)
        return ComparedRuns(comparison.with_trials(self.head, base), self.head, base)
