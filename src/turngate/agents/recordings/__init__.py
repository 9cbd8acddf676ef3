"""Recorded conversations, for the `replay` agent and `turngate record`."""
