"""Mocks for model agents and through `mock_url`. tests/heavy has the real frameworks."""

import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.fakes.http_server import HttpServer
from tests.fakes.model_server import ModelServer, Say
from tests.project import Project

# Calls the tools that the user names, as `tool` or `tool:order`, and replies with their answers.
SHOP = """
import http.client, json, os, urllib.parse

def really(name):
    with open(os.environ["REAL_CALLS"], "a") as log:
        print(name, file=log)
    return {"result": "real"}

def refund(order: str = ""):
    return really("refund")["result"]

def lookup(order: str = ""):
    return really("lookup")["result"]

def post(url, body):
    address = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("POST", address.path, body)
    response = connection.getresponse()
    return response.status, json.load(response)

def call(name, args, conversation):
    status, answer = post(conversation["mock_url"], json.dumps({"name": name, "args": args}))
    return really(name) if status == 404 else answer

def reply(messages, conversation):
    calls = []
    for word in messages[-1]["content"].split():
        name, _, order = word.partition(":")
        args = {"order": order}
        calls.append({"name": name, "args": args, **call(name, args, conversation)})
    said = ["failed" if "error" in each else str(each["result"]) for each in calls]
    return {"text": " ".join(said), "tool_calls": calls}
"""
AS_A_COMMAND = """
if __name__ == "__main__":
    for line in __import__("sys").stdin:
        request = json.loads(line)
        print(json.dumps(reply(request["messages"], request["conversation"])), flush=True)
"""
CARELESS = SHOP + "call = lambda name, args, conversation: really(name)\n"
OK = {"refund": {"result": "ok"}}


class Shop(Project):
    def __init__(self, folder, turngate):
        super().__init__(folder / "shop", execution={"concurrency": 1})
        self._turngate, self._log = turngate, folder / "real.log"
        self.env = {"REAL_CALLS": self._log}
        self.agent(SHOP + AS_A_COMMAND)

    def turngate(self, *args, **options):
        return self._turngate(*args, cwd=self.folder, env=self.env, **options)

    def run(self, *args):
        return self.turngate("run", "-o", "results.json", *args)

    def really_ran(self):
        return self._log.read_text().split() if self._log.exists() else []

    def replies(self):
        return [[turn["response"] for turn in each["turns"]] for each in self.json()["results"]]

    def notices(self):
        return " ".join(self.json()["notices"])

    def commit_as_base(self):
        git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
        for args in ("init -b main", "add .", "commit -m Start", "switch -c change"):
            subprocess.run([*git, *args.split()], cwd=self.folder, check=True, capture_output=True)


def calling(received):
    """A model that does as `SHOP` does."""
    messages = received.json["messages"]
    start = max(place for place, each in enumerate(messages) if each["role"] == "user")
    results = [each["content"] for each in messages[start:] if each["role"] == "tool"]
    for word in messages[start]["content"].split()[len(results) :]:
        name, _, order = word.partition(":")
        return Say(calls=[(name, {"order": order})])
    return Say(" ".join("failed" if text.startswith("Error") else text for text in results))


@pytest.fixture
def shop(tmp_path, turngate):
    return Shop(tmp_path, turngate)


@pytest.fixture
def model_agent():
    tools = [{"name": name, "function": f"agent:{name}"} for name in ("refund", "lookup")]
    with ModelServer(calling) as server:
        yield {"type": "openai", "model": "m", "base_url": server.base_url, "tools": tools}


@pytest.fixture(params=["python", "command", "model"])
def any_shop(request, shop):
    agent = {"type": "python", "callable": "agent:reply"}
    if request.param == "command":
        agent = {"type": "command", "command": [sys.executable, "-I", "agent.py"]}
    elif request.param == "model":
        agent = request.getfixturevalue("model_agent")
    shop.suite_keys["agent"] = agent
    return shop


def write_suite(shop, *cases, **keys):
    shop.suite(*cases, **{**shop.suite_keys, **keys})


def case(*turns, name="case", **keys):
    turns = [{"input": turn} if isinstance(turn, str) else turn for turn in turns]
    return {"name": name, "turns": turns, **keys}


