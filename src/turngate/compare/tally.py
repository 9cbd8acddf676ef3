"""Reduces a base run to counts, so that thirty of them cost less to read than one whole run."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache

from msgspec import Struct, field
from pydantic import Field
from pydantic_core import to_json

from turngate.compare.coverage import may_lack_calls
from turngate.compare.rates import WHOLE_TURN, CheckKey, failed_checks, rate_of
from turngate.compare.statistics import Rate, total_of
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.suite.fields import Record
from turngate.suite.mocks import mock_name_for
from turngate.suite.models import Case

# The most runs of the base branch that a verdict looks back on.
HISTORY_RUNS = 30
# The base branch runs this many trials of a case that has no history yet.
TRIALS_WITHOUT_HISTORY = 5
# These fields do not affect whether a turn passes, so editing them keeps its history.
_NOT_OF_THE_CASE = {"description", "tags", "turns", "file", "gate", "known_failure", "evaluations"}
# These count only for the tools that a turn called, so each run keeps them beside the turn's key.
_OF_MOCKS = {"mocks", "unmocked"}
_NOT_OF_THE_TURN = {"id", "line", "known_failure"}
_MARKS = {"passed": "1", "failed": "0", "errored": "-"}
_SAID = {"input", "goal", "action", "files", "retrieval_context", "mocks"}


class CommitRate(Record):
    """How often one turn passed in one run of the base branch."""

    # The commit that was run.
    commit: str | None
    # The trials in which the turn passed.
    passes: int
    # The trials in which it could be graded.
    trials: int


class _CaseMocks:
    """Digests how a case's mocks would answer some tools."""

    def __init__(self, case: Case) -> None:
        self._case, self._digests = case, dict[tuple[str, ...] | None, str]()
        self.exist = bool(case.mocks) or case.unmocked == "fail"

    def digest(self, tools: tuple[str, ...] | None) -> str:
        """None stands for any tool."""
        if tools not in self._digests:
            mocks, unmocked = self._case.mocks, self._case.unmocked
            names = (mock_name_for(mocks, tool) for tool in tools or ())
            met = [unmocked if name is None else mocks[name] for name in names]
            text = to_json((mocks, unmocked) if tools is None else met)
            self._digests[tools] = hashlib.blake2s(text, digest_size=4).hexdigest()
        return self._digests[tools]


class TurnKey(str):
    """A turn's digest. It carries its case's mocks, since they are not a part of it."""

    mocks: _CaseMocks


class Tally(Record):
    """How often each check passed in one run. Its only text is the names of tools."""

    commit: str | None = None
    created_at: datetime
    # The keys of all turns, separated by spaces.
    turns: str = Field(repr=False)
    # The trials of a turn that `counts` does not list. It passed them all.
    trials: int
    # By turn and then by check, passes and trials. The turn as a whole is the check "".
    counts: dict[str, dict[str, tuple[int, int]]] = Field(repr=False)
    # For those turns, how each first trial came out: 1, 0, or - for reused or not graded.
    marks: dict[str, str] = Field(repr=False)
    # For each turn of a case with mocks, the tools called up to it, and a digest of their mocks.
    # The tools are None where calls may have gone unseen.
    mocks: dict[str, tuple[tuple[str, ...] | None, str]] = Field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, run: RunResult) -> "Tally":
        sizes = Counter(trial.case for trial in run.trials if not trial.confirming)
        usual = Counter(sizes.values()).most_common(1)[0][0] if sizes else 0
        keys: list[str] = []
        counts, marks, mocks = {}, {}, {}
        for name, trials in run.trials_by_case.items():
            for index, key in enumerate(turn_keys(run.case_by_name[name])):
                keys.append(key)
                if key.mocks.exist:
                    tools = _tools_called(trials, index)
                    mocks[str(key)] = tools, key.mocks.digest(tools)
                turns = [trial.turns[index] for trial in trials if _is_live(trial, index)]
                is_usual = len(turns) == len(trials) == sizes[name] == usual
                if not (is_usual and all(turn.passed for turn in turns)):
                    checks = dict.fromkeys([WHOLE_TURN, *failed_checks(turns)])
                    counts[str(key)] = {_key(check): rate_of(check, turns)[:] for check in checks}
                    marks[str(key)] = "".join(
                        _MARKS[trial.turns[index].outcome] if _is_live(trial, index) else "-"
                        for trial in trials
                        if not trial.confirming
                    )
        return cls(
            commit=run.commit,
            created_at=run.created_at,
            turns=" ".join(keys),
            trials=usual,
            counts=counts,
            marks=marks,
            mocks=mocks,
        )

    @cached_property
    def ever_failed(self) -> frozenset[str]:
        """The key of each check that failed in some trial of some turn."""
        rates = (item for checks in self.counts.values() for item in checks.items())
        return frozenset(key for key, (passes, trials) in rates if passes < trials)

    def has_failed(self, check: CheckKey) -> bool:
        return _key(check) in self.ever_failed

    def _has(self, turn: TurnKey) -> bool:
        """Says whether this run had the turn as it is now written, with the same mocks to meet."""
        if turn not in _split(self.turns):
            return False
        if turn not in self.mocks:
            return not turn.mocks.exist
        tools, digest = self.mocks[turn]
        return digest == turn.mocks.digest(tools)

    def first_trials(self, turn: TurnKey) -> str | None:
        """Returns the turn's `marks`, or None if this run did not have the turn."""
        return self.marks.get(turn, "1" * self.trials) if self._has(turn) else None

    def rate(self, turn: TurnKey, check: CheckKey = WHOLE_TURN) -> Rate | None:
        """Returns None if this run did not have the turn as it is now written."""
        if not self._has(turn):
            return None
        counts = self.counts.get(turn)
        if counts is None:
            return Rate(self.trials, self.trials)
        if (key := _key(check)) in counts:
            return Rate(*counts[key])
        # The check never failed. Only trials in which the turn passed are sure to have made it.
        return Rate(*[counts[""][0]] * 2)


