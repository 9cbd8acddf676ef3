"""Gives one agent's conversations their mocks, and stops the run if a mocked tool really ran."""

import asyncio
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING

from turngate.agents.protocol import AgentSession, UserMessage
from turngate.errors import MockBypassed, NoReply
from turngate.mocks.audit import Seen, audit, seen_in
from turngate.mocks.conversation import ConversationMocks
from turngate.mocks.inventory import Inventory
from turngate.mocks.outcomes import Account
from turngate.observe.events import Call
from turngate.observe.traffic import Traffic
from turngate.observe.traffic_events import TrafficEvents
from turngate.results.transcript import Reply, Transcript
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.agents.model import ModelAgent
from turngate.suite.messages import visible
from turngate.suite.models import Case

if TYPE_CHECKING:
    from turngate.mocks.server import MockServer


class Mocking:
    def __init__(
        self, settings: AgentSettings, *, is_control: bool, head_cases: Mapping[str, Case]
    ) -> None:
        self._needs_server = not isinstance(settings, ModelAgent)
        self._is_control, self._head_cases = is_control, head_cases
        self._inventory = Inventory()
        self._server: MockServer | None = None
        self._starting = asyncio.Lock()
        self._latest: dict[tuple[str, int], ConversationMocks] = {}
        self._stop: MockBypassed | None = None

    async def open(
        self, case: Case, trial: int, traffic: Traffic, earlier: Transcript = ()
    ) -> "MockedConversation":
        """Raises `MockBypassed` once any conversation has had to stop the run."""
        mocks = ConversationMocks(
            case, self._inventory, traffic, is_control=self._is_control, head_cases=self._head_cases
        )
        mocks.continue_after(earlier)
        if self._needs_server:
            (await self._running_server()).add(mocks)
        self._latest[case.name, trial] = mocks
        self.raise_any_danger(mocks)
        return MockedConversation(self, mocks, traffic)

    def corrected(self, case: Case, trial: int, index: int, replies: list[Reply]) -> list[Reply]:
        """Corrects a turn's replies once more, since they were read anew with their late spans."""
        accounts = self._latest[case.name, trial].accounts.get(index, [])
        pairs = zip(accounts, replies, strict=False)
        known = [account.corrected(reply, self._inventory.guarded) for account, reply in pairs]
        return known + replies[len(known) :]

    def audit_late_calls(self, case: Case, trial: int, transcript: Transcript) -> None:
        """Audits a conversation again, with the calls whose spans came after its replies."""
        if mocks := self._latest.get((case.name, trial)):
            turns = list(enumerate(transcript))[mocks.first_turn :]
            exchanges = ((index, each) for index, said in turns for each in said.exchanges)
            seen = (seen_in(i, each.response, each.tool_invocations) for i, each in exchanges)
            audit(mocks, list(chain.from_iterable(seen)))
            self.raise_any_danger(mocks)

    def raise_any_danger(self, mocks: ConversationMocks) -> None:
        if self._stop is None and mocks.danger is not None:
            place = ": ".join(filter(None, (mocks.case.file, visible(mocks.case.name))))
            stopped = f"{place}: {mocks.danger}. The run was stopped."
            # The run goes on without the base's agent.
            self._stop = MockBypassed(mocks.danger if self._is_control else stopped)
        if self._stop is not None:
            raise self._stop

    def notices(self) -> Iterator[str]:
        return self._inventory.notices()

    async def close(self) -> None:
        if self._server is not None:
            await self._server.close()

    async def _running_server(self) -> "MockServer":
        async with self._starting:
            if self._server is None:
                # This loads a web server, which a model agent should not wait for.
                from turngate.mocks.server import MockServer

                self._server = MockServer()
                await self._server.start()
        return self._server


class MockedConversation:
    """Wraps a session, and audits each of its replies before the conversation goes on."""

    _inner: AgentSession

    def __init__(self, mocking: Mocking, mocks: ConversationMocks, traffic: Traffic) -> None:
        self.mocks, self._mocking, self._traffic = mocks, mocking, traffic
        self._calls: list[Seen] = []
        self._awaits_reply = False

    def around(self, inner: AgentSession) -> AgentSession:
        self._inner = inner
        return self

    async def send(self, message: UserMessage) -> Reply:
        mocks, index = self.mocks, message.turn_index
        self._end_if_stopped()
        mocks.turn_index, self._awaits_reply = index, True
        reply = await self._inner.send(message)
        self._awaits_reply = False
        mocks.inventory.has_replied = True
        mocks.inventory.offered.update(reply.toolset.tools if reply.toolset else ())
        mocks.refused_by_agent |= reply.tools_refused
        # Spans may bring this message's calls later, when its requests are no longer at hand.
        mocks.tool_definitions()
        self._calls += seen_in(index, reply.text, reply.tool_invocations)
        audit(mocks, self._calls, ((index, call) for call in reply.unconfirmed_calls))
        self._end_if_stopped()
        account = Account(tuple(mocks.calls), tuple(dict.fromkeys(mocks.refusals)))
        mocks.calls, mocks.refusals = [], []
        mocks.accounts.setdefault(index, []).append(account)
        return account.corrected(reply, mocks.inventory.guarded)

    async def close(self) -> None:
        await self._inner.close()

    async def finish(self) -> None:
        """Raises `MockBypassed`. It is called after the teardown hook, which must run anyway."""
        if self._awaits_reply:
            # A turn that crashed or hung is run again, so what it did first must be known.
            requests = await self._traffic.calls_for_message()
            observed = [(each.request, each.response) for each in requests if each.request]
            calls = (each for each in TrafficEvents().of(observed, ()) if isinstance(each, Call))
            self._calls += ((self.mocks.turn_index, call.invocation) for call in calls if call.ran)
            audit(self.mocks, self._calls)
        self.mocks.traffic = None
        self._mocking.raise_any_danger(self.mocks)

    def _end_if_stopped(self) -> None:
        try:
            self._mocking.raise_any_danger(self.mocks)
        except MockBypassed as stop:
            raise NoReply("interrupted", str(stop), lasting=True) from None
