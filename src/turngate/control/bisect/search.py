"""Decides from the trials so far which subset of hunks to try next, or what has been found.

It is a pure function, which benchmarks/guilty_edits.py drives as a run does. A belief chooses the
trials, but a hunk is named only after a direct test of the turn with it and without it.
"""

from collections import deque
from collections.abc import Iterator, Sequence

from msgspec import Struct

from turngate.compare.statistics import Rate, stratified_p_value
from turngate.control.bisect.belief import Belief, Observation, Subset
from turngate.control.bisect.subsets import most_telling
from turngate.results.searches import SearchOutcome

_SURE = 0.99
# The most that Fisher's test may give, for the turn with a hunk against the turn without it.
_CHANCE = 0.01
# The change's record counts in that test, but it may have failed for something that is not in the
# base's checkout. So each side must also show its result this often there.
_LEAST_TRIALS = 3
# Free trials cost no tokens, but each may have to start the agent again.
_MOST_CLEARING, _MOST_FREE = 40, 120
_MOST_INSEPARABLE = 4
# After this many outages, more trials would only meet more of them.
MOST_UNGRADED = 3
_NO_TRIALS = Rate(0, 0)


class Break(Struct, frozen=True):
    """What is known of a broken turn before the search."""

    hunks: int
    # The turn's live record on the base branch, on the change, and in control trials.
    base: Rate
    head: Rate
    control: Rate = _NO_TRIALS
    # The base has a recording in which the turn passed.
    is_recorded: bool = False
    # The hunks that broke other turns.
    offenders: Subset = frozenset()

    @property
    def everything(self) -> Subset:
        return frozenset(range(self.hunks))


class Try(Struct, frozen=True):
    subset: Subset
    # Otherwise the trial is answered from the base's recording, and makes no model call.
    live: bool


class Contrast(Struct, frozen=True):
    """The turn's passes in two subsets that differ only in the guilty hunks."""

    with_it: Rate
    without_it: Rate
    on_recording: bool


class Found(Struct, frozen=True):
    outcome: SearchOutcome
    # The guilty hunks, if there is a `contrast` to prove it. Otherwise those still suspect.
    hunks: Subset = frozenset()
    contrast: Contrast | None = None


def next_step(broken: Break, observations: Sequence[Observation], live_left: int) -> Try | Found:
    """The next trial, or the result. A live trial is asked for only while `live_left` allows."""
    search = _Search(broken, observations)
    is_stuck = sum(each.outcome == "ungraded" for each in observations) >= MOST_UNGRADED
    if is_stuck or search.free_trials >= _MOST_FREE:
        return search.result()
    trials = (trial for trial in search.useful_trials() if live_left > 0 or not trial.live)
    return next(trials, None) or search.result()


def result_so_far(broken: Break, observations: Sequence[Observation]) -> Found:
    """What is known when the search is stopped from outside."""
    return _Search(broken, observations).result()


