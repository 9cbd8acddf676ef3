"""Recording a run's model responses, and answering a later run from them."""

import base64
import json

import pytest

from tests.fakes.model_server import Say, fail
from tests.observe.conftest import shop_assistant

AGENT = """
import json, os, urllib.request, uuid
from datetime import datetime, timezone

PROMPT = "You work for the Zanzibar shop.\\nBe brief."
TOOLS = [{"type": "function", "function": {"name": "find_order", "description": "Finds it."}}]

def ask(messages):
    body = {"model": "small", "tools": TOOLS, "messages": messages}
    key = os.environ["SHOP_KEY"]
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    request = urllib.request.Request(os.environ["MODEL_URL"], json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]

def reply(messages):
    now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
    messages = [{"role": "system", "content": f"{PROMPT}\\nIt is {now}."}, *messages]
    while (said := ask(messages)).get("tool_calls"):
        result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "7"}
        messages += [said, result]
    return said["content"]
"""
ORDER = {"name": "order", "input": "How heavy is my order?", "ground_truth": 7}
SUM = {"name": "sum", "turns": [{"input": "Six times seven?", "ground_truth": 42}] * 2}


class Shop:
    def __init__(self, project, turngate, model):
        self.project, self.model, self._turngate = project, model, turngate
        self.env = {
            "MODEL_URL": f"{model.base_url}/chat/completions",
            "SHOP_KEY": "first-made-up-key",
            "OTHER_KEY": "second-made-up-key",
        }
        project.agent(AGENT)
        self.suite()

    def suite(self, *cases, execution=None, **keys):
        hosts = {"model_hosts": [f"127.0.0.1:{self.model.port}"]}
        execution = {"concurrency": 1, **hosts, **(execution or {})}
        self.project.suite(*(cases or (ORDER, SUM)), execution=execution, **keys)

    def edit(self, old, new):
        assert old in AGENT
        self.project.agent(AGENT.replace(old, new))

    def store(self, *flags):
        done = self._turngate("run", "-o", "base.json", *flags, env=self.env)
        assert done.returncode in (0, 1), done.stderr
        self.model.requests.clear()
        return self.project.json("base.json")

    def check(self, *flags):
        flags = ("--baseline", "base.json", "--diff-output", "diff.json", *flags)
        done = self._turngate("run", *flags, env=self.env)
        assert done.returncode != 2, done.stderr
        done.diff, done.results = self.project.json("diff.json"), self.project.json()
        done.text = " ".join(done.stdout.split())
        return done


@pytest.fixture
def shop(project, turngate, model):
    return Shop(project, turngate, model)


@pytest.mark.slow
def test_a_change_that_the_model_cannot_see_makes_no_call_even_under_another_key(shop):
    shop.store()
    shop.edit("def ask(messages):", "# Tidied.\ndef ask(messages):")
    shop.env["SHOP_KEY"] = "a-forks-placeholder"

    done = shop.check("--max-tokens", "1")

    assert (done.returncode, shop.model.requests, done.diff["unchanged"]) == (0, [], 2)
    assert [result["unchanged"] for result in done.results["results"]] == [True, True]
    assert "2 unchanged, 0 run live, which saved 60 tokens" in done.text
    assert "Spent" not in done.text


@pytest.mark.parametrize(
    ("old", "new", "part", "tool", "said"),
    [
        ('"small"', '"tiny"', "model", None, "another model"),
        ('"tools"', '"top_p": 0.1, "tools"', "settings", None, "other settings (top_p)"),
        ('{"Content', '{"X-Beta": "1", "Content', "settings", None, "other settings (x-beta)"),
        ("SHOP_KEY", "OTHER_KEY", "settings", None, "other settings (authorization)"),
        ('f"Bearer {key}"', '"Bearer from-a-file"', "settings", None, "(authorization)"),
        ('{"Content', '{"Cookie": "route=b", "Content', "settings", None, "(cookie)"),
        ('{"Content', '{"Host": "other", "Content', "settings", None, "(host)"),
        ("urlopen(request)", "urlopen(request, timeout=9)", "settings", None, "(timeout)"),
        ("Be brief.", "Be long.", "instructions", None, "other instructions"),
        ('"microseconds"', '"seconds"', "instructions", None, "other instructions"),
        ("Finds it.", "Loses it.", "tools", "find_order", "edited tool find_order"),
    ],
)
def test_whatever_the_model_is_sent_anew_runs_live_and_is_named(shop, old, new, part, tool, said):
    shop.store()
    shop.edit(old, new)

    done = shop.check()

    assert (len(shop.model.requests), done.diff["unchanged"]) == (4, 0)
    assert done.diff["request_changes"] == [{"part": part, "tool": tool, "cases": ["order", "sum"]}]
    assert said in done.text.replace("`", "")


