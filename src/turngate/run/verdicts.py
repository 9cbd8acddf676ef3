"""When a judge's verdict is reused, and when it is asked for afresh."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable

from turngate.checks.scoring import score_evidence
from turngate.results.evidence import Evidence, EvidenceRequest

Ask = Callable[[], Awaitable[Evidence]]


def passes(request: EvidenceRequest, evidence: Evidence) -> bool | None:
    return score_evidence(request.metric, evidence).passed


class Verdicts:
    """Only a pass is reused. A judge can slip, so each failure is a verdict of its own."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.on_new: Callable[[Evidence], None] = lambda _: None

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


async def two_of_three(first: Evidence, ask: Ask, request: EvidenceRequest) -> Evidence:
    """The first verdict if a second agrees with it, or else a third."""
    second = await ask()
    if second.error is None and passes(request, second) == passes(request, first):
        return first
    return second if second.error else await ask()
