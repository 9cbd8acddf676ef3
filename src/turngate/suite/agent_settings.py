"""Agent and judge settings. `${VAR}` stays as typed until a run expands it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from turngate.suite.expressions import jmespath_problem
from turngate.suite.fields import (
    Amount,
    Count,
    Data,
    Flag,
    NonBlank,
    OneOrMany,
    PositiveCount,
    Reference,
    Seconds,
)
from turngate.suite.files import file_problem
from turngate.suite.matchers import matcher_mistakes
from turngate.suite.messages import in_quotes
from turngate.suite.placeholders import MESSAGE_NAMES, conversation_names, placeholder_mistakes
from turngate.suite.source import Loading, Mistake
from turngate.suite.spec import OneOf, Spec, kind_of

Provider = Literal["openai", "anthropic"]
HttpMethod = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

_MAX_RETRIES = "The most repeats of a failed request. By default 3, or 8 after a rate limit."


class PythonAgent(Spec):
    """A Python function, run in a worker process under your own interpreter."""

    type: Literal["python"] = Field(description="The kind of agent.")
    callable: Reference = Field(
        description="`module:function`, found from the suite's folder, then the working directory."
    )
    python: NonBlank | None = Field(None, description="The interpreter that runs the function.")
    env: dict[str, str] = Field({}, description="Extra environment variables.")


def command_mistakes(command: str | tuple[str, ...]) -> Iterator[Mistake]:
    if not (command if isinstance(command, str) else "".join(command[:1])).strip():
        yield ("command",), "must name a program"


class CommandAgent(Spec):
    """A program in any language that speaks JSON lines on standard input and output."""

    type: Literal["command"] = Field(description="The kind of agent.")
    command: OneOrMany[str] = Field(
        description="The command line, or its words as a list. It runs in the suite's folder."
    )
    env: dict[str, str] = Field({}, description="Extra environment variables.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        return command_mistakes(self.command)


class ReplayAgent(Spec):
    """Replies taken from a recording."""

    type: Literal["replay"] = Field(description="The kind of agent.")
    file: NonBlank = Field(description="An earlier results file, or OpenAI-form transcripts.")


class HttpRequest(Spec):
    """A request to your service. `{{ ... }}` is filled in, in the address, headers and body."""

    url: NonBlank = Field(description="Where the request goes.")
    method: HttpMethod = Field("POST", description="The HTTP method.")
    headers: dict[str, str] = Field({}, description="Headers, beside those of the agent.")
    body: Data = Field(None, description="The JSON body, written as a mapping or a list.")
    save: dict[str, NonBlank] = Field(
        {}, description="A name and the JMESPath of a response field, kept as `{{ saved.NAME }}`."
    )
    idempotent: Flag = Field(
        False, description="Sending it twice does no harm, so it is retried after any outage."
    )

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        for name, expression in self.save.items():
            if "${" not in expression and (cause := jmespath_problem(expression)):
                yield ("save", name), cause


class HttpReply(Spec):
    """Where the parts of a reply lie in the response, as JMESPath expressions.

    An event stream is read as a list of `{event, data}`.
    """

    text: NonBlank | None = Field(None, description="The reply's text, or its pieces in order.")
    tool_calls: NonBlank | None = Field(None, description="The list of tool calls.")
    asks: NonBlank | None = Field(None, description="Whether the reply asks the user something.")
    usage: NonBlank | None = Field(None, description="The object with the token counts.")
    document: NonBlank | None = Field(None, description="The document that the agent drafted.")
    retrieval_context: NonBlank | None = Field(None, description="The passages it retrieved.")
    error: NonBlank | None = Field(
        None, description="A field that, when it holds anything, means that the agent failed."
    )
    done: NonBlank | None = Field(
        None, description="True for the `{event, data}` that ends a stream."
    )
    optional: tuple[
        Literal["text", "tool_calls", "asks", "usage", "document", "retrieval_context"], ...
    ] = Field((), description="Parts that a response may lack. Any other miss is an error.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        paths = {name: path for name, path in self if isinstance(path, str)}
        if paths.keys() - {"error", "done"} and self.text is None:
            yield (), "`text` is needed as soon as any part is named"
        for name, expression in paths.items():
            if "${" not in expression and (cause := jmespath_problem(expression)):
                yield (name,), cause


class HttpService(Spec):
    """A service that Turngate starts before the first request and stops after the last."""

    command: OneOrMany[str] = Field(
        description="The command line, or its words as a list. It runs in the suite's folder."
    )
    ready: NonBlank | None = Field(
        None, description="An address that answers 2xx once it is up. By default: its port opens."
    )
    timeout: Seconds = Field(60.0, description="Seconds to wait until it is ready.")
    env: dict[str, str] = Field({}, description="Extra environment variables.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        return command_mistakes(self.command)


class HttpAgent(HttpRequest):
    """Your own service."""

    type: Literal["http"] = Field(description="The kind of agent.")
    url: NonBlank = Field(description="Where each message is sent.")
    headers: dict[str, str] = Field({}, description="Headers for every request.")
    reply: HttpReply | None = Field(None, description="Where the reply lies in the response.")
    open: HttpRequest | None = Field(None, description="A request that opens a conversation.")
    close: HttpRequest | None = Field(None, description="A request that closes a conversation.")
    start: HttpService | None = Field(None, description="Start the service for the run.")
    max_retries: Count | None = Field(None, description=_MAX_RETRIES)

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        yield from super().mistakes(loading)
        if not self.url.strip().lower().startswith(("http://", "https://", "${")):
            yield ("url",), "is not an http or https address; start it with http:// or https://"
        lasting = conversation_names(self)
        every = {**MESSAGE_NAMES, **lasting}
        for field in ("url", "headers", "body"):
            yield from placeholder_mistakes((field,), getattr(self, field), every)
            for name in ("open", "close"):
                if (request := getattr(self, name)) is not None:
                    names = every if field == "headers" else lasting
                    yield from placeholder_mistakes((name, field), getattr(request, field), names)


class ScriptedResult(Spec):
    """What a tool answers when its arguments match."""

    args: dict[str, Data] = Field({}, description="Argument matchers; none matches every call.")
    result: Data = Field(None, description="The tool's result.")
    error: str | None = Field(None, description="Makes the call fail with this message.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        return matcher_mistakes("args", self.args)


class Tool(Spec):
    """A tool offered to a model agent."""

    name: NonBlank = Field(description="The name the model calls it by.")
    description: str | None = Field(None, description="What the model is told about it.")
    parameters: dict[str, Data] | None = Field(None, description="JSON Schema of its arguments.")
    result: Data = Field(None, description="A fixed result, or the fallback for `results`.")
    results: tuple[ScriptedResult, ...] = Field((), description="Results by arguments.")
    function: Reference | None = Field(
        None, description="`module:function` or `file.py:function` that answers the call."
    )

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.function is not None and self.result is not None:
            yield ("result",), 'excludes "function"; use `results` to script some of the calls'
        for index, scripted in enumerate(self.results[:-1]):
            if not scripted.args:
                cause = "has no `args`, so it hides the results after it; put it last"
                yield ("results", index), cause


class ModelSettings(Spec):
    """A model behind a Chat Completions or Messages endpoint."""

    type: Provider = Field(description="The wire format.")
    model: NonBlank = Field(description="The model's name.")
    base_url: str | None = Field(None, description="The endpoint; the provider's own by default.")
    # Left out of every dump, since a metric's judge is stored with the results.
    api_key: str | None = Field(None, exclude=True, repr=False, description="Usually `${KEY}`.")
    headers: dict[str, str] = Field({}, exclude=True, repr=False, description="Extra headers.")
    api_version: str | None = Field(None, description="Azure OpenAI's `api-version`.")
    temperature: Amount | None = Field(None, description="Sent only when set.")
    max_tokens: PositiveCount | None = Field(None, description="The most tokens in one response.")
    parameters: dict[str, Data] = Field({}, description="More fields for the request body.")
    timeout: Seconds | None = Field(None, description="Seconds for one response.")
    max_retries: Count | None = Field(None, description=_MAX_RETRIES)


class ModelAgent(ModelSettings):
    """A model with instructions and tools. Turngate runs the tool loop."""

    instructions: str | None = Field(None, description="The system prompt.")
    instructions_file: NonBlank | None = Field(None, description="A file with the system prompt.")
    tools: tuple[Tool, ...] = Field((), description="The tools the model may call.")
    max_steps: PositiveCount = Field(12, description="The most model responses in one reply.")
    response_format: dict[str, Data] | None = Field(
        None, description="A JSON Schema that replies must follow."
    )
    stream: Flag = Field(False, description="Receive responses as server-sent events.")
    python: NonBlank | None = Field(None, description="The interpreter for tool functions.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.instructions_file is not None:
            if self.instructions is not None:
                yield ("instructions_file",), 'excludes "instructions"; keep one of them'
            elif cause := file_problem(self.instructions_file, loading.folder):
                yield ("instructions_file",), cause
        first_with: dict[str, int] = {}
        for index, tool in enumerate(self.tools):
            if first_with.setdefault(tool.name, index) != index:
                yield ("tools", index, "name"), f"duplicate tool name {in_quotes(tool.name)}"


_Agent = PythonAgent | CommandAgent | ReplayAgent | HttpAgent | ModelAgent
_AGENTS: dict[str, type[_Agent]] = {
    "python": PythonAgent,
    "command": CommandAgent,
    "replay": ReplayAgent,
    "http": HttpAgent,
    "openai": ModelAgent,
    "anthropic": ModelAgent,
}


def agent_class(fields: Any) -> type[_Agent]:
    return _AGENTS[kind_of(fields, "type", _AGENTS)]


AgentSettings = Annotated[_Agent, OneOf(agent_class, _AGENTS.values)]