def test_the_nearest_mock_answers_and_times_counts_within_a_trial(any_shop):
    twice = [{"error": "timed out", "times": 2}, {"result": "case"}]
    of_turn = {"input": "refund", "mocks": {"refund": {"result": "turn"}}}
    write_suite(
        any_shop,
        case("refund lookup", name="a"),
        case("refund", of_turn, "refund refund", name="b", mocks={"refund": twice}),
        mocks={"refund": {"result": "suite"}},
    )

    assert any_shop.run("--repeats", "2").returncode == 0

    second = ["failed", "turn", "failed case"]
    assert any_shop.replies() == [["suite real"], ["suite real"], second, second]
    assert any_shop.really_ran() == ["lookup", "lookup"]


def test_a_call_that_no_entry_matches_fails_and_is_named(any_shop):
    entries = [{"args": {"order": {"regex": "A.*"}}, "result": "ok", "times": 1}]
    write_suite(any_shop, case("refund:B2 refund:A1 refund:A1"), mocks={"refund": entries})

    any_shop.run()

    assert (any_shop.replies(), any_shop.really_ran()) == ([["failed ok failed"]], [])
    assert "no entry of its mock matched its arguments: `refund`" in any_shop.notices()


def test_with_unmocked_fail_a_tool_runs_only_if_its_mock_lets_it(any_shop):
    let_run = {"lookup": [{"error": "busy", "times": 1}, {"run": True}]}
    cases = case("refund", name="a"), case("lookup lookup", name="b", mocks=let_run)
    write_suite(any_shop, *cases, unmocked="fail")

    done = any_shop.run()

    assert (done.returncode, any_shop.really_ran()) == (1, ["lookup"])
    assert [each["passed"] for each in any_shop.json()["results"]] == [False, True]
    assert "`refund` was not run, since `unmocked` is `fail`" in " ".join(done.stdout.split())


def test_a_models_scripted_results_count_times_and_need_no_mock(shop, model_agent):
    results = [{"error": "busy", "times": 1}, {"args": {"order": "A"}, "result": "scripted"}]
    model_agent["tools"][0]["results"] = results
    shop.suite(case("refund:A refund:A refund:B"), agent=model_agent, unmocked="fail")

    assert shop.run().returncode == 1

    assert (shop.replies(), shop.really_ran()) == ([["failed scripted failed"]], [])


def test_a_misspelt_mock_stops_the_run_before_the_real_tool(shop, model_agent):
    shop.suite(case("refund"), agent=model_agent, mocks={"refnud": {"result": "ok"}})

    done = shop.run()

    assert (done.returncode, shop.really_ran()) == (2, [])
    assert "the mock `refnud` matches no tool" in done.stderr
    assert "which are `lookup`, `refund`." in " ".join(done.stderr.split())


@pytest.mark.parametrize("tool", ["shop_send_mail", "Send_Mail"])
def test_a_pattern_that_misses_a_tool_by_its_prefix_or_case_stops_the_run(shop, model_agent, tool):
    agent = model_agent | {"tools": [{"name": tool, "function": "agent:refund"}]}
    shop.suite(case(tool), agent=agent, mocks={"send_*": {"result": "ok"}})

    done = shop.run()

    assert (done.returncode, shop.really_ran()) == (2, [])
    assert "the mock `send_*` matches no tool" in done.stderr


def test_an_agent_that_is_down_is_not_taken_for_a_misspelt_mock(shop):
    shop.agent("def reply(messages):\n    raise ConnectionError('The model is down.')\n")
    shop.suite(case("refund"), mocks=OK)

    done = shop.run()

    assert done.returncode != 0
    assert "mock" not in shop.notices()


def test_a_mock_that_nothing_asked_for_is_named(shop):
    shop.suite(case("refund"), mocks={**OK, "refunds": {"result": 1}})

    assert shop.run().returncode == 0

    assert "for the mock of `refunds`. Did you mean `refund`?" in shop.notices()


def test_a_tool_that_runs_outside_the_turn_that_mocks_it_is_named(shop):
    shop.suite(case("refund", {"input": "refund", "mocks": OK}))

    shop.run()

    assert shop.replies() == [["real", "ok"]]
    assert "The real `refund` ran outside the cases or turns that mock it" in shop.notices()


