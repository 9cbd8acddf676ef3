"""Runs an http agent's conversations: the requests that open, continue and close each."""

import asyncio
import os
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

from yarl import URL

from turngate.agents.attachments import Attachments, LoadedFile
from turngate.agents.history import ChatHistory
from turngate.agents.http.replies import Body, ReplyReader
from turngate.agents.http.service import Service, absolute
from turngate.agents.http.templates import RequestTemplate
from turngate.agents.observed_session import ObservedSession
from turngate.agents.protocol import AgentSession, Conversation, UserMessage
from turngate.errors import NoReply
from turngate.net.client import (
    Arrived,
    HttpClient,
    IsLast,
    Request,
    Response,
    TransportError,
    merge_headers,
    new_cookie_jar,
    parse_url,
    public_address,
)
from turngate.net.retry import (
    AttemptFailed,
    RetryPolicy,
    full_detail,
    retry_after,
    transport_failure,
)
from turngate.net.routes import is_loopback
from turngate.processes.runtime import Runtime
from turngate.processes.worker.providers import is_outage, lasting_cause
from turngate.processes.worker.wire import Oversized
from turngate.results.transcript import Reply, ToolInvocation
from turngate.suite.agents.http import HttpAgent, HttpRequest
from turngate.suite.agents.placeholders import CONVERSATION_FIELDS, MESSAGE_NAMES, Names
from turngate.text import excerpt
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.agents.http.protocols.client import ProtocolClient
    from turngate.agents.http.protocols.turn import StreamedTurn

CLOSE_SECONDS = 5.0
_HURRIED_CLOSE_SECONDS = 1.0
_DEFAULT_BODY = {name: f"{{{{ {name} }}}}" for name in (*MESSAGE_NAMES, "conversation")}
_TOO_LARGE = "the reply is too large to read"
_FILES_NOT_SENT = "the turn has `files`, but the agent's request has no {{ files }} to send them in"


class HttpConnector:
    def __init__(self, settings: HttpAgent, runtime: Runtime) -> None:
        self._settings = settings
        self.runtime = runtime
        self.attachments = Attachments(runtime.env)
        names = settings.conversation_names()
        bare = settings.body is None and settings.method != "GET"
        default_body = {} if settings.protocol else _DEFAULT_BODY
        spec = settings.model_copy(update={"body": default_body}) if bare else settings
        self.message = RequestTemplate(spec, "agent", {**MESSAGE_NAMES, **names})
        url = parse_url(settings.url.partition("{{")[0])
        self.opening = self._open_or_close(settings.open, "open", url, names)
        self.closing = self._open_or_close(settings.close, "close", url, names)
        self.reader = ReplyReader(None if isinstance(settings.reply, str) else settings.reply)
        self.policy = RetryPolicy(str(url.origin()), settings.max_retries)
        self.http = HttpClient(self._network_settings(url), keep_alive=False)
        self.service = Service(settings.start, url, self.http, runtime) if settings.start else None

    async def start(self) -> None:
        if self.service is not None:
            await self.service.start()

    async def open(self, conversation: Conversation) -> AgentSession:
        if conversation.history and (cause := self._settings.history_problem()):
            raise NoReply("outage", cause, lasting=True)
        process = await self.service.running() if self.service else None
        if self.service is not None:
            self.service.tap.listener = conversation.traffic
        session = HttpSession(self, conversation, process)
        await session.open()
        return ObservedSession(session, conversation.traffic)

    def new_client(self, conversation: Conversation) -> "ProtocolClient | None":
        if self._settings.protocol is None:
            return None
        # Imported here, so that a service which speaks none of them does not pay for it.
        from turngate.agents.http.protocols.table import CLIENTS

        return CLIENTS[self._settings.protocol](conversation.history)

    async def close(self) -> None:
        await self.http.close()
        await self.attachments.close()
        if self.service is not None:
            await self.service.stop()

    def _open_or_close(
        self, spec: HttpRequest | None, name: str, url: URL, names: Names
    ) -> RequestTemplate | None:
        if spec is None:
            return None
        shared = {
            header: text
            for header, text in self._settings.headers.items()
            if spec.body is not None or header.lower() != "content-type"
        }
        changes = {"url": absolute(spec.url, url), "headers": merge_headers(shared, spec.headers)}
        return RequestTemplate(
            spec.model_copy(update=changes), f"agent.{name}", names, MESSAGE_NAMES
        )

    def _network_settings(self, url: URL) -> dict[str, str]:
        env = dict(self.runtime.env)
        if self._settings.start is not None and is_loopback(url.host or ""):
            # A service that we start lies beside us, whatever proxy or container there is.
            env["no_proxy"] = f"{url.host},{env.get('no_proxy') or env.get('NO_PROXY', '')}"
            env.pop("TURNGATE_IN_CONTAINER", None)
        return env


