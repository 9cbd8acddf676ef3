"""Checks a turn's tool calls against the expected ones."""
