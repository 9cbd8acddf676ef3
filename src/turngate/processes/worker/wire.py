"""The facts that both ends of the worker protocol need. It is cheap to import."""

# Starts each answer. A wrapper script or `sitecustomize` can print before the worker is running.
MARK = b"\x1eturngate "

REPLY_KEYS = (
    *("text", "tool_calls", "asks", "usage"),
    *("messages", "output", "document", "retrieval_context", "stop_reason", "interim_messages"),
)