class _Search:
    def __init__(self, broken: Break, observations: Sequence[Observation]) -> None:
        self._broken, self._everything = broken, broken.everything
        self.free_trials = sum(not each.live for each in observations)
        self._seen = list(observations)
        self._uses_recording = broken.is_recorded and not self._recording_misleads()
        if not self._uses_recording:
            self._seen = [each for each in self._seen if each.live or each.outcome == "unrunnable"]
        # Control trials ran in the same checkout, with no hunk applied.
        self._seen += [Observation(frozenset(), "passed", live=True)] * broken.control.passes
        self._seen += [Observation(frozenset(), "failed", live=True)] * broken.control.failures
        self._belief = Belief(broken.hunks, self._seen, broken.base, broken.head, broken.offenders)

    def useful_trials(self) -> Iterator[Try]:
        """The trials that could still change the result, the most useful first."""
        if self._cannot_run(self._everything):
            return
        if not self._outcomes(self._everything) & {"passed", "failed"}:
            yield self._try(self._everything)
            return
        if clearing := self._clear_for_free():
            yield clearing
        yield from (test for test in self._tests().values() if isinstance(test, Try))
        if self._belief.likeliest[2] >= _SURE:
            return
        if (subset := most_telling(self._belief, self._broken.hunks, self._seen)) is not None:
            yield self._try(subset)
        elif isinstance(test := self._test_of_inseparable(), Try):
            yield test

    def result(self) -> Found:
        kind, likeliest, _ = self._belief.likeliest
        proved = {hunk: test for hunk, test in self._tests().items() if isinstance(test, Contrast)}
        if proved:
            hunk, contrast = next(iter(proved.items()))
            if kind in ("together", "either") and hunk in likeliest:
                return Found(kind, likeliest.intersection(proved), contrast)
            return Found("one", frozenset({hunk}), contrast)
        if any(self.useful_trials()):
            return Found("unfinished", self._suspects())
        if kind == "elsewhere" or self._cannot_run(self._everything):
            return Found("not_reproduced")
        if isinstance(test := self._test_of_inseparable(), Contrast):
            return Found("inseparable", self._suspects(), test)
        return Found("unrunnable", self._suspects())

    def _tests(self) -> dict[int, Try | Contrast | None]:
        """The direct test of each hunk that surely has a part in the break."""
        sure = (self._belief.suspicion >= _SURE).nonzero()[0].tolist()
        return {hunk: self._test(frozenset({hunk})) for hunk in sure}

    def _test_of_inseparable(self) -> Try | Contrast | None:
        suspects = self._suspects()
        return self._test(suspects) if 1 < len(suspects) <= _MOST_INSEPARABLE else None

    def _test(self, hunks: Subset) -> Try | Contrast | None:
        """Compares two subsets that differ only in these hunks. None if no such two would tell.

        They are undone in the whole change, and in less of it only if that does not run. Half of
        a rename breaks the base too, and is innocent.
        """
        kind, likeliest, _ = self._belief.likeliest
        undone = hunks | likeliest if kind == "either" else hunks
        passing = (each.subset - hunks for each in self._seen if each.outcome == "passed")
        failing = self._belief.chance_of_failing
        for without in (self._everything - undone, frozenset[int](), *passing):
            if not (self._cannot_run(without) or self._cannot_run(without | hunks)):
                would_tell = failing(without) < 0.5 < failing(without | hunks)
                return self._contrast(without, without | hunks) if would_tell else None
        return None

    def _contrast(self, without: Subset, with_it: Subset) -> Try | Contrast:
        # Both sides are live or neither is, since a recording does not show all that a model does.
        live = self._try(with_it).live or self._try(without).live
        good, own = self._rate(without, live=live), self._rate(with_it, live=live)
        bad = own.plus(self._broken.head) if live and with_it == self._everything else own
        fails_here = own.failures > own.passes and own.failures >= _LEAST_TRIALS
        passes_here = good.mostly and good.passes >= _LEAST_TRIALS
        if passes_here and fails_here and stratified_p_value({(good, bad): 1}) <= _CHANCE:
            return Contrast(bad, good, on_recording=not live)
        return Try(with_it if not fails_here or bad.trials < good.trials else without, live)

    def _clear_for_free(self) -> Try | None:
        """Halves the hunks down to those that change a request. The others pass, and are clear."""
        if not self._uses_recording or "differs" not in self._outcomes(self._everything):
            return None
        answers = {each.subset: each.outcome for each in reversed(self._seen) if not each.live}
        cleared: Subset = frozenset()
        waiting = deque([range(self._broken.hunks)])
        while waiting and self._broken.hunks > 1 and self.free_trials < _MOST_CLEARING:
            block = waiting.popleft()
            if (subset := cleared.union(block)) not in answers:
                return Try(subset, live=False)
            if answers[subset] == "passed":
                cleared = subset
            elif half := len(block) // 2:
                waiting += block[:half], block[half:]
        return None

    def _try(self, subset: Subset) -> Try:
        return Try(subset, live=not self._uses_recording or "differs" in self._outcomes(subset))

    def _recording_misleads(self) -> bool:
        """Whether a subset passes on the recording, and fails live. A time limit can do that."""
        passing = {each.subset for each in self._seen if not each.live and each.outcome == "passed"}
        rates = (self._rate(subset, live=True) for subset in passing)
        return self._everything in passing or any(r.failures > r.passes + 1 for r in rates)

    def _suspects(self) -> Subset:
        """The fewest hunks among which the cause surely is. All of them, if it may be none."""
        ranked = (-self._belief.suspicion).argsort(kind="stable").tolist()
        subsets = (frozenset(ranked[:size]) for size in range(1, len(ranked)))
        sure = (subset for subset in subsets if self._belief.chance_within(subset) >= _SURE)
        return next(sure, self._everything)

    def _outcomes(self, subset: Subset) -> set[str]:
        return {each.outcome for each in self._seen if each.subset == subset}

    def _cannot_run(self, subset: Subset) -> bool:
        outcomes = self._outcomes(subset)
        return "unrunnable" in outcomes and not outcomes & {"passed", "failed"}

    def _rate(self, subset: Subset, *, live: bool) -> Rate:
        outcomes = [o.outcome for o in self._seen if o.subset == subset and o.live == live]
        passes = outcomes.count("passed")
        return Rate(passes, passes + outcomes.count("failed"))
