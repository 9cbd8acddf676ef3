"""The HTTP client: routes, retries and server-sent events."""
