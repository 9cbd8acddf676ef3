"""Tokens spent, and what they cost."""

from collections.abc import Iterable

from turngate.suite.fields import Record


class TokenUsage(Record):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    # In dollars. None when a model's price is not known: unknown is not zero.
    cost: float | None = None

    @classmethod
    def of(cls, prompt_tokens: int, completion_tokens: int) -> "TokenUsage":
        return cls(
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            total_tokens=prompt_tokens + completion_tokens,
        )


def total_usage(usages: Iterable[TokenUsage | None]) -> TokenUsage | None:
    """The sum, or None when nothing was reported: unknown is not zero."""
    known = [usage for usage in usages if usage is not None]
    if len(known) < 2:
        return known[0] if known else None
    return TokenUsage.of(
        sum(usage.prompt_tokens for usage in known),
        sum(usage.completion_tokens for usage in known),
    )
