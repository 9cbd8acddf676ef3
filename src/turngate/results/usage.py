"""Tokens spent, request by request, and what they cost."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct
from pydantic import Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from turngate.suite.fields import Record

# Where providers and frameworks put each count, in snake case. A dot goes one level down.
_PROMPT = ("prompt_tokens", "input_tokens", "prompt_token_count")
_COMPLETION = ("completion_tokens", "output_tokens", "candidates_token_count")
_TOTAL = ("total_tokens", "total_token_count")
# Anthropic, Bedrock and Gemini leave these out of their count of the input.
_MORE_PROMPT = (
    *("cache_read_input_tokens", "cache_creation_input_tokens", "cache_write_input_tokens"),
    "tool_use_prompt_token_count",
)
_CACHE_READ = (
    "cache_read_tokens",
    "cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "cache_read_input_tokens",
    "prompt_cache_hit_tokens",
    "cached_content_token_count",
    "cached_input_tokens",
    "input_token_details.cache_read_tokens",
)
_CACHE_WRITE = (
    "cache_write_tokens",
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "input_token_details.cache_creation",
    "cache_creation_input_tokens",
    "cache_write_input_tokens",
    "input_token_details.cache_write_tokens",
)
_CACHE_WRITE_1H = ("cache_creation.ephemeral_1h_input_tokens",)


class RequestUsage(Struct, frozen=True):
    """One request to a model. Prices go by request, since a long prompt may cost more a token."""

    # Includes the tokens that were read from the cache or written to it.
    prompt_tokens: int
    completion_tokens: int
    model: str | None = None
    # The name in the request, where the response may give another.
    asked_model: str | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # The part of `cache_write_tokens` that is kept for an hour, at a higher price.
    cache_write_1h_tokens: int = 0
    # Who served it: an id such as "groq", or the endpoint's URL.
    provider: str | None = None
    # OpenAI's word for a cheaper or a faster service, such as "flex".
    service_tier: str | None = None
    # Anthropic's word for a faster service: "fast".
    speed: str | None = None
    # In dollars, where whoever reports the request knows it.
    cost: float | None = None


class TokenUsage(Record):
    # Input tokens, cached ones included.
    prompt_tokens: int = 0
    # Output tokens.
    completion_tokens: int = 0
    # Input and output together.
    total_tokens: int = 0
    # The cost in dollars. It is null, and never 0, when the price of any part is not known.
    cost: float | None = None
    # What is yet to be priced. It is never stored.
    requests: SkipJsonSchema[tuple[InstanceOf[RequestUsage], ...]] = Field(
        (), exclude=True, repr=False
    )

    @classmethod
    def of(cls, prompt_tokens: int, completion_tokens: int, **details: Any) -> "TokenUsage":
        """One request. `details` are the other fields of `RequestUsage`."""
        request = RequestUsage(prompt_tokens, completion_tokens, **details)
        return cls(
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            total_tokens=prompt_tokens + completion_tokens,
            cost=request.cost,
            requests=(request,),
        )

    @property
    def tokens(self) -> int:
        return self.total_tokens or self.prompt_tokens + self.completion_tokens


def total_usage(usages: Iterable[TokenUsage | None]) -> TokenUsage | None:
    """The sum, or None when nothing was reported. It has a cost only if every part has one."""
    known = [usage for usage in usages if usage is not None]
    if len(known) < 2:
        return known[0] if known else None
    prompt = sum(usage.prompt_tokens for usage in known)
    completion = sum(usage.completion_tokens for usage in known)
    return TokenUsage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        total_tokens=prompt + completion,
        cost=total_cost(usage.cost for usage in known if usage.tokens or usage.cost),
        requests=_requests_of(known) if any(usage.requests for usage in known) else (),
    )


def models_in(usage: TokenUsage | None) -> tuple[str, ...]:
    """Names the models of a usage that is yet to be priced, each once."""
    names = (request.model or request.asked_model for request in (usage.requests if usage else ()))
    return tuple(dict.fromkeys(filter(None, names)))


def _requests_of(usages: Iterable[TokenUsage]) -> tuple[RequestUsage, ...]:
    """A part that is priced already, or cannot be, stands as one request with no model."""
    return tuple(
        request
        for usage in usages
        for request in usage.requests or [RequestUsage(usage.tokens, 0, cost=usage.cost)]
    )


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if there is no part, or any is unknown."""
    total = None
    for cost in costs:
        if cost is None:
            return None
        total = round((total or 0.0) + cost, 12)
    return total


def reported_usage(
    usage: object, model: object = None, provider: object = None, **names: object
) -> TokenUsage | None:
    """Reads one request's `usage` in any provider's words, or a list of them.

    A request's own `model` and `provider` win over those given. `names` are the other texts of
    `RequestUsage`. Raises `ValueError`.
    """
    requests = usage if isinstance(usage, list) else [usage]
    names = {"service_tier": None, "speed": None, **names, "model": model, "provider": provider}
    return total_usage(_request(each, names) for each in requests if each is not None)


def _request(fields: object, names: Mapping[str, object]) -> TokenUsage | None:
    if not isinstance(fields, dict):
        raise ValueError('"usage" must be a dict, or a list with a dict for each request')
    fields = _by_path(fields)
    counts = [_first(fields, _PROMPT), _first(fields, _COMPLETION)]
    if counts == [None, None]:
        return None
    if not all(count is None or _is_amount(count) for count in counts):
        raise ValueError('the token counts in "usage" must be numbers, 0 or more')
    prompt, completion = (int(count or 0) for count in counts)
    if "prompt_tokens" not in fields:
        prompt += sum(_detail(fields, [name]) for name in _MORE_PROMPT)
    completion += _detail(fields, ["thoughts_token_count"])
    cache_read, cache_write = _detail(fields, _CACHE_READ), _detail(fields, _CACHE_WRITE)
    # Tokens that only the total shows are billed too. Some gateways leave the cache out of the
    # prompt, and some providers leave the model's thinking out of the completion.
    uncounted = 0 if None in counts else max(_detail(fields, _TOTAL) - prompt - completion, 0)
    if uncounted in (cache_read, cache_write, cache_read + cache_write):
        prompt += uncounted
    else:
        completion += uncounted
    cost = fields.get("cost")
    return TokenUsage.of(
        prompt,
        completion,
        **{key: _name(fields.get(key)) or _name(given) for key, given in names.items()},
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
        cache_write_1h_tokens=_detail(fields, _CACHE_WRITE_1H),
        # Gateways say 0 where they do not know.
        cost=float(cost) if cost and _is_amount(cost) else None,
    )


def _by_path(fields: Mapping[object, Any]) -> dict[str, Any]:
    """Puts names in snake case, and adds the fields one level down as `outer.inner`."""
    paths = {}
    for name, value in fields.items():
        paths[_snake_case(str(name))] = value
        if isinstance(value, dict):
            paths.update({_snake_case(f"{name}.{inner}"): value[inner] for inner in value})
    return paths


@lru_cache
def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _first(fields: Mapping[str, Any], paths: Iterable[str]) -> Any:
    for path in paths:
        if path in fields:
            return fields[path]
    return None


def _detail(fields: Mapping[str, Any], paths: Iterable[str]) -> int:
    for path in paths:
        if path in fields and fields[path] and _is_amount(fields[path]):
            return int(fields[path])
    return 0


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 2**53


def _name(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
