"""Reads natural language: a reply's final answer, and whether it asks."""

from typing import Literal

ReplyKind = Literal["question", "confirmation", "no_action"]
