"""Lets the conversation under way see, and answer, the requests that Turngate sends a model."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from turngate.net.client import Request, Response


class Interceptor(Protocol):
    async def __call__(
        self,
        env: Mapping[str, str],
        request: "Request",
        send: Callable[[], Awaitable["Response"]],
        *,
        timeout: float | None,
        proxy: object,
    ) -> "Response":
        """Gives a recorded response, or the one that `send` gets."""


# Conversations share their clients, and each runs in a task of its own.
INTERCEPTOR: ContextVar[Interceptor | None] = ContextVar("interceptor", default=None)


@contextmanager
def intercepting(interceptor: Interceptor | None) -> Iterator[None]:
    token = INTERCEPTOR.set(interceptor)
    try:
        yield
    finally:
        INTERCEPTOR.reset(token)
