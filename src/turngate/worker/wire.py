"""The facts that both ends of the worker protocol need. It is cheap to import."""

# Starts each answer. A wrapper script or `sitecustomize` can print before the worker is running.
MARK = b"\x1eturngate "

REPLY_KEYS = (
    *("text", "tool_calls", "asks", "usage"),
    *("messages", "output", "document", "retrieval_context", "stop_reason"),
)


def is_outage_status(status: int) -> bool:
    """A refused key, an empty account, a timeout, a rate limit or a server's own fault."""
    return status in (401, 402, 403, 408, 429) or 500 <= status <= 599