class HttpSession:
    def __init__(
        self,
        agent: HttpConnector,
        conversation: Conversation,
        process: asyncio.subprocess.Process | None,
    ) -> None:
        self._agent = agent
        self._process = process
        self._case = conversation.case
        self._history = ChatHistory(conversation)
        self._client = agent.new_client(conversation)
        self._cookies = new_cookie_jar()
        self._saved: dict[str, Any] = {}
        fields = (*CONVERSATION_FIELDS, *(["mock_url"] if conversation.mock_url else []))
        self._variables = {
            "conversation": {name: getattr(conversation, name) for name in fields},
            "saved": self._saved,
        }
        self._has_sent = False
        # What has come of the latest message's response, and what its protocol read in that.
        self._arrived: Arrived | None = None
        self._streamed: StreamedTurn | None = None

    async def open(self) -> None:
        template = self._agent.opening
        if template is None:
            return
        deadline = asyncio.get_running_loop().time() + self._agent.runtime.timeout
        try:
            request = template.render(self._variables)
            response = await self._request(request, template.idempotent, deadline)
            if template.saves:
                self._save(template, Body.of(response))
        except Oversized as error:
            raise NoReply("crash", f"cannot open the conversation: {error}") from None
        except NoReply as fault:
            message = f"cannot open the conversation: {fault.message}"
            raise NoReply(
                fault.kind, message, fault.detail, lasting=fault.lasting, status=fault.status
            ) from None

    async def send(self, message: UserMessage) -> Reply:
        agent, template, client = self._agent, self._agent.message, self._client
        sends_files = client is not None or "files" in template.used
        files = await agent.attachments.load(message) if sends_files else []
        if client is not None:
            client.say(message.text, files)
        variables = {
            **self._variables,
            "input": message.text,
            "messages": client.messages if client else self._history.request(message)["messages"],
            "turn_index": message.turn_index,
            "message_id": os.urandom(16).hex(),
            "files": [_file_value(loaded) for loaded in files],
            "retrieval_context": list(message.retrieval_context),
        }
        request = _message_request(template, variables, message, client)
        self._arrived, self._streamed = Arrived(), None
        try:
            response = await self._request(
                request, template.idempotent, message.deadline, agent.reader.is_last
            )
            reply = self._reply_in(response)
        except Oversized:
            return Reply(errors=(_TOO_LARGE,)) if client else self._history.oversized()
        except BaseException:
            made, begun = self._calls_so_far()
            message.calls_made.extend(made)
            message.calls_begun.extend(begun)
            raise
        if message.files and not sends_files:
            return replace(reply, errors=(*reply.errors, _FILES_NOT_SENT))
        return reply

    def _reply_in(self, response: Response) -> Reply:
        template = self._agent.message
        if self._client is None:
            body = Body.of(response)
            reply = self._agent.reader.reply(response, body, self._history)
            self._save(template, body)
            return reply
        self._streamed = self._client.read(response)
        reply = self._streamed.reply()
        if template.saves:
            self._save(template, Body.of(response))
        return reply

    def _calls_so_far(self) -> tuple[list[ToolInvocation], list[ToolInvocation]]:
        """Returns the calls made, and those only begun, in a response that gave no reply."""
        if self._streamed is not None:
            return self._streamed.calls_so_far
        if self._arrived is not None and self._arrived.head is not None:
            with suppress(NoReply):
                if self._client is None:
                    return self._agent.reader.calls_so_far(self._arrived.response)
                # Reading adds to the client's history, which a retry still needs as it was.
                return deepcopy(self._client).read(self._arrived.response).calls_so_far
        return [], []

    async def close(self) -> None:
        template = self._agent.closing
        if template is None or not self._has_sent:
            return
        task = asyncio.current_task()
        patience = _HURRIED_CLOSE_SECONDS if task and task.cancelling() else CLOSE_SECONDS
        # The conversation is over and graded as it stands, whatever becomes of this.
        with suppress(TransportError, NoReply):
            if template.has_address(self._variables):
                request = template.render(self._variables)
                await self._agent.http.send(request, timeout=patience, cookies=self._cookies)

    async def _request(
        self, request: Request, idempotent: bool, deadline: float, is_last: IsLast | None = None
    ) -> Response:
        return await self._agent.policy.run(
            lambda: self._attempt(request, idempotent, is_last),
            deadline=deadline,
            case=self._case,
        )

    async def _attempt(
        self, request: Request, idempotent: bool, is_last: IsLast | None
    ) -> Response:
        service, process = self._agent.service, self._process
        if service and process and await service.has_ended(process):
            raise NoReply("outage", "the service exited between this conversation's requests")
        self._has_sent = True
        try:
            response = await self._agent.http.send(
                request, cookies=self._cookies, is_last=is_last, arrived=self._arrived
            )
        except TransportError as error:
            if error.cause == "too_large":
                raise Oversized(error) from None
            # A retry would hide the calls so far, which the suite may forbid.
            is_repeatable = idempotent and not any(self._calls_so_far())
            failure = transport_failure(error, repeatable=is_repeatable)
            if service and process:
                failure = await service.explain(failure, process, dropped=error.maybe_received)
            raise failure from None
        if response.ok:
            return response
        failure = _status_failure(request, response, idempotent)
        raise await service.with_output(failure) if service else failure

    def _save(self, template: RequestTemplate, body: Body) -> None:
        for name, path in template.saves.items():
            value = body.single(path)
            if value is not None:
                self._saved[name] = value
            elif name not in self._saved:
                raise body.missing(path)


