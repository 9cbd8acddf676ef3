"""The HTTP client: proxies and certificates, retries, and server-sent events."""