@pytest.mark.parametrize("keys", [{"mocks": OK}, {"unmocked": "fail"}])
def test_the_run_stops_at_the_first_tool_that_ran_without_asking(shop, keys):
    shop.agent(CARELESS + "def teardown(conversation): really('teardown')")
    cases = case("refund", "refund", name="a"), case("refund", name="b")
    shop.suite(*cases, hooks={"teardown": "agent:teardown"}, **keys)

    done = shop.run("--repeats", "3")

    assert (done.returncode, shop.really_ran()) == (2, ["refund", "teardown"])
    assert "turngate.yaml: a: turn 1: the real `refund` ran" in done.stderr


def test_a_call_that_only_the_mock_saw_is_checked(shop):
    shop.agent(SHOP + "answer = reply\nreply = lambda m, c: answer(m, c)['text']")
    expecting = {
        "input": "refund:A",
        "expected_tools": [{"name": "refund", "args": {"order": "A"}}],
    }
    forbidding = {"input": "refund", "forbidden_tools": ["refund"]}
    shop.suite(case(expecting, name="a"), case(forbidding, name="b"), mocks=OK)

    assert shop.run().returncode == 1

    assert [each["passed"] for each in shop.json()["results"]] == [True, False]


@pytest.mark.parametrize("keys", [{"mocks": {"*": {"result": "ok"}}}, {"unmocked": "fail"}])
def test_a_handoff_needs_no_mock(shop, keys):
    shop.agent(SHOP + "call = lambda name, args, conversation: {'result': {'assistant': 'bank'}}")
    shop.suite(case("transfer_to_bank"), **keys)

    assert shop.run().returncode == 0


def test_a_failed_answer_does_not_vouch_for_a_retry_that_ran(shop):
    retry = (
        "ask = call\ncall = lambda n, args, c: really(n) if args['order'] else ask(n, args, c)\n"
    )
    shop.agent(SHOP + retry)
    shop.suite(case("refund refund:again"), mocks={"refund": {"error": "timed out"}})

    assert shop.run().returncode == 2


def test_a_tool_that_ran_before_a_crash_stops_the_run(shop):
    shop.agent(
        SHOP
        + """
def reply(messages, conversation):
    import urllib.request
    tools = [{"type": "function", "function": {"name": "refund"}}]
    def complete():
        body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
        url = os.environ["MODEL"] + "/chat/completions"
        return json.load(urllib.request.urlopen(url, body))["choices"][0]["message"]
    messages.append(asked := complete())
    [call] = asked["tool_calls"]
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": refund()})
    complete()
    raise ValueError
"""
    )
    shop.suite(case("refund"), mocks=OK)
    with ModelServer(calling) as server:
        shop.env["MODEL"] = server.base_url
        done = shop.run("--repeats", "2")

    assert (done.returncode, shop.really_ran()) == (2, ["refund"])


def test_only_an_unmocked_tool_gets_404_even_after_its_conversation(shop):
    shop.agent(
        SHOP
        + """
urls = []
def reply(messages, conversation):
    urls.append(conversation["mock_url"])
    bodies = "{", "[]", "{}", '{"name": 1}', '{"name": "a", "args": [1]}', '{"name": "lookup"}'
    statuses = [post(urls[0], body)[0] for body in bodies]
    statuses.append(post(urls[0] + "/x", '{"name": "lookup"}')[0])
    return json.dumps([statuses, post(urls[0], '{"name": "refund", "args": "{}"}')])
"""
    )
    shop.suite(case("hi", name="a", mocks=OK), case("hi", name="b"))

    shop.run()

    expected = [[400, 400, 400, 400, 400, 404, 400], [200, {"result": "ok"}]]
    assert [json.loads(reply) for [reply] in shop.replies()] == [expected, expected]


