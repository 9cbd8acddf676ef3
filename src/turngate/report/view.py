"""What a report shows, whatever its format. Turns and trials count from 1 here.

Templates of users read these types, so their names are a promise: see docs/reports.md. Fields
called *sentences* mark values with backticks; the others hold text as it was.
"""

from dataclasses import dataclass
from typing import Literal

from turngate.compare.comparison import Verdict

TurnOutcome = Literal["passed", "failed", "errored", "skipped"]


@dataclass(frozen=True, slots=True)
class Detail:
    """How much of a report is built. None is all of it."""

    # Rows for what must be fixed, and how many more conversations are at least named.
    rows: int | None = None
    names: int | None = None
    # Entries for what could not be established, and for changes to the suite.
    groups: int | None = None
    # Rows in each section that does not block, and in those that hold no news.
    minor_rows: int | None = None
    quiet_rows: int | None = None
    conversations: int | None = None
    # Of one cause, and of one message in a conversation.
    characters: int = 2_000
    # Something was dropped to fit a size limit.
    shortened: bool = False


@dataclass(frozen=True, slots=True)
class CallView:
    name: str
    # Each argument's name, and its value as JSON.
    arguments: tuple[tuple[str, str], ...]
    # As in `subtract(a=5, b=3)`.
    signature: str
    result: str | None
    error: str | None


@dataclass(frozen=True, slots=True)
class ExchangeView:
    input: str
    response: str
    calls: tuple[CallView, ...]
    asks: bool


@dataclass(frozen=True, slots=True)
class TurnView:
    """One turn of one trial, in full."""

    outcome: TurnOutcome
    exchanges: tuple[ExchangeView, ...]
    # A sentence on why there is no reply, and a crash's traceback.
    fault: str | None
    traceback: str | None


@dataclass(frozen=True, slots=True)
class TurnPair:
    turn: int
    input: str
    ground_truth: str | None
    # None where that side lacks the turn.
    base: TurnView | None
    head: TurnView | None


@dataclass(frozen=True, slots=True)
class Conversation:
    case: str
    turns: tuple[TurnPair, ...]
    # Earlier and later turns that are not shown.
    omitted: int = 0


@dataclass(frozen=True, slots=True)
class Row:
    """One turn that the reader should know about."""

    case: str
    turn: int
    # A change's kind, or `failing` where there is no baseline.
    kind: str
    blocks: bool
    input: str
    # Sentences, the most telling first.
    causes: tuple[str, ...]
    follows: int | None = None
    # Passes out of trials, as "5/5".
    base_rate: str | None = None
    head_rate: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Section:
    key: str
    title: str
    total: int
    rows: tuple[Row, ...]
    # Sentences that name turns for which there was no room for a row.
    named: tuple[str, ...] = ()
    # Turns that are neither in `rows` nor in `named`.
    omitted: int = 0


@dataclass(frozen=True, slots=True)
class Listing:
    """Sentences that each say one thing about many turns."""

    entries: tuple[str, ...] = ()
    omitted: int = 0

    @property
    def total(self) -> int:
        return len(self.entries) + self.omitted


@dataclass(frozen=True, slots=True)
class ComparisonReport:
    suite: str
    verdict: Verdict
    base_label: str
    head_label: str
    # Sentences: the verdict, the figures under it, and what they do not establish.
    headline: str
    facts: tuple[str, ...]
    warnings: tuple[str, ...]
    # What to fix, and what may be broken but had too few trials to tell.
    failures: Section
    suspects: Section
    ungraded: Listing
    # What turns that do not block newly do: other calls, failed calls, no longer asking.
    cautions: Listing
    # Sentences on the pass rate and on costs.
    trends: tuple[str, ...]
    # Checks that were loosened or removed, and the suite's other changes.
    loosened: Listing
    edits: Listing
    # Fixed, flaky and the other changes that do not block. None is empty.
    others: tuple[Section, ...]
    conversations: tuple[Conversation, ...]
    conversations_omitted: int
    notes: tuple[str, ...]
    reproduce: str | None
    reproduce_label: str
    run_url: str | None
    shortened: bool


@dataclass(frozen=True, slots=True)
class TurnSummary:
    """One turn over all the trials of a run."""

    turn: int
    outcome: TurnOutcome
    input: str
    # Sentences: each metric's score, the tools' status, and why it did not pass.
    scores: tuple[str, ...]
    tools: str | None
    causes: tuple[str, ...]
    # Passes out of trials, with repeats.
    rate: str | None


@dataclass(frozen=True, slots=True)
class CaseSummary:
    name: str
    outcome: TurnOutcome
    rate: str | None
    # Sentences: each metric's mean over the turns.
    scores: tuple[str, ...]
    turns: tuple[TurnSummary, ...]


@dataclass(frozen=True, slots=True)
class RepeatRate:
    k: str
    # The chance that at least one of k trials passes, and that all do.
    pass_at_k: str
    pass_power_k: str


@dataclass(frozen=True, slots=True)
class ResultsReport:
    suite: str
    outcome: TurnOutcome
    headline: str
    facts: tuple[str, ...]
    warnings: tuple[str, ...]
    repeats: tuple[RepeatRate, ...]
    # The conversations that did not pass come first.
    cases: tuple[CaseSummary, ...]
    failing_omitted: int
    passing_omitted: int
    notes: tuple[str, ...]
    reproduce: str | None
    reproduce_label: str
    run_url: str | None
    shortened: bool
