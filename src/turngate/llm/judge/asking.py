"""Puts a question to a model, with structured output where it can, until the answer is usable.

If the server accepts a request only without the JSON Schema, the rest of the run sends none.
"""

import asyncio
import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct

from turngate.errors import NoReply
from turngate.llm.client import ModelClient
from turngate.llm.completion import Completion, Message, RequestSetup
from turngate.llm.judge import prompts
from turngate.llm.judge.questions import Question
from turngate.llm.judge.verdicts import InvalidAnswer
from turngate.llm.prices import priced
from turngate.processes.runtime import Runtime
from turngate.results.usage import TokenUsage, total_usage
from turngate.suite.agent_settings import ModelSettings
from turngate.text import excerpt, without_thinking
from turngate.values import replace

_STOPS = {
    "truncated": "it was cut off at the token limit; raise the {role}'s `max_tokens`",
    "refusal": "the model refused",
    "content_filter": "the provider's content filter stopped it",
}
# Most servers turn a schema down with a 400 or 422. Those that use a 500 say what they mean.
_ABOUT_THE_SCHEMA = re.compile(r"response.?format|output_config|schema|grammar|structured", re.I)

T = TypeVar("T")
OnUsage = Callable[[TokenUsage | None], None]


class Answer(Struct, Generic[T], frozen=True):
    value: T | None
    error: str | None
    usage: TokenUsage | None

    def required(self) -> T:
        if self.value is None:
            # Whatever went wrong, it was not the agent's doing.
            raise NoReply("outage", self.error or "the model gave no answer")
        return self.value


class AskedModel:
    """The "judge" or the "simulator". Raises `UsageError` for an address that cannot be used."""

    def __init__(
        self,
        settings: ModelSettings,
        runtime: Runtime,
        role: str,
        on_usage: OnUsage = lambda _: None,
    ) -> None:
        self.client = ModelClient(settings, runtime.env, role)
        self._role, self._provider, self._on_usage = role, settings.type, on_usage
        self._seconds = max(runtime.timeout, settings.timeout or 0.0)
        self._takes_schemas = not self.client.sets_format

    async def ask(
        self, question: Question, read: Callable[[str], T], case: str, *, tries: int = 2
    ) -> Answer[T]:
        """Asks the model, and again whenever `read` refuses its answer, up to `tries` times."""
        answer = await self._ask(question, read, case, tries)
        usage = await priced(answer.usage)
        self._on_usage(usage)
        return replace(answer, usage=usage)

    async def _ask(
        self, question: Question, read: Callable[[str], T], case: str, tries: int
    ) -> Answer[T]:
        wire = self.client.wire
        messages = [wire.user_message(question.material)]
        usage = None
        while True:
            try:
                step = await self._complete(question, messages, case)
            except NoReply as fault:
                return Answer(None, f"the {self._role} gave no answer: {fault.message}", usage)
            usage = total_usage((usage, step.usage))
            text = without_thinking(step.text).strip()
            stopped = step.error or _STOPS.get(step.stop_reason or "", "").format(role=self._role)
            try:
                if stopped:
                    raise InvalidAnswer(stopped)
                return Answer(read(text), None, usage)
            except InvalidAnswer as problem:
                tries -= 1
                if stopped or not tries:
                    said = f". It said: {words}" if (words := excerpt(step.text)) else ""
                    error = f"the {self._role}'s answer cannot be read: {problem}{said}"
                    return Answer(None, error, usage)
                if text:
                    reminder = wire.user_message(question.ask_again.format(problem=problem))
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
        schema: dict[str, Any] = question.schema
        if self._provider == "openai":
            # Without `strict`, OpenAI takes a schema as advice.
            named = {"name": question.name, "strict": True, "schema": schema}
            schema = {"type": "json_schema", "json_schema": named}
        try:
            return await self._send(replace(plain, response_schema=schema), messages, case)
        except NoReply as fault:
            rejected = fault.kind == "crash" or fault.status == 400
            if not rejected and not _ABOUT_THE_SCHEMA.search(fault.message):
                raise
        step = await self._send(plain, messages, case)
        # Only now is it known that the schema was at fault, and not the rest of the request.
        self._takes_schemas = False
        return step

    async def _send(self, setup: RequestSetup, messages: list[Message], case: str) -> Completion:
        deadline = asyncio.get_running_loop().time() + self._seconds
        return await self.client.complete(setup, messages, deadline=deadline, case=case)