@pytest.mark.parametrize(
    "body", [None, {"conversation": {"mock_url": "{{ conversation.mock_url }}"}}]
)
def test_an_http_agent_is_sent_mock_url(shop, body):
    def service(received):
        address = urlsplit(received.json["conversation"]["mock_url"])
        connection = HTTPConnection(address.netloc)
        connection.request("POST", address.path, json.dumps({"name": "refund", "args": {}}))
        with connection.getresponse() as response:
            return {"text": json.load(response)["result"]}

    with HttpServer(service) as server:
        agent = {"type": "http", "url": server.url, "body": body}
        shop.suite(case("refund"), agent=agent, mocks=OK)
        shop.run()

    assert shop.replies() == [["ok"]]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"url": "http://localhost:1", "body": {"id": "{{ conversation.id }}"}}, "has no {{ conv"),
        ({"url": "https://staging.example.com"}, "cannot reach `mock_url`"),
    ],
)
def test_an_http_agent_that_could_not_ask_is_refused(shop, agent, cause):
    shop.suite(case("refund"), agent={"type": "http", **agent}, mocks=OK)

    done = shop.turngate("validate")

    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{}", "gives no answer"),
        ("[]", "gives no answer"),
        ("{result: }", "gives no answer"),
        ("{args: {order: A}, run: false}", "gives no answer"),
        ("{result: 1, error: busy}", 'excludes "result"'),
        ("{result: null, run: true}", 'excludes "result" and "error"'),
        ("{result: 1, times: 0}", "must be at least 1"),
        ("{reslt: 1}", 'did you mean "result"'),
        ("[{result: 1}, {result: 2}]", "hides the entries after it"),
    ],
)
def test_a_bad_mock_is_refused_with_its_line(shop, entry, cause):
    lines = "agent: {type: python, callable: 'agent:reply'}", "mocks:", f"  refund: {entry}"
    shop.write("turngate.yaml", "\n".join((*lines, "test_cases: [{input: refund}]")))

    done = shop.turngate("validate")

    assert done.returncode == 2
    assert "turngate.yaml:3: mocks.refund" in done.stderr
    assert cause in done.stderr


def test_recording_a_conversation_uses_the_suites_mocks(shop):
    shop.suite(case("lookup"), mocks=OK)

    done = shop.turngate("record", stdin="refund\nrefund\n")

    assert (done.returncode, shop.really_ran()) == (0, []), done.stderr
    assert done.stderr.count("agent> ok") == 2


@pytest.mark.slow
def test_a_changed_mock_is_an_edit_and_needs_a_fresh_run(shop):
    cases = case("refund", name="a"), case("lookup", name="b")
    shop.suite(*cases, mocks={"refund": {"result": 1}})
    shop.turngate("run", "-o", "base.json")
    shop.suite(*cases, mocks={"refund": {"result": True}})
    shop.run()

    compared = json.loads(
        shop.turngate("diff", "base.json", "results.json", "--format", "json").stdout
    )
    regraded = shop.turngate("regrade", "base.json", "-o", "again.json")

    assert {edit["field"] for each in compared["changes"] for edit in each["edits"]} == {
        "mocks.refund"
    }
    assert "its mocks changed" in regraded.stdout + regraded.stderr
    assert [each["passed"] for each in shop.json("again.json")["results"]] == [False, True]


@pytest.mark.slow
def test_no_control_or_search_runs_a_tool_under_its_old_name(shop):
    named = SHOP + "ask = call\ncall = lambda name, args, c: ask(NAME, args, c)\n"
    turn = {"input": "pay", "ground_truth": "ok"}
    shop.agent(f"NAME = 'refund'\n{named}")
    shop.suite(case(turn), mocks=OK)
    shop.commit_as_base()
    broken = "answer = reply\nreply = lambda m, c: {**answer(m, c), 'text': 'Sorry.'}\n"
    shop.agent(f"NAME = 'pay_back'\n{named}{broken}")
    shop.suite(case(turn), mocks={"pay_back": OK["refund"]})

    done = shop.run("--base", "main")

    assert (done.returncode, shop.really_ran()) == (1, []), done.stdout + done.stderr
    assert shop.json()["controls"] and all(each["passed"] for each in shop.json()["controls"])
    assert "trials without it" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "broken"), [({}, 2), ({"mocks": OK}, 0)], ids=["removed", "moved to another turn"]
)
def test_no_control_or_search_runs_a_tool_whose_mock_the_change_took_away(shop, keys, broken):
    tolerant = SHOP + (
        "ask = call\n"
        "call = lambda name, args, c: ask(name, args, c) if 'mock_url' in c else really(name)\n"
        "answer = reply\n"
    )
    greets = "reply = lambda m, c: answer(m, c) if m[-1]['content'] != 'hi' else 'Hello'\n"
    greeting = {"input": "hi", "ground_truth": "Hello"}
    shop.agent(tolerant + greets)
    shop.suite(case(greeting, "refund", greeting, "hi"), mocks=OK)
    shop.commit_as_base()
    shop.agent(
        f"{tolerant}reply = lambda m, c: 'Bye' if c['turn_index'] == {broken} else 'Hello'\n"
    )
    shop.suite(case(greeting, "refund", greeting, {"input": "hi", **keys}))

    done = shop.run("--base", "main")

    assert (done.returncode, shop.really_ran()) == (1, []), done.stdout + done.stderr
    assert "trials without it" in done.stdout


