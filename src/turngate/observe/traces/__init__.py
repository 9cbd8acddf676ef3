"""OpenTelemetry traces: receiving spans, and reading calls, tokens and messages from them."""
