"""The LLM judge, on either provider."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from yarl import URL

from turngate.judge import prompts
from turngate.judge.questions import (
    Question,
    classifying_question,
    grading_question,
    rubric_for,
    user_question,
)
from turngate.judge.verdicts import Unreadable, read_kind, read_verdict, spoken
from turngate.model.action import SimulatedUser
from turngate.model.agents import ModelSettings
from turngate.model.errors import NoReply
from turngate.model.evidence import Evidence, EvidenceRequest
from turngate.model.metrics import CodeMetric, GevalMetric
from turngate.model.protocols import Judge, Runtime
from turngate.model.transcript import Exchange, ReplyKind, TokenUsage, total_usage
from turngate.transport.client import json_bytes
from turngate.transport.completion import Completion, Setup
from turngate.transport.model_client import ModelClient
from turngate.transport.setback import excerpt

_STOPS = {
    "truncated": "it was cut off at the token limit; raise the judge's `max_tokens`",
    "refusal": "the model refused",
    "content_filter": "the provider's content filter stopped it",
}

T = TypeVar("T")


def connect_judge(settings: ModelSettings, runtime: Runtime) -> Judge:
    """Raises `UsageError` for an address that cannot be used. Nothing is sent yet."""
    return _Judge(settings, runtime)


@dataclass(frozen=True, slots=True)
class _Answer(Generic[T]):
    value: T | None
    error: str | None
    usage: TokenUsage | None

    def required(self) -> T:
        if self.value is None:
            # Whatever went wrong, it was not the agent's doing.
            raise NoReply("outage", self.error or "the judge gave no answer")
        return self.value


class _Judge:
    def __init__(self, settings: ModelSettings, runtime: Runtime) -> None:
        self._client = ModelClient(settings, runtime.env, "judge")
        self._seconds = max(runtime.timeout, settings.timeout or 0.0)
        self._kinds: dict[str, asyncio.Task[_Answer[ReplyKind]]] = {}
        self.source = _source(settings, URL(self._client.address))

    async def assess(self, request: EvidenceRequest) -> Evidence:
        metric = request.metric
        assert not isinstance(metric, CodeMetric), "code graders are not the judge's business"
        rubric = rubric_for(metric)
        evidence = Evidence(key=request.key, source=self.source)
        free_form = isinstance(metric, GevalMetric)
        if not free_form and "reply" in rubric.shown and not request.response.strip():
            # Nothing in an empty reply is unfaithful or ungrammatical, but it must not pass.
            return evidence.model_copy(update={"score": 0.0, "reason": "the reply is empty"})
        question = grading_question(request, rubric)
        passages = len(request.retrieval_context)
        answer = await self._ask(
            question,
            lambda text: read_verdict(text, question.material, rubric, passages),
            request.case_name,
        )
        found: dict[str, Any] = {"error": answer.error, "token_usage": answer.usage}
        if (verdict := answer.value) is not None:
            found["score"] = verdict.score
            found["reason"] = verdict.reason
            found["details"] = None if verdict.items is None else {"items": verdict.items}
        return evidence.model_copy(update=found)

    async def classify(self, reply: str) -> ReplyKind:
        # Kept, so that trials which say the same cannot differ by the judge's whim.
        if (task := self._kinds.get(reply)) is None:
            question = classifying_question(reply)
            asking = self._ask(
                question, lambda text: read_kind(text, question.material), reply[:200]
            )
            task = self._kinds[reply] = asyncio.create_task(asking)
        answer = await asyncio.shield(task)
        if answer.value is None and self._kinds.get(reply) is task:
            del self._kinds[reply]
        return answer.required()

    async def play_user(self, user: SimulatedUser, history: Sequence[Exchange]) -> str:
        case = history[0].input if history else ""
        answer = await self._ask(user_question(user, history), _user_message, case, again=False)
        return answer.required()

    async def close(self) -> None:
        tasks = list(self._kinds.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    async def _ask(
        self, question: Question, read: Callable[[str], T], case: str, *, again: bool = True
    ) -> _Answer[T]:
        """With `again`, an unreadable answer gets one more chance."""
        client = self._client
        prepared = client.prepare(Setup(question.instructions))
        messages = [client.wire.user_message(question.material)]
        usage = None
        while True:
            deadline = asyncio.get_running_loop().time() + self._seconds
            try:
                step = await client.complete(prepared, messages, deadline=deadline, case=case)
            except NoReply as fault:
                return _Answer(None, f"the judge gave no answer: {fault.message}", usage)
            usage = total_usage((usage, step.usage))
            try:
                return _Answer(read(_whole_text(step)), None, usage)
            except Unreadable as problem:
                if not again or step.stop_reason is not None or step.error is not None:
                    said = f". It said: {words}" if (words := excerpt(step.text)) else ""
                    error = f"the judge's answer cannot be read: {problem}{said}"
                    return _Answer(None, error, usage)
                reminder = client.wire.user_message(prompts.ASK_AGAIN.format(problem=problem))
                messages += [*step.messages, reminder]
                again = False


def _whole_text(step: Completion) -> str:
    if problem := step.error or _STOPS.get(step.stop_reason or ""):
        raise Unreadable(problem)
    return step.text


def _user_message(answer: str) -> str:
    if message := spoken(answer):
        return message
    raise Unreadable("the simulated user said nothing")


def _source(settings: ModelSettings, address: URL) -> str:
    """The model, and all else that bears on a verdict. A local server's port does not."""
    tuning = [settings.temperature, settings.max_tokens, sorted(settings.parameters.items())]
    digest = hashlib.sha256(json_bytes([address.host, address.path, *tuning])).hexdigest()[:8]
    return f"{settings.type}:{settings.model}:prompts-{prompts.VERSION}:{digest}"
