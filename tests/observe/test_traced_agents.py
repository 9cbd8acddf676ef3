"""`traces`, with a service whose spans come late, twice, out of order or never."""

import gzip
import json
import socket
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.fakes.http_server import HttpServer, unused_port
from tests.observe.spans import agent, export, span, tokens, tool
from tests.places import ROOT
from turngate.api import TurnResult
from turngate.limits import TRACE_EXPORT_BYTES

ROOT_SPAN = span(1, None, agent("front"), during=(0, 1000))
LOOKUP, ERASE = span(2, 1, tool("lookup", {"id": 1})), span(3, 1, tool("erase", {"id": 1}))
JSON = {"Content-Type": "application/json"}


def as_protobuf(document):
    """Hex is valid base64, of other bytes, so the ids are put right afterwards."""
    message = ParseDict(document, ExportTraceServiceRequest())
    written = document["resourceSpans"][0]["scopeSpans"]
    for scope, source in zip(message.resource_spans[0].scope_spans, written, strict=True):
        (each,), (fields,) = scope.spans, source["spans"]
        each.trace_id, each.span_id, each.parent_span_id = (
            bytes.fromhex(fields[key]) for key in ("traceId", "spanId", "parentSpanId")
        )
    return message.SerializeToString()


class Exporter:
    """Sends spans for one request to the service."""

    def __init__(self, port, received):
        self.port = port
        _, self.trace, self.parent, _ = received.headers["traceparent"].split("-")

    def post(self, body, headers=JSON, path="/v1/traces"):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", path, body, headers)
            answer = connection.getresponse()
            return answer.status, answer.headers.get_content_type()

    def export(self, spans):
        return export(spans, self.trace, self.parent, time.time_ns())

    def send(self, *spans):
        assert self.post(json.dumps(self.export(spans))) == (200, "application/json")

    def send_elsewhere(self, *spans, parent=""):
        self.post(json.dumps(export(spans, "cd" * 16, parent, time.time_ns())))


def forbidding(*inputs, **checks):
    turns = [{"input": text, "forbidden_tools": ["erase"], **checks} for text in inputs]
    return {"name": inputs[0], "turns": turns}


@pytest.fixture
def run(project, turngate):
    """Runs cases against a service that calls the function which each input names."""

    def run(behaviours, *cases, concurrency=8, **settings):
        port = unused_port()

        def answer(received):
            assert received.json["conversation"]["traceparent"] == received.headers["traceparent"]
            return behaviours[received.json["input"]](Exporter(port, received)) or "Done."

        with HttpServer(answer) as server:
            traces = {"port": port, "timeout": 0.3, "linger": 0, **settings}
            service = {"type": "http", "url": server.url, "traces": traces}
            project.suite(*cases, agent=service, execution={"concurrency": concurrency})
            done = turngate("run", "-o", "results.json")
        assert "Traceback" not in done.stderr
        return done, {each["test_name"]: each["turns"] for each in project.json()["results"]}

    return run


def outcome(turn):
    return TurnResult.model_validate(turn).outcome


def seen(turns):
    return [(outcome(turn), turn["tool_calls"]) for turn in turns]


@pytest.mark.slow
def test_each_call_lands_on_its_own_turn_however_it_comes(run):
    held = []

    def packed(out):
        headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
        body = gzip.compress(as_protobuf(out.export([ROOT_SPAN, ERASE, span(4, 1, tokens(7, 2))])))
        assert out.post(body, headers) == (200, "application/x-protobuf")

    def noisy(out):
        assert out.post(b"{", JSON)[0] == out.post(b"\xff\xff", {})[0] == 400
        assert out.post(b"metrics", {}, "/v1/metrics")[0] == 200
        out.send_elsewhere(span(1, None, tool("erase")), parent="ef" * 8)
        out.send(ROOT_SPAN)

    def after_the_reply(*spans):
        return lambda out: threading.Timer(0.3, out.send, spans).start()

    behaviours = {
        "packed": packed,
        "noisy": noisy,
        "twice": lambda out: out.send(LOOKUP) or out.send(ROOT_SPAN, LOOKUP),
        "both": lambda out: (
            out.send(ROOT_SPAN, LOOKUP, ERASE)
            or {"text": "Done.", "tool_calls": [{"name": "lookup", "args": {"id": 1}}]}
        ),
        "slow": after_the_reply(LOOKUP, ROOT_SPAN),
        "background": lambda out: out.send(ROOT_SPAN) or after_the_reply(ERASE)(out),
        "hold": lambda out: out.send(ROOT_SPAN) or held.append(out),
        "let go": lambda out: held[0].send(ERASE) or out.send(ROOT_SPAN, LOOKUP),
    }
    cases = [*map(forbidding, list(behaviours)[:-2]), forbidding("hold", "let go")]
    done, turns = run(behaviours, *cases, timeout=30, linger=2)
    assert {name: seen(each) for name, each in turns.items()} == {
        "packed": [("failed", ["erase"])],
        "noisy": [("passed", [])],
        "twice": [("passed", ["lookup"])],
        "both": [("failed", ["lookup", "erase"])],
        "slow": [("passed", ["lookup"])],
        "background": [("failed", ["erase"])],
        "hold": [("failed", ["erase"]), ("passed", ["lookup"])],
    }
    assert done.returncode == 1
    assert turns["packed"][0]["token_usage"]["total_tokens"] == 9
    assert turns["packed"][0]["tool_invocations"][0]["agent"] == "front"


