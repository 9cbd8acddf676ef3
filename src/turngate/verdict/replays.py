"""What replays show when a turn fails on the very responses with which the base passed."""

from msgspec import Struct

from turngate.compare.rates import WHOLE_TURN, CheckKey, passed
from turngate.verdict.controls import reproduces_recording
from turngate.verdict.turns import TurnPair

# An agent can have randomness of its own. With this many replays a side, one that is random but
# unchanged is blamed at most once in 2,000 times.
REPLAYS = 5
# With nothing to show that the base passes steadily, the head's replays must do that alone.
_REPLAYS_ALONE = 20


class Replays(Struct, frozen=True):
    """One turn of an unchanged conversation, answered from the base's recording."""

    # The checks that the recorded trial passed, and that failed in every replay here.
    lost: tuple[CheckKey, ...] = ()
    # How often the head was replayed, and how often it must be.
    head: int = 0
    needed: int = 0
    # The base's agent did not reproduce its own recording, so live trials must decide.
    base_differs: bool = False
    # The responses were for an earlier time, and only the base's agent can show that they still do.
    awaits_the_base: bool = False

    @classmethod
    def of(cls, turn: TurnPair) -> "Replays":
        if not turn.lost_on_recording:
            return cls()
        pair, replays = turn.pair, turn.pair.head.replays
        lost = tuple(
            check
            for check in turn.lost_on_recording
            if all(t.unchanged and passed(check, t.turns[turn.index]) is False for t in replays)
        )
        proofs = pair.usable_proofs
        base_differs = not all(reproduces_recording(pair, proof) for proof in proofs)
        record = turn.drop(lost[-1] if lost else WHOLE_TURN).base
        is_steady = len(proofs) >= REPLAYS or (record.always and record.trials >= REPLAYS)
        needed = min(REPLAYS if is_steady else _REPLAYS_ALONE, turn.rules.budget)
        date_moved = any(t.replay and t.replay.date_moved for t in pair.head.trials)
        return cls(lost, len(replays), needed, base_differs, date_moved and not proofs)

    @property
    def can_decide(self) -> bool:
        return bool(self.lost) and not (self.base_differs or self.awaits_the_base)

    @property
    def show_a_break(self) -> bool:
        return self.can_decide and self.head >= max(self.needed, 1)
