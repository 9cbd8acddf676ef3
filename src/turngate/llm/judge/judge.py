"""The LLM judge, on either provider."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from yarl import URL

from turngate.errors import NoReply
from turngate.llm.client import ModelClient
from turngate.llm.completion import Completion, Message, RequestSetup
from turngate.llm.judge import prompts
from turngate.llm.judge.protocol import Judge
from turngate.llm.judge.questions import (
    Question,
    classifying_question,
    grading_question,
    rubric_for,
    user_question,
)
from turngate.llm.judge.verdicts import InvalidAnswer, read_kind, read_verdict
from turngate.net.client import json_bytes
from turngate.processes.runtime import Runtime
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.transcript import Exchange, ReplyKind
from turngate.results.usage import TokenUsage, total_usage
from turngate.suite.action import SimulatedUser
from turngate.suite.agent_settings import ModelSettings
from turngate.suite.metrics import CodeMetric, GevalMetric
from turngate.text import excerpt, without_thinking

_STOPS = {
    "truncated": "it was cut off at the token limit; raise the judge's `max_tokens`",
    "refusal": "the model refused",
    "content_filter": "the provider's content filter stopped it",
}
# Most servers turn a schema down with a 400 or 422. Those that use a 500 say what they mean.
_ABOUT_THE_SCHEMA = re.compile(r"response.?format|output_config|schema|grammar|structured", re.I)

T = TypeVar("T")


def connect_judge(settings: ModelSettings, runtime: Runtime) -> Judge:
    """Raises `UsageError` for an address that cannot be used. Nothing is sent yet."""
    return ModelJudge(settings, runtime)


@dataclass(frozen=True, slots=True)
class _JudgeAnswer(Generic[T]):
    value: T | None
    error: str | None
    usage: TokenUsage | None

    def required(self) -> T:
        if self.value is None:
            # Whatever went wrong, it was not the agent's doing.
            raise NoReply("outage", self.error or "the judge gave no answer")
        return self.value


class ModelJudge:
    def __init__(self, settings: ModelSettings, runtime: Runtime) -> None:
        self._client = ModelClient(settings, runtime.env, "judge")
        self._seconds = max(runtime.timeout, settings.timeout or 0.0)
        self._kinds: dict[str, asyncio.Task[_JudgeAnswer[ReplyKind]]] = {}
        self._provider = settings.type
        self._takes_schemas = "response_format" not in settings.parameters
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
        answer = await self._ask(user_question(user, history), _user_message, case, tries=3)
        return answer.required()

    async def close(self) -> None:
        tasks = list(self._kinds.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    async def _ask(
        self, question: Question, read: Callable[[str], T], case: str, *, tries: int = 2
    ) -> _JudgeAnswer[T]:
        """An unreadable answer is asked for again, up to `tries` answers in all."""
        wire = self._client.wire
        messages = [wire.user_message(question.material)]
        usage = None
        while True:
            try:
                step = await self._complete(question, messages, case)
            except NoReply as fault:
                return _JudgeAnswer(None, f"the judge gave no answer: {fault.message}", usage)
            usage = total_usage((usage, step.usage))
            text = without_thinking(step.text).strip()
            stopped = step.error or _STOPS.get(step.stop_reason or "")
            try:
                if stopped:
                    raise InvalidAnswer(stopped)
                return _JudgeAnswer(read(text), None, usage)
            except InvalidAnswer as problem:
                tries -= 1
                if stopped or not tries:
                    said = f". It said: {words}" if (words := excerpt(step.text)) else ""
                    error = f"the judge's answer cannot be read: {problem}{said}"
                    return _JudgeAnswer(None, error, usage)
                if text:
                    reminder = wire.user_message(prompts.ASK_AGAIN.format(problem=problem))
                    messages += [*step.messages, reminder]
                else:
                    # Some servers reject an empty message, and some give one under a schema.
                    instructions = f"{question.instructions}\n\n{prompts.NOT_EMPTY}"
                    question = replace(question, instructions=instructions, schema=None)

    async def _complete(self, question: Question, messages: list[Message], case: str) -> Completion:
        """Asks for structured output, until the server shows that it does not take it."""
        plain = RequestSetup(question.instructions)
        if question.schema is None or not self._takes_schemas:
            return await self._send(plain, messages, case)
        schema = question.schema
        if self._provider == "openai":
            # Without `strict`, OpenAI takes a schema as advice.
            named = {"name": "verdict", "strict": True, "schema": schema}
            schema = {"type": "json_schema", "json_schema": named}
        try:
            return await self._send(replace(plain, response_schema=schema), messages, case)
        except NoReply as fault:
            if fault.kind != "crash" and not _ABOUT_THE_SCHEMA.search(fault.message):
                raise
        step = await self._send(plain, messages, case)
        # Only now is it known that the schema was at fault, and not the rest of the request.
        self._takes_schemas = False
        return step

    async def _send(self, setup: RequestSetup, messages: list[Message], case: str) -> Completion:
        deadline = asyncio.get_running_loop().time() + self._seconds
        return await self._client.complete(setup, messages, deadline=deadline, case=case)


def _user_message(answer: str) -> str:
    if not answer:
        raise InvalidAnswer("the simulated user said nothing")
    return answer


def _source(settings: ModelSettings, address: URL) -> str:
    """The model, and all else that bears on a verdict. A local server's port does not."""
    tuning = [settings.temperature, settings.max_tokens, sorted(settings.parameters.items())]
    digest = hashlib.sha256(json_bytes([address.host, address.path, *tuning])).hexdigest()[:8]
    return f"{settings.type}:{settings.model}:prompts-{prompts.VERSION}:{digest}"
