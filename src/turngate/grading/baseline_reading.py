"""Has the reader check a stored baseline that predates it, so that two runs can be compared."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from turngate.compare.comparison import Baseline
from turngate.grading.reader import Reader
from turngate.llm.reader.files import SOURCE
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import RunResult
from turngate.values import replace
from turngate.verdict.comparer import Comparer


def with_baseline_read(baseline: Baseline, head: RunResult, env: Mapping[str, str]) -> RunResult:
    """Returns the head, with the verdicts that a baseline from before the reader lacks.

    A reply that only the reader fails is a regression only if the reader passes the base's.
    """
    failing = (item for trial in head.trials if not trial.passed for item in trial.evidence)
    if not any(item.source == SOURCE and item.score == 0 for item in failing):
        return head
    known = {item.key for trial in head.trials for item in trial.evidence if item.error is None}
    known |= {item.key for item in head.baseline_evidence}
    questions = Comparer(baseline, head, env).questions()
    unread = [q.request for key, q in questions.items() if not q.saved and key not in known]
    # On a thread of its own, since the caller's may be running an event loop, as a notebook's is.
    with ThreadPoolExecutor(1) as thread:
        verdicts = thread.submit(asyncio.run, _read(unread, env)).result()
    return replace(head, baseline_evidence=(*head.baseline_evidence, *verdicts))


async def _read(requests: Sequence[EvidenceRequest], env: Mapping[str, str]) -> list[Evidence]:

    reader = Reader(env, Path.cwd())
    try:
        verdicts = [await reader.read(each.key, each.claim) for each in requests if each.claim]
    finally:
        await reader.close()
    return [verdict for verdict in verdicts if verdict.error is None]
