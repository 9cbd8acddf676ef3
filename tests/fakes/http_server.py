"""A scriptable HTTP server on loopback, in threads, so that sync tests can use it."""

import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Raw:
    """A whole response. A body that is not bytes or text is sent as JSON."""

    body: Any = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """Server-sent events, each `data` or `(name, data)`; bytes are sent as they are.

    `then` is what follows them: a proper `end`, a `cut` connection, or a `hang`.
    """

    events: list
    then: str = "end"


class Hang:
    """Never answers."""


class Drop:
    """Closes the connection without a word."""


def unused_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _encode_event(event):
    if isinstance(event, bytes):
        return event
    name, data = event if isinstance(event, tuple) else (None, event)
    text = data if isinstance(data, str) else json.dumps(data)
    return ((f"event: {name}\n" if name else "") + f"data: {text}\n\n").encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        fake = self.server.fake
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.path, self.headers, body)
        fake.requests.append(received)
        try:
            step = fake.respond(received)
        except Exception as error:
            fake.errors.append(error)
            step = Raw({"error": {"message": f"the fake server failed: {error!r}"}}, 400)
        if isinstance(step, Hang | Drop):
            self.abandon(hang=isinstance(step, Hang))
        elif isinstance(step, Stream):
            self.send_stream(step)
        else:
            self.send_whole(step if isinstance(step, Raw) else Raw(step))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def abandon(self, *, hang):
        if hang:
            self.server.fake.stopping.wait()
        self.close_connection = True

    def send_whole(self, raw):
        body, kind = raw.body, "text/plain; charset=utf-8"
        if not isinstance(body, bytes | str):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(raw.status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(body),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def send_stream(self, stream):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for data in map(_encode_event, stream.events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if stream.then == "end":
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.abandon(hang=stream.then == "hang")


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that hangs up is what many tests are about."""


class HttpServer:
    """Answers with its steps in order, and with the last one from then on.

    A step is `Raw`, `Stream`, `Hang()`, `Drop()`, a body, or a function from `Received` to one.
    """

    handler = _Handler

    def __init__(self, *steps, tls=None, port=0):
        self.steps = list(steps)
        self.requests = []
        self.errors = []
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", port), self.handler)
        self._server.fake = self
        if tls is not None:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]

    def respond(self, received):
        with self._lock:
            step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        return step(received) if callable(step) else step
