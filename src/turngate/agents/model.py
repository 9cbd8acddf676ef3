"""Runs a model agent's conversations: the history, and the loop of responses and tool calls."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from turngate.agents.attachments import Attachments, LoadedFile
from turngate.agents.model_tools import ModelTools, ToolSession
from turngate.agents.protocol import AgentSession, Conversation, UserMessage
from turngate.errors import UsageError
from turngate.limits import TOOL_CALLS_PER_TURN
from turngate.llm.client import ModelClient
from turngate.llm.completion import Completion, Media, Message, RequestSetup, ToolCall
from turngate.processes.runtime import Runtime
from turngate.results.toolset import Toolset, united
from turngate.results.transcript import Exchange, Reply, StopReason, ToolInvocation
from turngate.results.usage import TokenUsage, total_usage
from turngate.suite.agents.model import ModelAgent
from turngate.values import replace


class ModelConnector:
    def __init__(self, settings: ModelAgent, runtime: Runtime) -> None:
        self.max_steps = settings.max_steps
        self.client = ModelClient(settings, runtime.env, "agent")
        self.tools = ModelTools(settings, runtime)
        self.attachments = Attachments(runtime.env)
        instructions = _instructions(settings, runtime.folder)
        self.setup = RequestSetup(instructions, (), settings.response_format, settings.stream)
        self.toolset: Toolset | None = None

    async def start(self) -> None:
        self.setup = replace(self.setup, tools=await self.tools.start())
        self.toolset = Toolset.of(tool.name for tool in self.setup.tools)

    async def open(self, conversation: Conversation) -> AgentSession:
        return ModelSession(self, conversation, await self.tools.open(conversation))

    async def close(self) -> None:
        await self.tools.close()
        await self.attachments.close()
        await self.client.close()


def _instructions(settings: ModelAgent, folder: Path) -> str | None:
    name = settings.instructions_file
    if name is None:
        return settings.instructions
    try:
        return (folder / name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        cause = "it is not UTF-8; save it as UTF-8"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", str(error))
    raise UsageError(f"agent.instructions_file: cannot read {name}: {cause}")


class ModelSession:
    def __init__(
        self, agent: ModelConnector, conversation: Conversation, tools: ToolSession
    ) -> None:
        self._agent = agent
        self._tools, self._mcp = tools, tools.mcp
        self._wire = agent.client.wire
        self._case = conversation.case
        # These ids are the same in each trial, so that the requests are too.
        self._past_ids = (f"call_past{number:08}" for number in count())
        self._history = [
            message for said in conversation.history for message in self._past_messages(said)
        ]
        self._turn_index = -1
        # The messages of this turn that carry files or passages: their places and bare texts.
        self._with_context: list[tuple[int, str]] = []

    async def send(self, message: UserMessage) -> Reply:
        await self._add_user_message(message)
        reply = await self._respond(message)
        toolset = self._agent.toolset
        if self._mcp is not None:
            self._mcp.require_alive()
            toolset = united([toolset, Toolset.of(self._mcp.tools)])
        return replace(reply, toolset=toolset)

    async def _respond(self, message: UserMessage) -> Reply:
        agent = self._agent
        steps: list[Completion] = []
        calls = message.calls_made
        while True:
            setup = self._mcp.added_to(agent.setup) if self._mcp else agent.setup
            step = await agent.client.complete(
                setup, self._history, deadline=message.deadline, case=self._case
            )
            steps.append(step)
            self._history += step.messages
            calls += [call.invocation for call in step.provider_calls]
            error = _step_error(step, len(calls))
            if step.calls:
                # They count from now, since a tool may run and then meet an outage.
                named = (self._mcp.with_own_name(c) if self._mcp else c for c in step.calls)
                calls += (call.invocation for call in named)
                calls[-len(step.calls) :] = await self._answer(step, error, message.deadline)
            if error is not None or not (step.calls or step.paused):
                return _reply(steps, calls, step.stop_reason, error)
            if len(steps) >= agent.max_steps:
                error = f"the model was still calling tools at `max_steps` ({len(steps)})"
                return _reply(steps, calls, "step_limit", error)

    async def close(self) -> None:
        self._history.clear()
        if self._mcp is not None:
            await self._mcp.close()

    def _past_messages(self, exchange: Exchange) -> Iterator[Message]:
        """Converts an exchange of a case's `history`.

        Blank messages are left out, since providers reject them.
        """
        if exchange.input.strip():
            yield self._wire.user_message(exchange.input)
        said = [text for text in (*exchange.interim_messages, exchange.response) if text.strip()]
        if calls := [ToolCall(next(self._past_ids), call) for call in exchange.tool_invocations]:
            if self._mcp is not None:
                calls = [self._mcp.with_offered_name(call) for call in calls]
            yield from self._wire.assistant_messages("\n\n".join(said[:-1]), calls)
            yield from self._wire.tool_messages(calls)
            del said[:-1]
        if said:
            yield from self._wire.assistant_messages("\n\n".join(said))

    async def _add_user_message(self, message: UserMessage) -> None:
        passages: Sequence[str] = ()
        if message.turn_index != self._turn_index:
            self._turn_index = message.turn_index
            passages = message.retrieval_context
            self._drop_sources()
        if not passages and not message.files:
            self._history.append(self._wire.user_message(message.text))
            return
        files = await self._agent.attachments.load(message)
        self._with_context.append((len(self._history), message.text))
        text = _with_sources(message.text, passages, files)
        media = [
            Media(loaded.file.type, loaded.name, loaded.media_type, loaded.base64)
            for loaded in files
            if loaded.file.type != "text"
        ]
        self._history.append(self._wire.user_message(text, media))

    def _drop_sources(self) -> None:
        """Removes an earlier turn's files and passages, which are sent with their own turn only."""
        if not self._with_context:
            return
        for place, text in self._with_context:
            self._history[place] = self._wire.user_message(text)
        first, _ = self._with_context[0]
        self._history[first:] = self._wire.without_signed_thinking(self._history[first:])
        self._with_context.clear()

    async def _answer(
        self, step: Completion, error: str | None, deadline: float
    ) -> list[ToolInvocation]:
        mcp = self._mcp
        calls = [mcp.with_own_name(call) if mcp else call for call in step.calls]
        if error is None:
            answered = await self._agent.tools.answer(calls, self._tools, deadline)
        else:
            answered = [call.answered(error=f"not run: {error}") for call in calls]
        if mcp is not None:
            await mcp.after_calls(deadline)
        # Every call needs a result in the history, or the provider rejects the next request.
        self._history += self._wire.tool_messages(answered)
        return [call.invocation for call in answered]


