"""What requests cost, by the price list that genai-prices bundles. Nothing is downloaded."""

import asyncio

from turngate.results.usage import RequestUsage, TokenUsage, total_cost


async def priced(usage: TokenUsage | None) -> TokenUsage | None:
    """The usage with its cost, if the price of every request in it is known."""
    if usage is None or not usage.requests:
        return usage
    requests = [each for each in usage.requests if each.prompt_tokens or each.completion_tokens]
    cost = usage.cost
    if cost is None and all(each.cost or each.model for each in requests):
        cost = await asyncio.to_thread(total_cost, map(_price, requests))
    return usage.model_copy(update={"cost": cost, "requests": ()})


def _price(request: RequestUsage) -> float | None:
    from genai_prices import Usage, calc_price

    if request.cost is not None or request.model is None:
        return request.cost
    tokens = Usage(
        input_tokens=request.prompt_tokens,
        output_tokens=request.completion_tokens,
        cache_read_tokens=request.cache_read_tokens,
        cache_write_tokens=request.cache_write_tokens,
    )
    try:
        return float(calc_price(tokens, request.model).total_price) or None
    except (LookupError, ValueError):
        return None