@pytest.mark.slow
def test_a_key_that_no_variable_holds_counts_by_its_value(shop):
    shop.edit('f"Bearer {key}"', '"Bearer the-large-models-key"')
    shop.store()
    assert shop.check().diff["unchanged"] == 2

    shop.edit('f"Bearer {key}"', '"Bearer the-small-models-key"')

    assert shop.check().diff["unchanged"] == 0


def test_a_trial_goes_live_from_its_first_new_request_and_only_that_is_spent(shop):
    shop.store()
    shop.edit('"content": "7"', '"content": "7.0"')

    done = shop.check()

    assert [request.json["messages"][-1]["content"] for request in shop.model.requests] == ["7.0"]
    assert done.diff["request_changes"] == [{"part": "messages", "tool": None, "cases": ["order"]}]
    assert "1 unchanged, 1 run live, which saved 45 tokens" in done.text


@pytest.mark.parametrize(("zone", "is_edited"), [("AAA12", True), ("BBB-12", False)])
def test_live_trials_decide_a_failure_on_a_response_to_a_date(shop, zone, is_edited):
    """The two zones are a day apart. On the same day, the rejection is the edit's own doing."""
    dated = AGENT.replace("It is {now}.", "It is {TODAY}.") + "TODAY = str(datetime.now().date())"
    dated = dated.replace('return said["content"]', 'return "42" * (said["content"] == TODAY)')
    shop.project.agent(dated)
    shop.model.steps = [lambda got: got.json["messages"][0]["content"][-11:-1]]
    shop.suite({"input": "Which day is it?", "ground_truth": 42})
    shop.env["TZ"] = "AAA12"
    shop.store()
    if is_edited:
        shop.project.agent(dated.replace("== TODAY", "!= TODAY"))
    shop.env["TZ"] = zone

    assert (shop.check().returncode, bool(shop.model.requests)) == (is_edited, True)


def test_verbose_says_where_a_random_id_makes_every_request_differ(shop):
    shop.edit("{PROMPT}\\n", "{PROMPT}\\nVisit {uuid.uuid4()}.\\n")
    shop.store()

    assert "in turn 1: at line 3 of its instructions" in shop.check("-v").text


@pytest.mark.slow
def test_verbose_says_to_list_a_host_whose_responses_were_not_recorded(shop):
    shop.store()
    assert "model_hosts" not in shop.check("-v").text
    assert "model_hosts" not in shop.check("-v", "--live").text

    shop.suite(execution={"model_hosts": []})
    shop.store()

    assert "list its host in execution.model_hosts" in shop.check("-v").text.replace("`", "")
    assert "model_hosts" not in shop.check().text


def test_a_trial_starts_again_live_when_the_provider_refuses_reused_ids(shop):
    shop.store()
    shop.edit('"content": "7"', '"content": "7.0"')
    shop.model.steps = [fail(400, "No such call id", "invalid_request_error"), shop_assistant]

    done = shop.check()

    assert (done.returncode, len(shop.model.requests)) == (0, 3)
    assert not any(turn.get("reused") for turn in done.results["results"][0]["turns"])


@pytest.mark.parametrize(
    ("flags", "keys", "requests"),
    [
        (["--live"], {}, 4),
        (["--repeats", "2"], {}, 8),
        ([], {"execution": {"live": True}}, 4),
        ([], {"execution": {"model_hosts": []}}, 4),
        ([], {"agent": {"type": "python", "callable": "agent:reply", "observe": False}}, 4),
    ],
)
def test_nothing_is_reused_where_it_is_turned_off(shop, flags, keys, requests):
    shop.store()
    shop.suite(**keys)

    assert (shop.check(*flags).diff["unchanged"], len(shop.model.requests)) == (0, requests)