def _with_sources(text: str, passages: Sequence[str], files: Sequence[LoadedFile]) -> str:
    parts = [f"<context>\n{passage}\n</context>" for passage in passages]
    parts += [
        f'<file name="{loaded.name}">\n{loaded.text}\n</file>'
        for loaded in files
        if loaded.file.type == "text"
    ]
    return "\n\n".join([*parts, text])


def _step_error(step: Completion, earlier_calls: int) -> str | None:
    """Explains why a response fails the turn and its calls must not be run, or gives None."""
    if step.calls and step.stop_reason is not None:
        return f"the response was stopped in the middle of its tool calls ({step.stop_reason})"
    if step.stop_reason == "truncated" and not step.text.strip():
        return "the model reached its token limit before it said anything; raise `max_tokens`"
    if earlier_calls + len(step.calls) > TOOL_CALLS_PER_TURN:
        return f"the model made more than {TOOL_CALLS_PER_TURN:,} tool calls"
    return step.error


def _usage(steps: Sequence[Completion]) -> TokenUsage | None:
    usage = total_usage(step.usage for step in steps)
    if usage is not None and any(step.messages and step.usage is None for step in steps):
        # The cost of the other responses would pass for the whole.
        return usage.model_copy(update={"cost": None, "requests": ()})
    return usage


def _reply(
    steps: Sequence[Completion],
    calls: Sequence[ToolInvocation],
    stop_reason: StopReason | None,
    error: str | None,
) -> Reply:
    said = [text for step in steps for text in (*step.interim_texts, step.text) if text.strip()]
    # The last thing it said is the reply: a model may answer beside a call, and then add nothing.
    *interim, text = said or [""]
    unread = next((form for step in steps for form in step.unread), None)
    return Reply(
        text=text,
        interim_messages=tuple(interim),
        tool_invocations=tuple(calls),
        usage=_usage(steps),
        stop_reason=stop_reason,
        errors=() if error is None else (error,),
        calls_unknown=unread and f"the model's response has {unread}, which Turngate cannot read",
    )
