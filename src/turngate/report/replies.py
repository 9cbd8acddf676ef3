"""One trial's reply with its causes, as templates/html/reply.html.j2 shows it."""

from collections.abc import Iterable
from typing import NamedTuple

from turngate.report.sentences import shorten_sentence
from turngate.report.turns import CELL_CHARACTERS, turn_outcome, turn_view
from turngate.report.view import TurnView
from turngate.report.wording import failure_sentences
from turngate.results.record import GradedTurn
from turngate.text import shorten_middle

# The longest message or result that is shown. The results file has the rest.
_CHARACTERS = 20_000
_WORST_FIRST = ("failed", "skipped", "errored", "passed")


class ReplyView(NamedTuple):
    input: str
    expected: str | None
    # Sentences. A turn that passed has none.
    causes: tuple[str, ...]
    turn: TurnView

    @classmethod
    def of(cls, turn: GradedTurn) -> "ReplyView":
        return cls(
            input=shorten_middle(turn.input, _CHARACTERS),
            expected=turn.ground_truth and shorten_middle(turn.ground_truth, _CHARACTERS),
            causes=tuple(shorten_sentence(c, CELL_CHARACTERS) for c in failure_sentences(turn)),
            turn=turn_view(turn, _CHARACTERS),
        )


def telling_trial(trials: Iterable[GradedTurn]) -> GradedTurn:
    """Picks the trial that best explains why a turn did not always pass."""
    return min(trials, key=lambda turn: _WORST_FIRST.index(turn_outcome(turn)))
