"""Runs the conversation of a trial, and reruns it when an outage or a timeout spoiled it."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial

from msgspec import Struct

from turngate.checks.grade import grade_case
from turngate.errors import FaultKind
from turngate.observe.traffic import Traffic
from turngate.recovery import Reruns
from turngate.results.recording import Replay
from turngate.results.transcript import Transcript
from turngate.run.budget import Budget
from turngate.run.harness import Harness
from turngate.run.reuse import Reuse, replay_of
from turngate.suite.models import Case
from turngate.text import listed, quote
from turngate.values import replace

# Decides whether a conversation's model requests go live or are answered from a recording.
NewTraffic = Callable[[Case], Traffic]


class Attempt(Struct, frozen=True):
    """One run of a conversation. A trial takes several when an outage spoils the first."""

    transcript: Transcript
    replay: Replay | None
    # This is None for an attempt that was read from the journal.
    traffic: Traffic | None = None

    def ended_in(self, kind: FaultKind) -> bool:
        return any(turn.fault and turn.fault.kind == kind for turn in self.transcript[-1:])


def is_worth_a_rerun(case: Case, attempt: Attempt) -> bool:
    """Says whether the attempt should be thrown away and made again.

    A turn that merely failed is not rerun here: verdict/next_step.py asks for more trials of it.
    """
    fault = attempt.transcript[-1].fault
    if fault is None or fault.lasting or fault.kind not in ("outage", "timeout"):
        return False
    # A rerun takes this trial's place, and must not wipe out a forbidden call or a leak.
    turns = grade_case(case, attempt.transcript).turns
    return not any(check.forbidden for turn in turns for check in turn.checks)


class Attempts:
    """Makes the attempts of one run, and charges each to the run's budget."""

    def __init__(self, harness_of: Mapping[str, Harness], budget: Budget, reuse: Reuse) -> None:
        self._harness_of, self._budget, self._reuse = harness_of, budget, reuse
        # With `--from-turn`, these are the turns that each case takes from the baseline.
        self.earlier_turns: Mapping[str, Transcript] = {}
        # Reruns wait for this, so that they do not hold up a trial that has not been tried yet.
        self.all_started = asyncio.Event()
        self._reruns = Reruns()
        self._running_alone = asyncio.Lock()
        # For each case that answered when it was rerun, why it had not answered at first.
        self._recovered: dict[str, str] = {}

    @property
    def notices(self) -> tuple[str, ...]:
        if not self._recovered:
            return ()
        names = sorted(self._recovered)
        cause = quote(self._recovered[names[0]])
        return (f"Run again, after no reply at first ({cause}): {listed(names)}.",)

    async def run(self, case: Case, trial: int, new_traffic: NewTraffic) -> Attempt:
        """Runs the conversation once. The caller holds one of the harness's slots."""
        earlier, traffic = self.earlier_turns.get(case.name, ()), new_traffic(case)
        transcript = await self._harness_of[case.name].converse(case, trial, traffic, earlier)
        replay = await replay_of(traffic)
        self._budget.add_conversation(transcript[len(earlier) :], replay)
        if replay is None or not traffic.must_start_again:
            return Attempt(transcript, replay, traffic)
        live = await self.run(case, trial, self._reuse.live)
        return replace(live, replay=replay.model_copy(update={"saved": None}))

    async def run_alone(self, case: Case, trial: int, new_traffic: NewTraffic) -> Attempt:
        """Runs the conversation with every slot taken, so that no other one slows it."""
        async with self._running_alone, AsyncExitStack() as slots:
            for harness in dict.fromkeys(self._harness_of.values()):
                for _ in range(harness.runtime.concurrency):
                    await slots.enter_async_context(harness.slots)
            attempt = await self.run(case, trial, new_traffic)
        return await self.with_late_spans(case, trial, attempt)

    async def rerun(
        self, case: Case, trial: int, spoiled: Attempt, new_traffic: NewTraffic
    ) -> Attempt:
        await self.all_started.wait()
        again = partial(self.run_alone, case, trial, new_traffic)
        is_spoiled = partial(is_worth_a_rerun, case)
        attempt = await self._reruns.until_recovered(spoiled, again, is_spoiled)
        if attempt.transcript[-1].fault is None and (fault := spoiled.transcript[-1].fault):
            self._recovered[case.name] = fault.message
        return attempt

    async def with_late_spans(self, case: Case, trial: int, attempt: Attempt) -> Attempt:
        """Adds the calls and tokens of spans that arrived after the reply."""
        whole = await self._harness_of[case.name].completed(case, trial, attempt.transcript)
        if whole is attempt.transcript:
            return attempt
        if not (attempt.replay and attempt.replay.unchanged):
            self._budget.add_late(attempt.transcript, whole)
        return replace(attempt, transcript=whole)
