"""Reads saved conversations, ours and other tools', for `record` and the `replay` agent."""
