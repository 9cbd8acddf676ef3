"""Gathers evidence: puts a transcript's questions to judges, the reader and code graders."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from turngate.checks.evidence import evidence_requests
from turngate.checks.libraries import characters_in
from turngate.checks.scoring import passes
from turngate.errors import UsageError
from turngate.grading.process import GradingProcess
from turngate.grading.reader import Reader
from turngate.llm.judge.protocol import Judge
from turngate.llm.reader.files import SOURCE as READER
from turngate.processes.runtime import Runtime
from turngate.recovery import Reruns
from turngate.results.evidence import Claim, Evidence, EvidenceRequest
from turngate.results.storable import storable_value
from turngate.results.transcript import ReplyKind, Transcript
from turngate.results.usage import TokenUsage
from turngate.secrets.redaction import Redactor
from turngate.settings.resolved import RunSettings
from turngate.suite.agent_settings import ModelSettings
from turngate.suite.metrics import CodeMetric, JudgedMetric
from turngate.suite.models import Case, Suite
from turngate.suite.variables import Expanded

if TYPE_CHECKING:
    from turngate.agents.code_graders import CodeGraders

# How a judge is asked. With "reuse", a passing verdict that is already known stands. "verify" also
# has a failing verdict confirmed by a second one. "afresh" asks once and reuses nothing, so that
# the trial is independent of every other.
Asking = Literal["reuse", "verify", "afresh"]

Ask = Callable[[], Awaitable[Evidence]]


class _RedactingJudge(Struct, frozen=True):
    """A judge that is never sent a secret. It is often another provider than the agent's."""

    judge: Judge
    redactor: Redactor

    @property
    def source(self) -> str:
        return self.judge.source

    async def assess(self, request: EvidenceRequest) -> Evidence:
        evidence = await self.judge.assess(self.redactor.record(request))
        return evidence.model_copy(update={"key": request.key})

    async def classify(self, reply: str) -> ReplyKind:
        return await self.judge.classify(self.redactor.text(reply))

    async def close(self) -> None:
        await self.judge.close()


