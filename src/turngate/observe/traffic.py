"""Follows one conversation's model requests, and answers those that a recording holds."""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec import Struct, field

from turngate.llm.traffic import ModelRequest, ModelResponse, read_request, read_response
from turngate.observe.clock import Period
from turngate.observe.fingerprint import Fingerprint
from turngate.observe.hosts import may_reuse_from
from turngate.observe.recordings import Player, RawResponse, record
from turngate.results.recording import Recording, Replay, RequestDifference
from turngate.results.usage import total_usage

# A response is reported over another connection than the agent's reply, and may be read after it.
_REPORT_LAG_SECONDS = 0.1
# A program may read the clock for its prompt while it starts.
_START_UP_SECONDS = 60
# The client's errors, but for a rejected key, a timeout and a rate limit.
_REFUSALS = frozenset(range(400, 500)) - {401, 408, 429}
_NOT_RECORDED = RawResponse(
    400,
    {"content-type": "application/json"},
    json.dumps({"error": {"message": "The base's recording does not hold this request."}}),
)


class ModelCall(Struct, eq=False, dict=True):
    """One HTTP request that may be a model's, and what came of it."""

    # In the URL and the headers, each credential is replaced by the name of its variable.
    url: str
    headers: Mapping[str, str]
    body: str
    # When the sender may have read the clock.
    periods: tuple[Period, ...]
    raw_response: RawResponse | None = None
    is_reused: bool = False
    # It was sent by a task that an earlier conversation started in the same process.
    is_left_over: bool = False
    # The name of the error that kept the response from arriving whole.
    failure: str | None = None
    # The sender stopped reading before the end, as clients also do after a stream's last event.
    was_closed: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    @cached_property
    def request(self) -> ModelRequest | None:
        """The parsed request, or None if it is not in a model's wire format."""
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(self.body), dict):
                return read_request(self.url, fields)
        return None

    @cached_property
    def fingerprint(self) -> Fingerprint:
        api = self.request.destination.api if self.request else None
        return Fingerprint.of(self.url, self.headers, self.body, self.periods, api)

    @property
    def response(self) -> ModelResponse | None:
        """The parsed response, or None while it is under way or if the sender gave up on it."""
        return self._response if self.ended.is_set() else None

    @cached_property
    def _response(self) -> ModelResponse | None:
        request, raw = self.request, self.raw_response
        if request is None:
            return None
        response = None
        if raw is not None:
            kind = raw.headers.get("content-type", "")
            response = read_response(request, raw.status, kind, raw.body.encode(errors="replace"))
            if not response.is_incomplete:
                return response
        if self.failure is not None:
            error = f"{request.destination.address} sent no whole response: {self.failure}"
            return ModelResponse(error=error, outage=True)
        return None if self.was_closed else response

    def end(self, response: RawResponse | None) -> None:
        self.raw_response = response
        self.ended.set()


