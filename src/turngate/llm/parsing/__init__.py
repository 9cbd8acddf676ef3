"""Reads each provider's requests and responses, whether Turngate or an agent sent them."""
