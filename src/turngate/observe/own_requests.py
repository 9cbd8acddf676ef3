"""Takes the requests that Turngate itself sends in a conversation through its traffic.

They are those of a model agent, a simulated user, and a judge that classifies a reply.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from turngate.net.sse import EventParser, ServerEvent
from turngate.observe.recordings import RawResponse
from turngate.observe.traffic import Traffic
from turngate.processes.tap import PATTERNS
from turngate.processes.worker.http_clients.model_calls import described

# It loads aiohttp, which a run with no model client of Turngate's own should not wait for.
if TYPE_CHECKING:
    from turngate.net.client import Request, Response


async def through(
    traffic: Traffic,
    env: Mapping[str, str],
    request: "Request",
    send: Callable[[], Awaitable["Response"]],
    **route: object,
) -> "Response":
    if not traffic.is_interested_in(request.url):
        return await send()
    url, headers = described(request.url, request.headers, **route, patterns=PATTERNS, env=env)
    call = traffic.announce(url, headers, (request.body or b"").decode())
    if call.raw_response is not None:
        return _as_received(call.raw_response)
    try:
        response = await send()
    except BaseException:
        call.end(None)
        raise
    kept = {"content-type": response.headers.get("content-type", "")}
    body = response.text if response.events is None else "".join(map(_as_sent, response.events))
    call.end(RawResponse(response.status, kept, body))
    return response


def _as_sent(event: ServerEvent) -> str:
    data = "".join(f"data: {line}\n" for line in event.data.split("\n"))
    return f"event: {event.name}\n{data}\n"


def _as_received(response: RawResponse) -> "Response":
    from turngate.net.client import Response

    body = response.body.encode(errors="replace")
    if not response.headers.get("content-type", "").startswith("text/event-stream"):
        return Response(response.status, response.headers, body)
    parser = EventParser()
    events = (*parser.feed(body), *parser.finish())
    return Response(response.status, response.headers, b"", events=events)
