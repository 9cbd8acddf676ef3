"""One recorded conversation, whatever file it came from."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from turngate.results.transcript import Exchange, Fault
from turngate.results.usage import TokenUsage
from turngate.secrets.personal import PersonalData
from turngate.values import replace


class RecordedConversation(Struct, frozen=True):
    name: str | None
    exchanges: tuple[Exchange, ...]
    # One for each exchange, or none at all.
    usages: tuple[TokenUsage | None, ...] = ()
    trial: int | None = None
    # A last user message that got no reply, and why, where those are known.
    unanswered: str | None = None
    fault: Fault | None = None
    confirming: bool = False
    # Only a results file knows its turns: where each starts in `exchanges`, and which broke off.
    turn_starts: tuple[int, ...] = ()
    faulty_turn: int | None = None
    # Goal turns whose user had more to say than `max_exchanges` allowed.
    unfinished_turns: tuple[int, ...] = ()
    # The remaining fields are for a test from another tool, whose calls an author chose.
    is_test: bool = False
    # What a simulated user is to do, after opening with `unanswered`.
    goal: str | None = None
    user_context: Any = None
    # The keys of its checks that have no counterpart here.
    ignored: tuple[str, ...] = ()

    def masked(self) -> tuple["RecordedConversation", PersonalData]:
        personal = PersonalData(self._values())
        if not personal.kinds:
            return self, personal
        exchanges = (
            Exchange.model_validate(personal.masked(e.model_dump())) for e in self.exchanges
        )
        texts = {key: personal.masked(getattr(self, key)) for key in _OTHER_TEXTS}
        return replace(self, exchanges=tuple(exchanges), **texts), personal

    def _values(self) -> Iterator[tuple[str, Any]]:
        """Yields each value that may hold personal data, with the question that it answers.

        The user's come first, so that their stand-ins do not depend on what the agent said.
        """
        question = ""
        for exchange in self.exchanges:
            yield question, exchange.input
            question = exchange.response
        yield from (("", getattr(self, key)) for key in _OTHER_TEXTS)
        for exchange in self.exchanges:
            yield "", exchange.messages
            yield from (("", (call.args, call.result)) for call in exchange.tool_invocations)


_OTHER_TEXTS = ("unanswered", "goal", "user_context", "name")
