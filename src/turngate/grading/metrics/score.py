"""What a metric hands back, and how it quotes text."""

from dataclasses import dataclass

QUOTED_CHARACTERS = 60


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    # What to fix. A perfect score needs none.
    reason: str | None = None


PERFECT = Score(1.0)


class CannotScore(Exception):
    """The check could not be made, which says nothing about the reply."""


def quoted(text: str, limit: int = QUOTED_CHARACTERS) -> str:
    """The start of a text on one line, in backticks that the text cannot close."""
    text = text.strip()
    line = " ".join(text[: 4 * limit].split()).replace("`", "'")
    if len(line) > limit or len(text) > 4 * limit:
        line = line[: limit - 1].rstrip() + "…"
    return f"`{line}`" if line else "an empty text"
