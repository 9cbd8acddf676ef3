"""The `replay` agent: answers from a recording, and never guesses.

Where the recording has no answer, the fault is an `outage`: nothing is known of the agent.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from turngate.agents.protocol import Agent, AgentSession, Conversation, UserMessage
from turngate.agents.transcripts import RecordedConversation, read_transcripts
from turngate.errors import NoReply
from turngate.processes.runtime import Runtime
from turngate.results.transcript import Reply
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.fields import NonBlank
from turngate.text import excerpt


class ReplayAgent(AgentSettings):
    """Replies taken from a recording."""

    type: Literal["replay"] = Field(description="The kind of agent.")
    file: NonBlank = Field(description="An earlier results file, or OpenAI-form transcripts.")

    def named_files(self) -> list[str]:
        return [self.file]


def connect(settings: ReplayAgent, runtime: Runtime) -> Agent:
    return ReplayConnector(settings.file, runtime.folder / settings.file)


class ReplayConnector:
    def __init__(self, label: str, path: Path) -> None:
        self._label = label
        self._path = path
        self._by_name: defaultdict[str | None, list[RecordedConversation]] = defaultdict(list)
        self._by_opening: defaultdict[str, list[RecordedConversation]] = defaultdict(list)

    async def start(self) -> None:
        for recording in read_transcripts(self._path):
            self._by_name[recording.name].append(recording)
            for opening in _inputs(recording)[:1]:
                self._by_opening[opening].append(recording)

    async def open(self, conversation: Conversation) -> AgentSession:
        inputs = list(map(_comparable, conversation.inputs))
        past = [_comparable(exchange.input) for exchange in conversation.history]
        openings = (self._by_opening.get(text) for text in (*past[:1], *inputs[:1]))
        candidates = self._by_name.get(conversation.case) or next(filter(None, openings), None)
        if not candidates:
            raise _no_answer(f"{self._label} has no recording with this case's name or first input")
        recording = _for_trial(_closest(candidates, inputs), conversation.trial)
        # A whole chat log holds the case's `history` too, and a results file does not.
        is_whole = _inputs(recording)[: len(past)] == past and not recording.turn_starts
        return ReplaySession(self._label, recording, inputs, len(past) if is_whole else 0)

    async def close(self) -> None:
        pass


def _no_answer(message: str) -> NoReply:
    return NoReply("outage", message, lasting=True)


def _comparable(text: str) -> str:
    """Some systems store an accent apart from its letter, which looks the same."""
    return unicodedata.normalize("NFC", text.strip())


def _inputs(recording: RecordedConversation) -> list[str]:
    texts = [*(exchange.input for exchange in recording.exchanges), recording.unanswered]
    return [_comparable(text) for text in texts if text is not None]


def _closest(
    candidates: Sequence[RecordedConversation], inputs: Sequence[str]
) -> list[RecordedConversation]:
    """Different conversations may open alike. Keeps those that follow the case furthest."""

    def fit(recording: RecordedConversation) -> tuple[int, bool]:
        recorded = _inputs(recording)
        # A recording has more inputs than the case where the scripted user spoke.
        rest = iter(recorded)
        found = sum(text in rest for text in inputs if text)
        # A trial that broke off is as much this case's as one that finished.
        if recording.fault is not None and found and recorded[0] == inputs[0]:
            found = len(inputs)
        return found, recording.name is not None or len(recording.exchanges) <= len(inputs)

    fits = [fit(recording) for recording in candidates]
    best = max(fits)
    return [recording for recording, its in zip(candidates, fits, strict=True) if its == best]


def _for_trial(candidates: Sequence[RecordedConversation], trial: int) -> RecordedConversation:
    numbered = [recording for recording in candidates if recording.trial == trial]
    if len(numbered) == 1:
        return numbered[0]
    # Confirming trials were run because of a failure, so they are no fair sample.
    cycle = [recording for recording in candidates if not recording.confirming] or candidates
    return cycle[trial % len(cycle)]


class ReplaySession:
    def __init__(
        self, label: str, recording: RecordedConversation, inputs: Sequence[str], start: int
    ) -> None:
        self._label = label
        self._recording = recording
        self._inputs = inputs
        self._position = start
        self._turn_index: int | None = None

    def recorded_message(self, turn_index: int) -> str | None:
        """What the user said next in a goal turn, or None where the turn ended."""
        recording = self._recording
        if self._position < self._end_of(turn_index):
            return recording.exchanges[self._position].input
        at_the_end = self._position >= len(recording.exchanges)
        if at_the_end and recording.fault is not None and self._broke_off_in(turn_index):
            raise self._past_the_end(recording.unanswered or "")
        if self._turn_index != turn_index:
            raise _no_answer(f"the recording in {self._label} has no message for this turn")
        return None

    def _end_of(self, turn_index: int) -> int:
        """The place of the first exchange that belongs to a later turn."""
        starts, end = self._recording.turn_starts, len(self._recording.exchanges)
        if len(starts) == len(self._inputs):
            return (*starts, end)[turn_index + 1]
        # From the back, since the user may also have said a later turn's words within this one.
        recorded = _inputs(self._recording)
        place = len(recorded)
        for text in reversed(self._inputs[turn_index + 1 :]):
            places = (each for each in range(self._position, place) if recorded[each] == text)
            place = max(places, default=place)
        return min(place, end)

    def _broke_off_in(self, turn_index: int) -> bool:
        recording = self._recording
        if len(recording.turn_starts) == len(self._inputs):
            return recording.faulty_turn == turn_index
        return _comparable(recording.unanswered or " ") not in self._inputs[turn_index + 1 :]

    async def send(self, message: UserMessage) -> Reply:
        self._turn_index = message.turn_index
        if self._position >= len(self._recording.exchanges):
            raise self._past_the_end(message.text)
        exchange = self._recording.exchanges[self._position]
        if _comparable(exchange.input) != _comparable(message.text):
            raise self._changed(exchange.input)
        usage = self._recording.usages[self._position]
        self._position += 1
        return Reply(
            text=exchange.response,
            interim_messages=exchange.interim_messages,
            tool_invocations=exchange.tool_invocations,
            asks=exchange.asks,
            usage=usage,
            document=exchange.document,
            retrieval_context=exchange.retrieval_context,
            stop_reason=exchange.stop_reason,
            errors=exchange.errors,
            agent=exchange.agent,
            calls_unknown=exchange.calls_unknown,
        )

    async def close(self) -> None:
        pass

    def _past_the_end(self, text: str) -> NoReply:
        unanswered, fault = self._recording.unanswered, self._recording.fault
        if unanswered is not None and _comparable(unanswered) != _comparable(text):
            return self._changed(unanswered)
        if fault is not None:
            # It is the recording that was interrupted, not this run.
            kind = "outage" if fault.kind == "interrupted" else fault.kind
            return NoReply(kind, fault.message, fault.detail, lasting=True)
        if unanswered is not None:
            cause = "ends with this message, which got no reply; leave the turn out"
        else:
            cause = "ends before this message; record the conversation again"
        return _no_answer(f"the recording in {self._label} {cause}")

    def _changed(self, recorded: str) -> NoReply:
        shown = excerpt(recorded, 200)
        return _no_answer(
            f'the input differs from the one in {self._label}, "{shown}"; '
            "record the conversation again"
        )