class CaseHistory(Struct, frozen=True, dict=True):
    """One case in the base's runs before the baseline."""

    runs: Sequence[Tally] = ()
    # As it is stored, with its secrets masked.
    case: Case | None = None
    _known: dict[tuple[int, CheckKey], list[Rate]] = field(default_factory=dict)

    @cached_property
    def keys(self) -> list[TurnKey]:
        return turn_keys(self.case) if self.case else []

    def rates(self, index: int, check: CheckKey = WHOLE_TURN) -> list[Rate]:
        if not self.runs:
            return []
        if (index, check) not in self._known:
            self._known[index, check] = rates_in(self.runs, self.keys[index], check)
        return self._known[index, check]

    def total(self, index: int) -> Rate:
        return total_of(rates_in(self.runs, self.keys[index]) if self.runs else ())


def _is_live(trial: Trial, index: int) -> bool:
    is_replayed = trial.unchanged or (trial.confirming and trial.replay is not None)
    return not (is_replayed or trial.turns[index].reused)


def _tools_called(trials: Sequence[Trial], index: int) -> tuple[str, ...] | None:
    turns = [turn for trial in trials for turn in trial.turns[: index + 1]]
    if any(map(may_lack_calls, turns)):
        return None
    return tuple(sorted({call.name for turn in turns for call in turn.tool_invocations}))


def marks_of(trials: Iterable[GradedTurn]) -> str:
    return "".join(_MARKS[turn.outcome] for turn in trials)


def turn_keys(case: Case) -> list[TurnKey]:
    """Digests each turn's checks, and all input up to it. An edit so starts its history anew."""
    so_far = hashlib.blake2s(digest_size=6)
    left_out, mocks = _NOT_OF_THE_CASE | _OF_MOCKS, _CaseMocks(case)
    so_far.update(case.model_dump_json(exclude=left_out, exclude_defaults=True).encode())
    inherited = case.model_dump_json(include={"evaluations"}, exclude_defaults=True)
    keys = []
    for turn in case.turns:
        so_far.update(turn.model_dump_json(include=_SAID, exclude_defaults=True).encode())
        key = so_far.copy()
        key.update(turn.model_dump_json(exclude=_NOT_OF_THE_TURN, exclude_defaults=True).encode())
        key.update(b"" if turn.evaluations else inherited.encode())
        keys.append(TurnKey(key.hexdigest()))
        keys[-1].mocks = mocks
    return keys


def rates_in(runs: Sequence[Tally], turn: TurnKey, check: CheckKey = WHOLE_TURN) -> list[Rate]:
    """The check's record in the last of the runs, back to where the turn was last edited."""
    rates = []
    for run in reversed(runs):
        if (rate := run.rate(turn, check)) is None:
            break
        rates.append(rate)
    return rates[::-1]


# Most runs have the same turns, so they can share one set of keys in memory.
@lru_cache(maxsize=HISTORY_RUNS)
def _split(turns: str) -> frozenset[str]:
    return frozenset(map(sys.intern, turns.split()))


@lru_cache(maxsize=4096)
def _key(check: CheckKey) -> str:
    if check == WHOLE_TURN:
        return ""
    return hashlib.blake2s(repr(check[:3]).encode(), digest_size=4).hexdigest()