class Traffic:
    """With a `base` recording, requests are answered from it until the first that is not in it.

    From there they go live, or with `never_live` they are refused.
    """

    def __init__(
        self,
        model_hosts: tuple[str, ...] = (),
        base: Recording | None = None,
        *,
        never_live: bool = False,
    ) -> None:
        self._model_hosts, self._base, self._never_live = model_hosts, base, never_live
        self._player = None if base is None else Player(base)
        self._began = time.time()
        self._calls: list[ModelCall] = []
        # How many of the calls came before the message that the agent is now answering.
        self._earlier_calls = 0
        self._has_missed = False
        self._difference: RequestDifference | None = None
        self.turn_index = 0
        self.reused_turns: set[int] = set()

    def is_interested_in(self, url: str) -> bool:
        """Whether a request of Turngate's own, whose calls are known anyway, must be announced."""
        return self._base is not None or may_reuse_from(url, self._model_hosts)

    def announce(
        self, url: str, headers: Mapping[str, str], body: str, process_start: float | None = None
    ) -> ModelCall:
        """Notes a request.

        If the returned call has no `raw_response`, the sender is to send it live.
        """
        now = time.time()
        periods = [Period(self._began, now)]
        if process_start is not None:
            periods.append(Period(process_start, min(now, process_start + _START_UP_SECONDS)))
        call = ModelCall(url, headers, body, tuple(periods))
        if self._player is not None and call.request is not None:
            self._try_to_reuse(call, self._player)
        self._calls.append(call)
        return call

    def _try_to_reuse(self, call: ModelCall, player: Player) -> None:
        if not self._has_missed:
            answer = player.answer(call.fingerprint) if self._is_reusable(call) else None
            call.is_reused, self._has_missed = answer is not None, answer is None
            if answer is not None:
                call.end(answer)
            elif place := player.difference(call.fingerprint):
                part, name = place
                self._difference = RequestDifference(
                    turn_index=self.turn_index, part=part, place=name
                )
        if self._has_missed and self._never_live:
            call.end(_NOT_RECORDED)
        if call.ended.is_set():
            self.reused_turns.add(self.turn_index)

    def _is_reusable(self, call: ModelCall) -> bool:
        """Tells whether nothing that a pull request could change stands behind the request."""
        request = call.request
        if request is None or not request.self_contained:
            return False
        # What an id stands for is known only if this very conversation was given it.
        given = (each.response.ids for each in self._calls if each.response)
        if request.references and not set(request.references) <= set().union(*given):
            return False
        hops = filter(None, (call.url, call.headers.get("proxy")))
        return all(may_reuse_from(hop, self._model_hosts) for hop in hops)

    @property
    def requests(self) -> list[ModelRequest]:
        """The model requests that the agent has sent since `begin_message`."""
        return [call.request for call in self._calls[self._earlier_calls :] if call.request]

    def begin_message(self) -> None:
        """Sets aside the requests so far, which were those of hooks or of the simulator."""
        self._earlier_calls = len(self._calls)

    @property
    def calls_so_far(self) -> list[ModelCall]:
        """The model requests that the agent has sent since `begin_message`, in order."""
        return [call for call in self._calls[self._earlier_calls :] if call.request is not None]

    async def calls_for_message(self) -> list[ModelCall]:
        """Returns `calls_so_far`, after a short wait for responses still being reported."""
        calls = self.calls_so_far
        if under_way := [call for call in calls if not call.ended.is_set()]:
            with suppress(TimeoutError):
                async with asyncio.timeout(_REPORT_LAG_SECONDS):
                    for call in under_way:
                        await call.ended.wait()
        return calls

    @property
    def must_start_again(self) -> bool:
        """Tells whether the provider refused a request that went on from reused responses.

        It may have forgotten their ids or their signatures, which is no fault of the agent.
        """
        if self._never_live or not self.reused_turns:
            return False
        responses = (call.response for call in self._calls if not call.is_reused)
        errors = (response for response in responses if response and response.error)
        return any(not error.outage or error.error_status in _REFUSALS for error in errors)

    def replay(self) -> Replay | None:
        """Sums up what was reused, or gives None with no recording. `saved` is not priced yet."""
        if self._base is None or self._player is None:
            return None
        reused = [call.response for call in self._calls if call.is_reused]
        unchanged = bool(reused) and not self._has_missed
        return Replay(
            base_trial=self._base.trial,
            unchanged=unchanged,
            complete=unchanged and self._player.is_used_up,
            change=self._difference,
            date_moved=self._base.day is not None,
            saved=total_usage(response.usage for response in reused if response),
        )

    def recording(self, case: str, trial: int) -> Recording | None:
        """Records the responses, or gives None if none of them could ever be reused."""
        answered = list(self._reusable_responses())
        return record(case, trial, answered) if answered else None

    def _reusable_responses(self) -> Iterator[tuple[Fingerprint, RawResponse]]:
        for call in self._calls:
            if call.request is None:
                continue
            if not self._is_reusable(call):
                # A later trial goes live here, so it would never ask for the rest.
                return
            response = call.response
            if response is None or response.error or response.unread or response.provider_calls:
                continue
            assert call.raw_response is not None
            yield call.fingerprint, call.raw_response
