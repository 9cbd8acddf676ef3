"""Puts a transcript's questions to the suite's judges and code graders."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from turngate.grading.evidence import evidence_requests
from turngate.model.agents import ModelSettings
from turngate.model.errors import NoReply
from turngate.model.evidence import Evidence, EvidenceRequest
from turngate.model.metrics import CodeMetric, JudgedMetric
from turngate.model.protocols import Judge, Runtime
from turngate.model.suite import Case, Suite
from turngate.model.transcript import Transcript
from turngate.runner.storable import storable_value
from turngate.workflows.setting import Resolved, resolve

if TYPE_CHECKING:
    from turngate.agents.code_graders import CodeGraders


class Verdicts:
    """Judges' answers so far. Identical input to the same judge is not paid for twice."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], Evidence] = {}
        self.on_new: Callable[[Evidence], None] = lambda _: None

    def remember(self, saved: Iterable[Evidence]) -> None:
        for evidence in saved:
            if evidence.error is None:
                self._known.setdefault((evidence.key, evidence.source), evidence)

    async def ask(self, judge: Judge, request: EvidenceRequest) -> Evidence:
        if known := self._known.get((request.key, judge.source)):
            return known
        evidence = _storable(await judge.assess(request))
        if evidence.error is None:
            self.remember([evidence])
            self.on_new(evidence)
        return evidence

    def saved(self, key: str, source: str) -> Evidence | None:
        return self._known.get((key, source))


class Assessors:
    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        runtime: Runtime,
        env: Mapping[str, str],
        verdicts: Verdicts,
    ) -> None:
        self._suite, self._runtime, self._env, self._verdicts = suite, runtime, env, verdicts
        self._judges: list[tuple[ModelSettings, Resolved[ModelSettings], Judge]] = []
        self._graders: CodeGraders | None = None
        self._slots = asyncio.Semaphore(runtime.concurrency)
        metrics = [m for case in cases for turn in case.turns for m in case.metrics_for(turn)]
        self._references = dict.fromkeys(m.grader for m in metrics if isinstance(m, CodeMetric))
        # Connected now, so that an unset variable is found before the first request.
        for settings in (suite.judge, *(m.model for m in metrics if isinstance(m, JudgedMetric))):
            if settings is not None:
                self._judge(settings)

    @property
    def secrets(self) -> list[str]:
        return [secret for _, resolved, _ in self._judges for secret in resolved.secrets]

    @property
    def judge(self) -> Judge | None:
        """The suite's judge, as the classifier or the user of an action turn."""
        if self._suite.judge is None:
            return None
        resolved, judge = self._judge(self._suite.judge)
        return None if resolved.unavailable else judge

    async def start(self) -> None:
        if self._references:
            from turngate.agents.code_graders import CodeGraders

            self._graders = CodeGraders(self._runtime)
            await self._graders.start(self._references)

    async def gather(self, case: Case, transcript: Transcript) -> Sequence[Evidence]:
        if not self._judges and self._graders is None:
            return ()
        return await asyncio.gather(*map(self._answer, evidence_requests(case, transcript)))

    async def close(self) -> None:
        closing = [judge.close() for _, _, judge in self._judges]
        await asyncio.gather(*closing, *([self._graders.close()] if self._graders else []))

    async def _answer(self, request: EvidenceRequest) -> Evidence:
        try:
            async with self._slots:
                if isinstance(request.metric, CodeMetric):
                    assert self._graders is not None
                    return _storable(await self._graders.assess(request))
                own = request.metric.model if isinstance(request.metric, JudgedMetric) else None
                return await self._judged(request, own or self._suite.judge)
        except NoReply as error:
            return Evidence(key=request.key, source="", error=error.message)

    async def _judged(self, request: EvidenceRequest, settings: ModelSettings | None) -> Evidence:
        if settings is None:
            raise NoReply("outage", "this check needs a judge, and the suite has none")
        resolved, judge = self._judge(settings)
        if resolved.unavailable and not self._verdicts.saved(request.key, judge.source):
            return Evidence(key=request.key, source=judge.source, error=resolved.unavailable)
        return await self._verdicts.ask(judge, request)

    def _judge(self, settings: ModelSettings) -> tuple[Resolved[ModelSettings], Judge]:
        for known, resolved, judge in self._judges:
            if known is settings or known == settings:
                return resolved, judge
        from turngate.judge.llm import connect_judge

        resolved = resolve(settings, self._env, f"{self._suite.path}: judge")
        judge = connect_judge(resolved.settings, self._runtime)
        self._judges.append((settings, resolved, judge))
        return resolved, judge


def _storable(evidence: Evidence) -> Evidence:
    fields = ("reason", "details", "error")
    return evidence.model_copy(update={f: storable_value(getattr(evidence, f)) for f in fields})