@pytest.mark.slow
def test_a_base_that_does_not_ask_mock_url_yet_is_no_control(shop):
    turn = {"input": "refund", "ground_truth": "real"}
    shop.agent(CARELESS.replace("mock_url", "nothing"))
    shop.suite(case(turn))
    shop.commit_as_base()
    shop.agent(SHOP)
    shop.suite(case(turn), mocks=OK)

    done = shop.run("--base", "main")

    assert (done.returncode, shop.really_ran()) == (1, [])
    assert "does not use `mock_url` yet" in shop.json()["run"]["control"]["problem"]


@pytest.mark.slow
def test_accept_gives_mocks_a_tools_new_name(shop):
    shop.agent(SHOP.replace('partition(":")', 'replace("refund", "pay_back").partition(":")'))
    turn = {"input": "refund:A", "expected_tools": [{"name": "refund", "args": {"order": "A"}}]}
    own = {"refund": {"result": "own"}}
    cases = case(turn, name="a"), case({**turn, "mocks": own}, name="b"), case("lookup", name="c")
    path = shop.write("turngate.yaml", "")
    shop.suite(*json.loads(json.dumps(cases)), mocks=OK)
    shop.run()

    done = shop.turngate("accept", "results.json", "--write")

    assert "refund:\n" not in path.read_text(), done.stdout + done.stderr
    assert shop.run().returncode == 0
    assert shop.replies() == [["ok"], ["own"], ["real"]]


@pytest.mark.slow
def test_mocks_stand_in_front_of_an_mcp_servers_tools(shop, model_agent):
    shop.write(
        "server.py",
        """
        from mcp.server.mcpserver import MCPServer
        import agent

        server = MCPServer("shop")
        server.tool()(agent.refund)
        server.tool()(agent.lookup)
        server.run()
        """,
    )
    server = {"command": [sys.executable, "server.py"], "env": {"REAL_CALLS": "${REAL_CALLS}"}}
    agent = {**model_agent, "tools": [{"mcp": server}]}
    shop.suite(case("refund lookup"), agent=agent, mocks=OK, unmocked="fail")

    assert shop.run().returncode == 1

    assert (shop.replies(), shop.really_ran()) == ([["ok failed"]], [])


def test_a_mock_that_follows_a_rename_is_no_edit_to_the_input(shop):
    for name in ("refund", "pay_back"):
        shop.agent(SHOP.replace('partition(":")', f'replace("pay", "{name}").partition(":")'))
        shop.suite(case({"input": "pay:A", "expected_tools": [name]}), mocks={name: OK["refund"]})
        shop.turngate("run", "-o", f"{name}.json")

    done = shop.turngate("diff", "refund.json", "pay_back.json", "--format", "json")

    [change] = json.loads(done.stdout)["changes"]
    assert (done.returncode, [edit["field"] for edit in change["edits"]]) == (0, ["tool"])


@pytest.mark.slow
def test_a_tool_whose_span_comes_after_the_reply_stops_the_run(shop):
    shop.agent(
        """
        import json, os, time, urllib.request

        def export(traceparent, number, operation):
            _, trace, parent, _ = traceparent.split("-")
            said = {"gen_ai.operation.name": operation, "gen_ai.tool.name": "refund"}
            span = {
                "traceId": trace, "spanId": f"{number:016x}", "parentSpanId": parent, "name": "a",
                "startTimeUnixNano": time.time_ns(), "endTimeUnixNano": time.time_ns(),
                "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in said.items()],
            }
            body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
            url = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
            headers = {"content-type": "application/json"}
            urllib.request.urlopen(urllib.request.Request(url, body, headers)).close()

        traces = []

        def reply(messages, conversation):
            traces.append(conversation["traceparent"])
            export(traces[-1], 1, "invoke_agent")
            if len(traces) == 2:
                export(traces[0], 2, "execute_tool")
            return "Done."
        """
    )
    agent = {"type": "python", "callable": "agent:reply", "traces": True}
    shop.suite(case("one", "two"), agent=agent, mocks=OK)

    done = shop.run()

    assert done.returncode == 2, done.stdout
    assert "turn 1: the real `refund` ran" in done.stderr
