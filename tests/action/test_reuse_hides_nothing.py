"""Each way in which a recorded response could hide a break, with the real SDKs."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.action.shop import ANTHROPIC_AGENT, OPENAI_AGENT, PRICES, Shop, store

pytestmark = pytest.mark.slow

RESPONSES_AGENT = """\
import json, openai, store

client = openai.OpenAI(max_retries=0)
PRICE = dict(type="function", name="price", parameters={})


def reply(messages):
    sent = list(messages)
    while True:
        answer = client.responses.create(model="big", input=sent, tools=[PRICE], store=False)
        calls = [item for item in answer.output if item.type == "function_call"]
        if not calls:
            return answer.output_text
        sent += answer.output
        for call in calls:
            result = store.price(**json.loads(call.arguments))
            sent.append(dict(type="function_call_output", call_id=call.call_id, output=result))
"""
CLOCK = "from datetime import *\nZONE = timezone(timedelta(hours=0))\n"
TIMED_AGENT = CLOCK + OPENAI_AGENT.replace(
    "content=PROMPT", "content=f'{PROMPT} It is {datetime.now(ZONE):%Y-%m-%d %H:%M:%S}'"
)


@pytest.fixture
def shop(runner):
    runner.inputs.clear()
    with Shop() as shop:
        yield shop


def with_client(agent, options):
    return agent.replace("max_retries=0", f"max_retries=0, {options}")


def assert_reused(runner, shop, files):
    """Shows that the break is caught in spite of reuse, and not for want of it."""
    shop.requests.clear()
    refactored = {"agent.py": f"{files['agent.py']}# Tidied."}
    step = runner.run(runner.pull_request(refactored, 8, "tidy"), env=shop.env)
    assert (step.result, shop.requests) == ((0, "pass"), []), step.log


def assert_not_green(step):
    assert step.code in (1, 3), step.log
    assert step.kinds["tea"] in ("newly_failing", "suspect", "errored"), step.log


def is_off_utc(received):
    said = received.json["messages"][0]["content"].partition("It is ")[2]
    shown = datetime.fromisoformat(said).replace(tzinfo=UTC)
    return abs(shown - datetime.now(UTC)) > timedelta(minutes=10)


@pytest.mark.parametrize(
    ("agent", "before", "after", "errs"),
    [
        (
            with_client(ANTHROPIC_AGENT, "default_headers={'anthropic-beta': 'old'}"),
            "'old'",
            "'new'",
            lambda received: received.headers["anthropic-beta"] == "new",
        ),
        (
            OPENAI_AGENT,
            '"required": ["item"]',
            '"required": []',
            lambda received: not received.json["tools"][0]["function"]["parameters"]["required"],
        ),
        (ANTHROPIC_AGENT, '"big"', '"small"', lambda received: received.json["model"] == "small"),
        (TIMED_AGENT, "hours=0", "hours=9", is_off_utc),
        (
            TIMED_AGENT,
            "%Y-%m-%d %H",
            "%Y-%m-%dT%H",
            lambda received: b"T" in received.body.partition(b"It is ")[2][:11],
        ),
    ],
    ids=["header", "tool schema", "model", "time zone", "time format"],
)
def test_a_changed_request_goes_to_the_model(runner, shop, agent, before, after, errs):
    files = shop.files(agent)
    shop.errs = errs
    runner.store(files, env=shop.env)
    assert_reused(runner, shop, files)
    step = runner.run(runner.pull_request({"agent.py": agent.replace(before, after)}), env=shop.env)
    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log


def test_a_model_that_the_repository_hosts_is_always_asked(runner, shop):
    runner.store(shop.files(listed=False), env=shop.env)
    shop.drift()  # As the job has built it from the pull request's Modelfile.
    changed = {"Modelfile": "FROM small"}
    assert_not_green(runner.run(runner.pull_request(changed), env=shop.env))
    # Nor can the pull request vouch for it.
    assert_not_green(runner.run(runner.pull_request(shop.suite()), env=shop.env))


@pytest.mark.parametrize(
    "leaning",
    [
        "tools=[PRICE], prompt=dict(id='pmpt_shop')",
        "tools=[PRICE, dict(type='file_search', vector_store_ids=['vs_prices'])]",
    ],
    ids=["a stored prompt", "a hosted tool"],
)
def test_what_the_provider_holds_is_always_asked(runner, shop, leaning):
    runner.store(shop.files(RESPONSES_AGENT.replace("tools=[PRICE]", leaning)), env=shop.env)
    shop.drift()  # As the job has uploaded the pull request's file.
    assert_not_green(runner.run(runner.pull_request({"uploaded.txt": "new"}), env=shop.env))


def test_a_broken_tool_is_found_on_the_responses_api(runner, shop):
    files = shop.files(RESPONSES_AGENT)
    runner.store(files, env=shop.env)
    assert_reused(runner, shop, files)
    wrong_price = {"store.py": store(PRICES | {"tea": "13"})}
    step = runner.run(runner.pull_request(wrong_price), env=shop.env)
    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log
