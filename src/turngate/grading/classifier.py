"""Whether a reply asks the user something."""

from turngate.model.transcript import ReplyKind


def classify_reply(text: str) -> ReplyKind:
    return "question" if any(mark in text for mark in "?？¿؟") else "no_action"


def asking_sentence(text: str) -> str | None:
    return None