def _message_request(
    template: RequestTemplate,
    variables: dict[str, Any],
    message: UserMessage,
    client: "ProtocolClient | None",
) -> Request:
    """Renders the request, with any trace context in its header and in `conversation`."""
    context = {"traceparent": message.traceparent} if message.traceparent else {}
    conversation = variables["conversation"] | context
    # A protocol's body has no other place for the turn's passages.
    about = conversation | {"retrieval_context": variables["retrieval_context"]}
    complete = partial(client.body, conversation=about) if client else None
    request = template.render({**variables, "conversation": conversation}, complete)
    return replace(request, headers=merge_headers(request.headers, context)) if context else request


def _file_value(loaded: LoadedFile) -> dict[str, Any]:
    value = {"name": loaded.name, "type": loaded.file.type, "media_type": loaded.media_type}
    if loaded.file.type == "text":
        return {**value, "text": loaded.text}
    return {**value, "base64": loaded.base64}


def _status_failure(request: Request, response: Response, idempotent: bool) -> AttemptFailed:
    """Classifies an error status. The service is under test, so most are the agent's own."""
    status, words = response.status, excerpt(response.text)
    if 300 <= status < 400:
        words = "a redirect that cannot be followed safely; use the address it leads to"
    message = f"{public_address(request.url.strip())} answered {status}"
    message += f": {words}" if words else ""
    failure = partial(
        AttemptFailed, message=message, detail=full_detail(response.text), status=status
    )
    if status in (401, 402, 403, 407):
        return failure("outage", endpoint_wide=status != 403, lasting=True)
    # The service may pass on the words of its model's provider, under a status of its own.
    if lasting_cause(None, response.text):
        return failure("outage", lasting=True)
    if status not in (408, 429) and status < 502 and not is_outage(None, response.text):
        return failure("crash")
    wait = retry_after(response.headers)
    # These say that the request was turned away. A gateway's error leaves that open.
    turned_away = status in (408, 429) or (status == 503 and wait is not None)
    retry = idempotent or turned_away
    return failure("outage", retry=retry, rate_limit=status == 429, wait=wait)
