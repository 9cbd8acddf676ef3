"""Makes an exchange's trace the current one for an agent that uses OpenTelemetry."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FLUSH_MILLISECONDS = 2000


@contextmanager
def within_trace(traceparent: str | None) -> Iterator[None]:
    """Makes spans that start inside the block join the given trace."""
    token = None
    if traceparent is not None:
        with suppress(ImportError):
            context = importlib.import_module("opentelemetry.context")
            w3c = importlib.import_module("opentelemetry.trace.propagation.tracecontext")
            parent = w3c.TraceContextTextMapPropagator().extract({"traceparent": traceparent})
            token = context.attach(parent)
    try:
        yield
    finally:
        if token is not None:
            context.detach(token)


def send_spans() -> None:
    """Exports the finished spans now, without waiting for the next batch."""
    # With no SDK set up, the provider cannot flush.
    with suppress(Exception):
        sys.modules["opentelemetry.trace"].get_tracer_provider().force_flush(_FLUSH_MILLISECONDS)