class EvidenceGatherer:
    """One suite's judges and code graders."""

    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        settings: RunSettings,
        verdicts: "VerdictCache",
        grader: GradingProcess,
    ) -> None:
        self._reruns, self._grader = Reruns(), grader
        self._suite, self._settings, self._verdicts = suite, settings, verdicts
        self._runtime = settings.runtime(suite)
        self._judges: list[tuple[ModelSettings, Expanded[ModelSettings], Judge]] = []
        self._graders: CodeGraders | None = None
        self._slots = asyncio.Semaphore(self._runtime.concurrency)
        metrics = [m for case in cases for m in case.every_metric()]
        self._references = dict.fromkeys(m.grader for m in metrics if isinstance(m, CodeMetric))
        # Connected now, so that an unset variable is found before the first request.
        for judge in (suite.judge, *(m.model for m in metrics if isinstance(m, JudgedMetric))):
            if judge is not None:
                self._judge(judge)

    @property
    def judge(self) -> Judge | None:
        """Returns the suite's judge, for classifying the replies of an action turn."""
        if self._suite.judge is None:
            return None
        resolved, judge = self._judge(self._suite.judge)
        return None if resolved.unavailable else judge

    async def start(self) -> None:
        if self._references:
            from turngate.agents.code_graders import CodeGraders

            self._graders = CodeGraders(self._runtime)
            await self._graders.start(self._references)

    async def gather(
        self,
        case: Case,
        transcript: Transcript,
        *,
        saved: Iterable[Evidence] = (),
        asking: Asking = "reuse",
        left_out: Container[int] = (),
    ) -> Sequence[Evidence]:
        """Answers the questions on all turns not `left_out`. Judges' `saved` verdicts stand."""
        own = {(item.key, item.source): item for item in saved if item.error is None}

        async def answer(request: EvidenceRequest) -> Evidence:
            if request.claim is not None:
                known = own.get((request.key, READER))
                return known or await self._verdicts.read(request.key, request.claim, self._runtime)
            ask = partial(self._ask, request)
            if isinstance(request.metric, CodeMetric) or asking == "afresh":
                return await ask()
            source = self._judge_of(request)[1].source
            ask = partial(self.confirmed_answer, request, None) if asking == "verify" else ask
            known = own.get((request.key, source))
            return known or await self._verdicts.reused_or(ask, request, source)

        size = characters_in(transcript)
        requests = await self._grader.call(evidence_requests, case, transcript, characters=size)
        return await asyncio.gather(*(answer(r) for r in requests if r.turn_index not in left_out))

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        """Asks until sure: an earlier verdict, or a judge's failing one, needs another to agree."""
        if request.claim is not None:
            return await self._verdicts.read(request.key, request.claim, self._runtime)
        first = earlier or await self._ask(request)
        is_judged = not isinstance(request.metric, CodeMetric)
        if earlier is None and not (is_judged and passes(request, first) is False):
            return first
        return await _two_of_three(first, partial(self._ask, request), request)

    async def close(self) -> None:
        closing = [self._verdicts.close(), *(judge.close() for _, _, judge in self._judges)]
        await asyncio.gather(*closing, *([self._graders.close()] if self._graders else []))

    async def _ask(self, request: EvidenceRequest) -> Evidence:
        if isinstance(request.metric, CodeMetric):
            evidence = await self._run_grader(request)
            if not evidence.outage:
                return evidence
            again = partial(self._run_grader, request)
            return await self._reruns.until_recovered(evidence, again, attrgetter("outage"))
        resolved, judge = self._judge_of(request)
        if resolved.unavailable:
            return Evidence(key=request.key, source=judge.source, error=resolved.unavailable)
        async with self._slots:
            return _storable(await judge.assess(request))

    async def _run_grader(self, request: EvidenceRequest) -> Evidence:
        assert self._graders is not None
        async with self._slots:
            return _storable(await self._graders.assess(request))

    def _count(self, usage: TokenUsage | None) -> None:
        self._verdicts.on_usage(usage)

    def _judge_of(self, request: EvidenceRequest) -> tuple[Expanded[ModelSettings], Judge]:
        own = request.metric.model if isinstance(request.metric, JudgedMetric) else None
        if (settings := own or self._suite.judge) is None:
            raise UsageError(f"{self._suite.path}: {request.case_name}: this case needs a `judge`")
        return self._judge(settings)

    def _judge(self, settings: ModelSettings) -> tuple[Expanded[ModelSettings], Judge]:
        for known, resolved, judge in self._judges:
            if known is settings or known == settings:
                return resolved, judge
        from turngate.llm.judge.judge import connect_judge

        resolved = self._settings.model(self._suite, settings, "judge")
        connected = connect_judge(resolved.settings, self._runtime, self._count)
        judge = _RedactingJudge(connected, self._settings.redactor)
        self._judges.append((settings, resolved, judge))
        return resolved, judge


def _storable(evidence: Evidence) -> Evidence:
    fields = ("reason", "details", "error")
    return evidence.model_copy(update={f: storable_value(getattr(evidence, f)) for f in fields})


class VerdictCache:
    """The verdicts of a whole run, and the one reader that all its suites share.

    A judge can slip, so only its passing verdicts are reused. The reader always answers alike.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reader: Reader | None = None
        self.on_new: Callable[[Evidence], None] = lambda _: None
        # This is called for every request that is really sent to a judge.
        self.on_usage: Callable[[TokenUsage | None], None] = lambda _: None

    def remember(self, saved: Iterable[Evidence]) -> None:
        for evidence in saved:
            if evidence.error is None:
                self._known[evidence.key, evidence.source].append(evidence)

    async def reused_or(self, ask: Ask, request: EvidenceRequest, source: str) -> Evidence:
        # Trials that gave the same reply wait for one answer, which may serve them all.
        async with self._asking[request.key]:
            known = self._known[request.key, source]
            if known and all(passes(request, evidence) for evidence in known):
                return known[0]
            evidence = await ask()
            if evidence.error is None:
                known.append(evidence)
                self.on_new(evidence)
            return evidence

    async def read(self, key: str, claim: Claim, runtime: Runtime) -> Evidence:
        async with self._asking[key]:
            if known := self._known[key, READER]:
                return known[0]

            self._reader = self._reader or Reader(runtime.env, runtime.cwd)
            evidence = await self._reader.read(key, claim)
            if evidence.error is None:
                known.append(evidence)
                self.on_new(evidence)
            return evidence

    async def close(self) -> None:
        if self._reader is not None:
            await self._reader.close()


async def _two_of_three(first: Evidence, ask: Ask, request: EvidenceRequest) -> Evidence:
    """Returns the first verdict if a second agrees with it, or else a third."""
    second = await ask()
    if second.error is None and passes(request, second) == passes(request, first):
        return first
    return second if second.error else await ask()
