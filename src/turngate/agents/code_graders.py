"""Runs the user's grading functions in workers, and returns their answers as evidence."""

from collections.abc import Iterable
from typing import Any

from turngate.agents.user_code import result_of
from turngate.errors import NoReply
from turngate.processes.runtime import Runtime
from turngate.processes.workers import WorkerPool, retry_outages
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.storable import storable_text
from turngate.results.transcript import Exchange
from turngate.suite.metrics import CodeMetric


class CodeGraders:
    def __init__(self, runtime: Runtime) -> None:
        self._timeout = runtime.timeout
        self._workers = WorkerPool(runtime, size=runtime.concurrency)

    async def start(self, references: Iterable[str]) -> None:
        """Imports each grader and checks its parameters. Raises `UsageError`."""
        for reference in dict.fromkeys(references):
            await self._workers.check("grader", reference)

    async def assess(self, request: EvidenceRequest) -> Evidence:
        """Runs a grader. Whatever goes wrong in it is returned in `Evidence.error`."""
        assert isinstance(request.metric, CodeMetric)
        reference, source = request.metric.grader, "not loaded"
        try:
            source = await self._workers.load("grader", reference)
            verdict = await retry_outages(lambda: self._grade(reference, _context(request)))
        except NoReply as fault:
            return Evidence(
                key=request.key,
                source=source,
                error=storable_text(fault.message),
                outage=fault.kind in ("outage", "interrupted"),
                details=fault.detail and {"traceback": storable_text(fault.detail)},
            )
        return Evidence(key=request.key, source=source, **verdict)

    async def close(self) -> None:
        await self._workers.close()

    async def _grade(self, reference: str, context: dict[str, Any]) -> Any:
        async with self._workers.borrowed() as worker:
            return await result_of(
                worker, self._timeout, "grade", reference=reference, context=context
            )


def _context(request: EvidenceRequest) -> dict[str, Any]:
    return {
        "turn_input": request.input,
        "agent_response": request.response,
        "messages": request.messages,
        "ground_truth": request.ground_truth,
        "tool_invocations": list(map(dict, request.tool_invocations)),
        "retrieval_context": request.retrieval_context,
        "turn_index": request.turn_index,
        "test_case_name": request.case_name,
        "turn_config": request.turn_config,
        "history": list(map(_exchange_fields, request.history)),
        "exchanges": list(map(_exchange_fields, request.exchanges)),
    }


def _exchange_fields(exchange: Exchange) -> dict[str, Any]:
    return {
        "input": exchange.input,
        "response": exchange.final_message,
        "messages": exchange.messages,
        "tool_invocations": list(map(dict, exchange.tool_invocations)),
    }
