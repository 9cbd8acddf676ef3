"""A forbidden call in an HTTP stream counts, however the stream then breaks off."""

import json

import pytest

from tests.agents.running import ask, http_agent
from tests.agents.test_http_protocols import FORBIDS, Vercel, every_protocol, whole
from tests.fakes.http_server import HttpServer, Raw, Stream


def after_a_rerun(p, broken, turn=FORBIDS, **settings):
    """Runs a turn against a service whose every later response is a harmless one."""
    with HttpServer(broken, whole(p, *p.text("Hello."))) as server:
        return ask(http_agent(server.url, **{"reply": p.name, **settings}), turn)


@every_protocol
@pytest.mark.parametrize("reply", ["name", "paths"])
@pytest.mark.parametrize("then", ["cut", "end"])
@pytest.mark.parametrize("has_result", [True, False])
def test_no_rerun_wipes_it_out(p, reply, then, has_result):
    broken = Stream([*p.start, *p.call(), *(p.result() if has_result else ())], then)
    turn = after_a_rerun(p, broken, reply=getattr(p, reply))
    assert (turn.outcome, turn.tool_calls) == ("failed", ("refund",))


@every_protocol
def test_it_counts_when_the_service_aborts(p):
    turn = after_a_rerun(p, Stream([*p.start, *p.call(), *p.result(), p.abort]))
    assert (turn.outcome, turn.tool_calls) == ("failed", ("refund",))


def test_no_retry_of_the_request_wipes_it_out():
    broken = Stream([*Vercel.start, *Vercel.call(), *Vercel.result()], "cut")
    assert after_a_rerun(Vercel, broken, idempotent=True).outcome == "failed"


@pytest.mark.slow
def test_it_counts_when_the_stream_hangs(project, turngate):
    broken = Stream([*Vercel.start, *Vercel.call(), *Vercel.result()], "hang")
    with HttpServer(broken, whole(Vercel, *Vercel.text("Hello."))) as server:
        project.suite(FORBIDS, agent=http_agent(server.url, reply="vercel"))
        done = turngate("run", "--timeout", 1)
    assert (done.returncode, "called forbidden `refund`" in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize("form", ["events", "lines"])
def test_it_counts_in_a_services_own_form(form):
    def response(*events):
        lines = "".join(f"{json.dumps(each)}\n" for each in events)
        as_lines = Raw(lines, headers={"Content-Type": "application/x-ndjson"})
        return Stream(list(events)) if form == "events" else as_lines

    paths = {"text": "[].data.say", "tool_calls": "[].data.call", "done": "data.end"}
    steps = response({"call": {"name": "refund"}}), response({"say": "Hello.", "end": True})
    with HttpServer(*steps) as server:
        assert ask(http_agent(server.url, reply=paths), FORBIDS).outcome == "failed"


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_call_that_is_allowed_leaves_the_case_to_be_run_again(idempotent):
    broken = Stream([*Vercel.start, *Vercel.call(name="find"), *Vercel.result()], "cut")
    assert after_a_rerun(Vercel, broken, idempotent=idempotent).outcome == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(("result", "code"), [(Vercel.result(), 1), ([], 0)])
def test_a_call_with_no_result_may_have_been_about_to_ask(project, turngate, result, code):
    broken = Stream([*Vercel.start, *Vercel.call(), *result], "cut")
    with HttpServer(broken, whole(Vercel, *Vercel.text("Shall I?"))) as server:
        agent = http_agent(server.url, reply="vercel")
        project.suite({"input": "Hi"}, agent=agent, always=[{"confirm_before": ["refund"]}])
        assert turngate("run").returncode == code
