"""What a report shows, whatever its format. Turns and trials count from 1 here.

Templates of users read these types, so their names are a promise: see docs/reports.md. Fields
called *sentences* mark values with backticks; the others hold text as it was.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

from turngate.compare.comparison import Verdict

TurnOutcome = Literal["passed", "failed", "errored", "skipped", "known_failure"]


class CheckView(NamedTuple):
    name: str
    # None where the check has no score, or no threshold to pass.
    score: str | None
    passed: bool | None
    # A sentence, and whatever else a code grader returned.
    reason: str
    details: object = None


class CallView(NamedTuple):
    name: str
    # Each argument's name, and its value as JSON.
    arguments: tuple[tuple[str, str], ...]
    # As in `subtract(a=5, b=3)`.
    signature: str
    result: str | None
    error: str | None
    # The agent or sub-agent that made it, when known.
    agent: str | None = None


class ExchangeView(NamedTuple):
    input: str
    response: str
    calls: tuple[CallView, ...]
    asks: bool
    # The agent that gave the reply, when known.
    agent: str | None = None
    # A check failed on this very exchange.
    went_wrong: bool = False


class TurnView(NamedTuple):
    """One turn of one trial, in full."""

    outcome: TurnOutcome
    exchanges: tuple[ExchangeView, ...]
    # A sentence on why there is no reply, and a crash's traceback with the last lines printed.
    fault: str | None
    traceback: str | None
    # The last lines that the agent printed, if the turn did not pass.
    printed: str | None = None
    # The traceback without those lines, for the comment, which anyone may read.
    public_traceback: str | None = None


class ExchangePair(NamedTuple):
    """The same exchange on both sides. None where that side's turn had ended."""

    number: int
    base: ExchangeView | None
    head: ExchangeView | None


class ConversationTurn(NamedTuple):
    turn: int
    input: str
    ground_truth: str | None
    # None where that side lacks the turn.
    base: TurnView | None
    head: TurnView | None
    # Of a goal turn, or one that took several exchanges: those that lead up to what went wrong.
    exchanges: tuple[ExchangePair, ...] = ()
    # What the simulated user wanted, on a goal turn.
    goal: str | None = None


class ConversationView(NamedTuple):
    case: str
    turns: tuple[ConversationTurn, ...]
    # Earlier and later turns that are not shown.
    omitted: int = 0
    # Where a run is shown on its own: how this trial ended and, of several, which it is.
    outcome: TurnOutcome | None = None
    trial: str = ""
    # What the case gives as said before its first turn: each message's role and text.
    history: tuple[tuple[str, str], ...] = ()


class Row(NamedTuple):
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
    # The first exchange that went wrong, in a turn that has several. `input` is then its message.
    exchange: int | None = None
    # Passes out of trials of the base commit's own agent, run beside these.
    control_rate: str | None = None
    # A mark for each recent run of the base, oldest first, as "✓✓~✓".
    history: str = ""
    # The suite's reason for letting it fail.
    known_failure: str | None = None
    printed: str | None = None


class Hint(NamedTuple):
    """A lead on how to fix a cause."""

    sentence: str
    # Lines that start with `-` or `+`, if it points at an edit.
    diff: str = ""


class CasePlace(NamedTuple):
    """The turns of one conversation that have the same cause."""

    case: str
    turns: tuple[int, ...]
    # The later turns that may fail only because those did.
    knock_ons: tuple[int, ...] = ()
    # They fail as the cause's blocking turns do, but had too few trials to block.
    unconfirmed: bool = False


class CauseView(NamedTuple):
    """One thing that went wrong, in however many turns."""

    # A sentence, such as "14 turns call `refund_order` without asking".
    title: str
    example: Row
    # The number of turns that show it, and that number with their knock-on effects.
    turns: int
    total: int
    # The turns that there is room to name, and a sentence that names them and counts the rest.
    places: tuple[CasePlace, ...]
    where: str
    hints: tuple[Hint, ...] = ()

    @property
    def omitted(self) -> int:
        return self.total - sum(len(place.turns + place.knock_ons) for place in self.places)


class Section(NamedTuple):
    key: str
    title: str
    total: int
    rows: tuple[Row, ...]
    # Sentences that name turns for which there was no room for a row.
    named: tuple[str, ...] = ()
    # Turns that are neither in `rows` nor in `named`.
    omitted: int = 0
    # Failures and suspects are also grouped by what went wrong, the largest group first.
    causes: tuple[CauseView, ...] = ()
    causes_omitted: int = 0


class Listing(NamedTuple):
    """Sentences that each say one thing about many turns."""

    entries: tuple[str, ...] = ()
    omitted: int = 0

    @property
    def total(self) -> int:
        return len(self.entries) + self.omitted


_NOTHING = Listing()


class Report(Struct, frozen=True, kw_only=True):
    suite: str
    # Sentences: the verdict, the figures under it, what they do not establish, and asides.
    headline: str
    facts: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Sentences: the tokens and dollars of the agent, the judge and the simulator.
    spending: tuple[str, ...] = ()
    conversations: tuple[ConversationView, ...] = ()
    reproduce: str | None = None
    reproduce_label: str = "Reproduce"


class ComparisonReport(Report, frozen=True, kw_only=True):
    verdict: Verdict
    # The verdict, or `regressed` where a weakened suite blocks.
    status: Verdict
    base_label: str
    head_label: str
    # What to fix, and what may be broken but had too few trials to tell.
    failures: Section
    suspects: Section
    ungraded: Listing = _NOTHING
    # What turns that do not block newly do: other calls, failed calls, no longer asking.
    cautions: Listing = _NOTHING
    # Sentences on the pass rate and on costs.
    trends: tuple[str, ...] = ()
    # Checks that were loosened or removed, and the suite's other changes.
    loosened: Listing = _NOTHING
    edits: Listing = _NOTHING
    # Fixed, flaky and the other changes that do not block. None is empty.
    others: tuple[Section, ...] = ()
    conversations_omitted: int = 0
    # The base commit whose agent gave the rows' `control_rate`.
    control_commit: str | None = None
    run_url: str | None = None
    shortened: bool = False


class TurnSummary(NamedTuple):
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
    printed: str | None = None


class CaseSummary(NamedTuple):
    name: str
    outcome: TurnOutcome
    rate: str | None
    # Sentences: each metric's mean over the turns.
    scores: tuple[str, ...]
    turns: tuple[TurnSummary, ...]


class RepeatRate(NamedTuple):
    k: str
    # The chance that at least one of k trials passes, and that all do.
    pass_at_k: str
    pass_power_k: str


class ResultsReport(Report, frozen=True, kw_only=True):
    outcome: TurnOutcome
    repeats: tuple[RepeatRate, ...]
    # The conversations that did not pass come first.
    cases: tuple[CaseSummary, ...]
    failing_omitted: int
