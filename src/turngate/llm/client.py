"""Asks a model for one response, in any wire format, under the retry policy."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from msgspec import Struct
from yarl import URL

from turngate.errors import NoReply, UsageError
from turngate.llm.anthropic_messages import AnthropicMessages
from turngate.llm.chat_completions import ChatCompletions
from turngate.llm.completion import (
    Completion,
    InvalidResponse,
    Message,
    RequestSetup,
    WireFormat,
)
from turngate.llm.interception import INTERCEPTOR
from turngate.llm.openai_endpoints import OPENAI_URL, chosen_api
from turngate.llm.openai_responses import Responses
from turngate.llm.parsing.request import Destination
from turngate.llm.parsing.table import read_completion
from turngate.llm.provider_errors import ProviderError
from turngate.llm.stops_and_calls import ProviderFailed
from turngate.net.client import (
    HttpClient,
    Request,
    Response,
    TransportError,
    json_bytes,
    merge_headers,
    parse_url,
    public_address,
)
from turngate.net.retry import (
    AttemptFailed,
    RetryPolicy,
    full_detail,
    retry_after,
    transport_failure,
)
from turngate.net.routes import proxy_for
from turngate.suite.agent_settings import ModelSettings
from turngate.text import excerpt


class _Provider(Struct, frozen=True):
    wire: Callable[[ModelSettings, URL, str | None], WireFormat]
    base_url: str
    # The provider's own SDK reads these variables too.
    base_url_variable: str
    key_variable: str


def _openai_wire(settings: ModelSettings, base: URL, key: str | None) -> WireFormat:
    wire = Responses if chosen_api(settings, base) == "responses" else ChatCompletions
    return wire(settings, base, key)


_PROVIDERS = {
    "openai": _Provider(_openai_wire, OPENAI_URL, "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": _Provider(
        AnthropicMessages, "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    ),
}


class ModelClient:
    """Asks the model of an agent, judge or simulator. Raises `UsageError` for a bad address."""

    def __init__(self, settings: ModelSettings, env: Mapping[str, str], role: str) -> None:
        provider = _PROVIDERS[settings.type]
        # A blank `base_url` comes from an empty variable, and must not fall back to the provider.
        address, name = settings.base_url, f"{role}.base_url"
        if address is None:
            name = provider.base_url_variable
            address = env.get(name) or provider.base_url
        try:
            base = parse_url(address)
        except ValueError as error:
            raise UsageError(f"{name}: {error}") from None
        official = base.origin() == URL(provider.base_url).origin()
        key = settings.api_key
        # A key that the suite does not name never goes to an address that the suite chose.
        if not key and (official or not settings.base_url):
            key = env.get(provider.key_variable)
        self.missing_key = None
        if official and not key and not settings.headers:
            self.missing_key = f"the {role} has no key: set `api_key` or {provider.key_variable}"
        self.wire = provider.wire(settings, base, key and key.strip())
        self.address = public_address(self.wire.url)
        self._destination = Destination(self.wire.api, self.address, settings.model)
        self._settings = settings
        self._headers = merge_headers(
            {"Content-Type": "application/json"}, self.wire.headers, settings.headers
        )
        self._env, self._http = env, HttpClient(env)
        self._policy = RetryPolicy(self.address, settings.max_retries)

    @property
    def sets_format(self) -> bool:
        """Says whether the suite's `parameters` set the reply's format, in place of a schema."""
        parameters = self._settings.parameters
        text = parameters.get("text")
        return "response_format" in parameters or (isinstance(text, dict) and "format" in text)

    @cached_property
    def _proxy(self) -> URL | str | None:
        try:
            return proxy_for(URL(self.wire.url), self._env)
        except ValueError:
            return "one that cannot be used"

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        """Builds a request. The suite's `parameters` override every field but the messages."""
        fields = self.wire.body(setup, messages)
        for name, value in self._settings.parameters.items():
            if isinstance(fields.get(name), dict) and isinstance(value, dict):
                fields[name] = {**fields[name], **value}
            elif name not in ("messages", self.wire.messages_key):
                fields[name] = value
        return {name: value for name, value in fields.items() if value is not None}

    async def complete(
        self, setup: RequestSetup, messages: Sequence[Message], *, deadline: float, case: str
    ) -> Completion:
        """Gets one response, retrying until the deadline. Raises `NoReply`."""
        if self.missing_key is not None:
            raise NoReply("outage", self.missing_key, lasting=True)
        body = json_bytes(self.body(setup, messages))
        request = Request("POST", self.wire.url, self._headers, body)
        return await self._policy.run(lambda: self._attempt(request), deadline=deadline, case=case)

    async def close(self) -> None:
        await self._http.close()

    async def _attempt(self, request: Request) -> Completion:
        timeout, intercept = self._settings.timeout, INTERCEPTOR.get()
        send = partial(self._http.send, request, timeout=timeout, is_last=self.wire.is_last)
        if intercept is not None:
            send = partial(intercept, self._env, request, send, timeout=timeout, proxy=self._proxy)
        try:
            response = await send()
        except TransportError as error:
            if error.cause == "too_large":
                return Completion("", (), error=f"the reply is too large to read: {error}")
            raise transport_failure(error, repeatable=True) from None
        return self.read(response)

    def read(self, response: Response) -> Completion:
        """Reads the model's reply from an HTTP response. Raises `AttemptFailed`."""
        content = response.text if response.events is None else response.events
        try:
            completion = read_completion(self._destination, response.status, content)
        except ProviderError as error:
            raise self._failure(error, retry_after(response.headers)) from None
        except ProviderFailed as error:
            raise AttemptFailed("outage", f"{self.address}: {error}", retry=True) from None
        except InvalidResponse as error:
            detail = excerpt(response.text) or None
            raise AttemptFailed(
                "outage", error.describe(self.address), detail, retry=True
            ) from None
        if completion.unknown_finish is not None:
            raise AttemptFailed("outage", f"{self.address}: {completion.unknown_finish}")
        return completion

    def _failure(self, error: ProviderError, wait: float | None) -> AttemptFailed:
        message, detail = error.describe(self.address), full_detail(error.message)
        failure = partial(AttemptFailed, detail=detail, status=error.status)
        if error.is_transient:
            return failure("outage", message, retry=True, rate_limit=error.status == 429, wait=wait)
        if error.is_outage:
            advice = f" ({error.advice})" if error.advice else ""
            return failure("outage", message + advice, endpoint_wide=True)
        return failure("crash", message)
