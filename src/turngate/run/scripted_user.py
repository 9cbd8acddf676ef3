"""Plays the user of an action turn, answering only from the suite's script."""

import json
import re
from typing import Any

from turngate.errors import NoReply
from turngate.patterns import PatternTimeout, pattern_matches
from turngate.results.transcript import ReplyKind
from turngate.suite.action import Action
from turngate.suite.matchers import as_matcher


class ScriptedUser:
    """Make one for each turn of each trial: it remembers which answers it has given."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._clarification = action.clarification_reply
        self._set_answers = iter(action.set_answers)
        self._used_patterns: set[str] = set()

    def scripted_answer(self, text: str, kind: ReplyKind) -> str | None:
        """Returns the script's answer to a question, if it has one. Raises `NoReply`."""
        if kind == "no_action":
            return None
        if self._clarification is not None:
            answer, self._clarification = self._clarification, None
            return answer
        return self._answer_by_pattern(text) or next(self._set_answers, None)

    def fallback(self) -> str:
        return self._action.default_reply or _built_reply(self._action)

    def _answer_by_pattern(self, text: str) -> str | None:
        answers = self._action.clarifying_answers
        if not answers:
            return None
        # "Got the period. Which charts?" is about charts, so the questions are searched first,
        # and an answer that was already given comes last.
        sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？؟\n])", text)
        questions = " ".join(s for s in sentences if any(mark in s for mark in "?？؟"))
        patterns = sorted(answers, key=self._used_patterns.__contains__)
        try:
            for searched in filter(None, (questions, text)):
                for pattern in patterns:
                    if pattern_matches(pattern, searched, ignore_case=True):
                        self._used_patterns.add(pattern)
                        return answers[pattern]
        except PatternTimeout as timeout:
            cause = f"`clarifying_answers`: {timeout}; simplify it"
            raise NoReply("timeout", cause, lasting=True) from None
        return None


def _built_reply(action: Action) -> str:
    sentences = []
    if (document := action.document) is not None:
        if document.visualizations:
            charts = ", ".join(chart.title or chart.id for chart in document.visualizations)
            sentences.append(f"Include these charts: {charts}.")
        if document.period is not None:
            sentences.append(f"The period is {document.period.start} to {document.period.end}.")
    if details := _spoken_fields(action.args or {}):
        sentences.append(f"Use these details ({'; '.join(details)}).")
    if sentences:
        sentences.append("The rest is your choice.")
    return " ".join([*sentences, "Please go ahead now."])


def _spoken_fields(fields: dict[str, Any], *, literal: bool = False) -> list[str]:
    spoken = ((key, _spoken(value, literal=literal)) for key, value in fields.items())
    return [f"{key}: {value}" for key, value in spoken if value is not None]


def _spoken(expected: Any, *, literal: bool) -> str | None:
    """Returns a value as a user would say it, or None for a pattern, which names no value."""
    kind, value = (None, expected) if literal else as_matcher(expected)
    if kind == "regex":
        return None
    if kind == "any_of" and isinstance(value, list | tuple):
        return next(filter(None, (_spoken(one, literal=False) for one in value)), None)
    if kind == "between" and isinstance(value, list | tuple):
        return _spoken(next((end for end in value if end is not None), None), literal=True)
    literal = literal or kind == "literal"
    if value and isinstance(value, dict):
        fields = _spoken_fields(value, literal=literal)
        return f"{{{', '.join(fields)}}}" if fields else None
    if value and isinstance(value, list | tuple):
        items = [_spoken(item, literal=literal) for item in value]
        return None if None in items else f"[{', '.join(filter(None, items))}]"
    return value if value and isinstance(value, str) else json.dumps(value, default=str)
