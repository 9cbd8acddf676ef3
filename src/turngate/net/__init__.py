"""Sends HTTP requests, with proxies, certificates, retries and server-sent events."""
