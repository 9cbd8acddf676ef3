"""Grades a turn: metrics, tool calls and asking first. Pure."""
