"""Agent and judge settings. `${VAR}` stays as typed until a run expands it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from turngate.model.base import Amount, Flag, NonBlank, PositiveCount, Reference, Seconds, Spec

Provider = Literal["openai", "anthropic"]


class PythonAgent(Spec):
    """A Python function, run in a worker process under your own interpreter."""

    type: Literal["python"] = Field(description="The kind of agent.")
    callable: Reference = Field(
        description="`module:function`, found from the suite's folder, then the working directory."
    )
    python: NonBlank | None = Field(None, description="The interpreter that runs the function.")
    env: dict[str, str] = Field({}, description="Extra environment variables.")


class CommandAgent(Spec):
    """A program in any language that speaks JSON lines on standard input and output."""

    type: Literal["command"] = Field(description="The kind of agent.")
    command: NonBlank | tuple[str, ...] = Field(
        description="The command line, or its words as a list. It runs in the suite's folder."
    )
    env: dict[str, str] = Field({}, description="Extra environment variables.")


class ReplayAgent(Spec):
    """Replies taken from a recording."""

    type: Literal["replay"] = Field(description="The kind of agent.")
    file: NonBlank = Field(description="An earlier results file, or OpenAI-form transcripts.")


class HttpAgent(Spec):
    """Your own service."""

    type: Literal["http"] = Field(description="The kind of agent.")
    url: NonBlank = Field(description="Where each message is sent.")
    headers: dict[str, str] = Field({}, description="Headers for every request.")


class ScriptedResult(Spec):
    """What a tool answers when its arguments match."""

    args: dict[str, Any] = Field({}, description="Argument matchers; none matches every call.")
    result: Any = Field(None, description="The tool's result.")
    error: str | None = Field(None, description="Makes the call fail with this message.")


class Tool(Spec):
    """A tool offered to a model agent."""

    name: NonBlank = Field(description="The name the model calls it by.")
    description: str | None = Field(None, description="What the model is told about it.")
    parameters: dict[str, Any] | None = Field(None, description="JSON Schema of its arguments.")
    result: Any = Field(None, description="A fixed result, or the fallback for `results`.")
    results: tuple[ScriptedResult, ...] = Field((), description="Results by arguments.")
    function: Reference | None = Field(
        None, description="`module:function` or `file.py:function` that answers the call."
    )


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
    parameters: dict[str, Any] = Field({}, description="More fields for the request body.")
    timeout: Seconds | None = Field(None, description="Seconds for one response.")


class ModelAgent(ModelSettings):
    """A model with instructions and tools. Turngate runs the tool loop."""

    instructions: str | None = Field(None, description="The system prompt.")
    instructions_file: NonBlank | None = Field(None, description="A file with the system prompt.")
    tools: tuple[Tool, ...] = Field((), description="The tools the model may call.")
    max_steps: PositiveCount = Field(12, description="The most model responses in one reply.")
    response_format: dict[str, Any] | None = Field(
        None, description="A JSON Schema that replies must follow."
    )
    stream: Flag = Field(False, description="Receive responses as server-sent events.")
    python: NonBlank | None = Field(None, description="The interpreter for tool functions.")


AgentSettings = Annotated[
    PythonAgent | CommandAgent | ReplayAgent | HttpAgent | ModelAgent, Field(discriminator="type")
]