def test_a_request_that_leans_on_the_provider_is_never_recorded(shop):
    shop.edit('"tools"', '"web_search_options": {}, "tools"')

    assert shop.store()["recordings"] == []


def test_the_recording_is_of_a_passing_trial_and_holds_no_text(shop):
    shop.suite(ORDER)
    shop.model.steps = [Say("It is 8."), shop_assistant]

    [recording] = shop.store("--repeats", "2")["recordings"]

    sealed = b"".join(base64.b64decode(each["sealed"]) for each in recording["responses"])
    stored = json.dumps(recording).encode() + sealed
    assert recording["trial"] == 1
    assert not any(word in stored for word in (b"Zanzibar", b"find_order", b"It is", b"made-up"))


@pytest.mark.slow
def test_a_damaged_recording_only_makes_its_case_run_live(shop):
    base = shop.store()
    base["recordings"][0]["responses"][0]["sealed"] = "AAAA"
    shop.project.write("base.json", json.dumps(base))

    done = shop.check()

    assert (done.returncode, done.diff["unchanged"], len(shop.model.requests)) == (0, 1, 2)


def test_a_resumed_run_keeps_the_recordings_that_it_had_made(shop, turngate):
    shop.suite({**SUM, "name": "first"}, SUM, agent=model_agent(shop.model))
    assert turngate("run", "-o", "base.json", "--max-tokens", "1", env=shop.env).returncode == 3

    assert [each["case"] for each in shop.store("--resume")["recordings"]] == ["first", "sum"]


def model_agent(server, **keys):
    return {"type": "openai", "model": "small", "base_url": server.base_url, **keys}


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_agent_with_a_history_and_its_simulated_user_are_both_reused(shop, stream):
    def both_sides(received):
        if received.json["model"] == "small":
            return shop_assistant(received)
        is_done = "It is 7" in received.body.decode()
        return Say(json.dumps({"message": "" if is_done else "Weigh my order.", "done": is_done}))

    shop.model.steps = [both_sides]
    called = {"role": "assistant", "content": "Hi.", "tool_calls": [{"name": "find_order"}]}
    shop.suite(
        {
            "history": [{"role": "user", "content": "Hello"}, called],
            "turns": [{"goal": {"user": "You want the weight."}, "expected_tools": ["find_order"]}],
        },
        agent=model_agent(shop.model, stream=stream, tools=[{"name": "find_order", "result": 7}]),
        simulator=model_agent(shop.model, model="customer"),
    )
    assert shop.store()["summary"]["passed"] == 1

    done = shop.check()

    assert (done.returncode, done.diff["unchanged"], shop.model.requests) == (0, 1, [])


def test_a_model_host_must_be_a_host(shop, turngate):
    shop.suite(execution={"model_hosts": ["https://gateway.example/v1"]})

    done = turngate("validate")

    assert done.returncode == 2
    assert "model_hosts" in done.stderr and "must be HOST or HOST:PORT" in done.stderr


GEMINI_AGENT = """
import json, os, urllib.request, uuid

def reply(messages):
    first, second = uuid.uuid4().hex, uuid.uuid4().hex
    calls = [{"functionCall": {"id": each, "name": "weigh"}} for each in (first, second)]
    results = [{"functionResponse": {"id": each, "name": "weigh"}} for each in (first, second)]
    body = {"contents": [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]}
    url = os.environ["MODEL_URL"].replace("chat/completions", "models/small:generateContent")
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["candidates"][0]["content"]["parts"][0]["text"]
"""


@pytest.mark.slow
def test_made_up_ids_of_geminis_calls_count_only_by_what_they_pair(shop):
    shop.model.steps[:] = ["7"]
    shop.project.agent(GEMINI_AGENT)
    shop.suite(ORDER)
    shop.store()
    assert (shop.check().diff["unchanged"], len(shop.model.requests)) == (1, 0)
    shop.project.agent(
        GEMINI_AGENT.replace("(first, second)]\n    body", "(second, first)]\n    body")
    )
    assert (shop.check().diff["unchanged"], len(shop.model.requests)) == (0, 1)