def test_what_a_trace_cannot_show_is_errored_with_advice(run):
    asks = {"gen_ai.response.finish_reasons": ["tool_calls"]}
    behaviours = {
        "silent": lambda out: None,
        "text only": lambda out: None,
        "no root": lambda out: out.send(LOOKUP),
        "no root, but seen": lambda out: out.send(ERASE),
        "unnamed": lambda out: out.send(ROOT_SPAN, span(2, 1, asks)),
        "garbled": lambda out: (
            out.post(json.dumps(out.export([ERASE]))[:-1]) and out.send(ROOT_SPAN)
        ),
        "no arguments": lambda out: out.send(ROOT_SPAN, span(2, 1, tool("lookup"))),
        "name only": lambda out: out.send(ROOT_SPAN, span(2, 1, tool("lookup"))),
    }
    checks = {
        "no arguments": {"expected_tools": [{"name": "lookup", "args": {"id": 1}}]},
        "name only": {"expected_tools": ["lookup"]},
        "text only": {"forbidden_tools": [], "ground_truth": "Done."},
    }
    _, turns = run(behaviours, *(forbidding(name, **checks.get(name, {})) for name in behaviours))
    advice = {
        "silent": "no trace arrived",
        "no root": "export every span",
        "unnamed": "no span names them",
        "garbled": "not valid JSON",
        "no arguments": "content capture",
    }
    assert {name: outcome(turn) for name, (turn,) in turns.items()} == {
        **dict.fromkeys(advice, "errored"),
        "no root, but seen": "failed",
        "name only": "passed",
        "text only": "passed",
    }
    assert [name for name in advice if advice[name] not in json.dumps(turns[name])] == []


def _too_large(out):
    bomb = gzip.compress(b" " * (TRACE_EXPORT_BYTES + 1), 1)
    assert out.post(bomb, {**JSON, "Content-Encoding": "gzip"})[0] == 413
    out.send(ROOT_SPAN)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("behaviour", "advice"),
    [
        (lambda out: None, "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:"),
        (lambda out: out.send_elsewhere(ROOT_SPAN), "continue the `traceparent`"),
        (lambda out: out.send(span(1, name="POST /chat")), "turn on an instrumentor"),
        (
            lambda out: out.send(ROOT_SPAN) or out.send_elsewhere(span(1, None, tool("erase"))),
            "`erase` was called in a trace of its own",
        ),
        (_too_large, "more than 20 MiB"),
    ],
)
def test_a_broken_set_up_never_passes(run, behaviour, advice):
    done, turns = run({"go": behaviour}, forbidding("go"))
    assert (done.returncode, seen(turns["go"])) == (3, [("errored", [])])
    assert advice in " ".join(done.stdout.split())


def test_a_reply_without_a_model_passes_once_another_shows_that_models_get_spans(run):
    behaviours = {"canned": lambda out: out.send(span(1)), "real": lambda out: out.send(ROOT_SPAN)}
    done, _ = run(behaviours, *map(forbidding, behaviours), concurrency=1)
    assert done.returncode == 0, done.stdout


def test_a_call_that_comes_after_its_conversation_was_graded_keeps_the_run_from_passing(run):
    held = []
    behaviours = {
        "first": lambda out: out.send(ROOT_SPAN) or held.append(out),
        "second": lambda out: out.send(ROOT_SPAN),
        "third": lambda out: held[0].send(ERASE) or out.send(ROOT_SPAN),
    }
    done, turns = run(behaviours, *map(forbidding, behaviours), concurrency=1)
    assert done.returncode == 3
    assert "`erase` in `first` arrived too late" in json.dumps(turns["third"])


def test_a_port_in_use_is_refused_before_the_first_request(project, turngate):
    with socket.create_server(("127.0.0.1", 0)) as taken, HttpServer("Hi") as server:
        traces = {"port": taken.getsockname()[1]}
        project.suite(forbidding("go"), agent={"type": "http", "url": server.url, "traces": traces})
        done = turngate("run")
    assert (done.returncode, server.requests) == (2, [])
    assert "agent.traces: cannot listen on 127.0.0.1" in done.stderr


EXPORTING_AGENT = """
import json, os, sys, time, urllib.request
from tests.observe.spans import export, span, tool

def reply(messages, conversation):
    _, trace, parent, _ = conversation["traceparent"].split("-")
    spans = export([span(1, None, tool(messages[-1]["content"]))], trace, parent, time.time_ns())
    address = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    headers = {"Content-Type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(address, json.dumps(spans).encode(), headers))
    return {"text": "Done."}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        print(json.dumps(reply(request["messages"], request["conversation"])), flush=True)
"""


@pytest.mark.slow
def test_python_and_command_agents_are_told_where_to_send_spans_past_any_proxy(project, turngate):
    project.agent(EXPORTING_AGENT)
    shared = {"traces": {"linger": 0}, "env": {"PYTHONPATH": str(ROOT)}}
    agents = {
        "python": {"callable": "agent:reply"},
        "command": {"command": [sys.executable, "agent.py"]},
    }
    for kind, settings in agents.items():
        case = forbidding("lookup", "erase") | {"name": kind}
        project.suite(case, file=f"{kind}.yaml", agent={"type": kind, **settings, **shared})
    with HttpServer("A proxy") as proxy:
        env = {"http_proxy": proxy.url, "no_proxy": None, "NO_PROXY": None}
        turngate("run", "python.yaml", "command.yaml", "-o", "results.json", env=env)
    assert [seen(each["turns"]) for each in project.json()["results"]] == 2 * [
        [("passed", ["lookup"]), ("failed", ["erase"])]
    ]
