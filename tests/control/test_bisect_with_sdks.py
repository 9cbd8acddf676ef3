"""The search on an agent that uses a provider's SDK, whose recordings make most of it free."""

import json

import pytest

from tests.action.shop import ANTHROPIC_AGENT, OPENAI_AGENT, PRICES, Shop
from tests.control.test_bisect import marks, places, search_of

pytestmark = pytest.mark.slow

RULE = "Look up every price."
PROMPT = ["You answer for a shop.", "", "Be polite.", "", RULE, "", "Never swear.", ""]
STORE = f"""\
PRICES = {PRICES}

LIMIT = 10

def price(item):
    return PRICES[item]

def refund(item):
    return "refunded"
"""
UNRELATED = {f"docs/{number}.md": "Hello" for number in range(5)}


@pytest.fixture
def shop():
    with Shop() as shop:
        shop.errs = lambda received: RULE not in json.dumps(received.json)
        yield shop


def project(shop, agent, prompt=PROMPT, store=STORE, **fields):
    return shop.files(agent, **fields) | {"prompt.txt": "\n".join(prompt), "store.py": store}


def test_a_guilty_prompt_line_is_annotated_where_it_stands(runner, shop):
    runner.store(project(shop, OPENAI_AGENT), env=shop.env)
    prompt = [*PROMPT[:2], "Be kind.", "", "Guess the prices that you know.", *PROMPT[5:]]
    change = project(shop, OPENAI_AGENT, prompt, STORE.replace("10", "20")) | UNRELATED

    step = runner.run(runner.pull_request(change), env=shop.env)

    search = search_of(step)
    assert [mark.partition(",title")[0] for mark in marks(step)] == [
        "::error file=prompt.txt,line=5"
    ]
    assert f"-{RULE}\n+Guess the prices that you know." in runner.comment
    assert search["hunks"] == 8
    assert search["live_trials"] <= 8


def test_a_guilty_line_of_code_is_annotated_where_it_stands(runner, shop):
    runner.store(project(shop, ANTHROPIC_AGENT), env=shop.env)
    store = STORE.replace("10", "20").replace("PRICES[item]", "PRICES[item][::-1]")
    change = project(shop, ANTHROPIC_AGENT, ["You speak for a shop.", *PROMPT[1:]], store)

    step = runner.run(runner.pull_request(change | UNRELATED), env=shop.env)

    assert [mark.partition(",title")[0] for mark in marks(step)] == ["::error file=store.py,line=6"]
    causes = [change["cause"] for change in step.diff["changes"]]
    assert causes == [{"file": "store.py", "line": 6}] * 2


def test_code_that_changes_no_request_is_found_with_no_model_call(runner, shop):
    runner.store(project(shop, OPENAI_AGENT), env=shop.env)
    agent = OPENAI_AGENT.replace("return message.content", "return message.content[:5]")
    change = project(shop, agent, store=STORE.replace("10", "20")) | UNRELATED
    shop.requests.clear()

    step = runner.run(runner.pull_request(change), env=shop.env)

    line = agent.splitlines().index("            return message.content[:5]") + 1
    assert (places(search_of(step)), shop.requests) == ([("agent.py", line)], [])
    assert "replays without it" in runner.comment


def test_instructions_in_the_suite_are_searched_and_max_tokens_ends_the_search(runner, shop):
    def suite(instructions, **execution):
        prices = [{"args": {"item": item}, "result": price} for item, price in PRICES.items()]
        agent = {"type": "openai", "model": "big", "base_url": shop.base_url}
        agent |= {"instructions": instructions, "tools": [{"name": "price", "results": prices}]}
        fields = json.loads(shop.suite(agent=agent)["turngate.yaml"])
        fields["execution"] |= execution
        return {"turngate.yaml": json.dumps(fields, indent=1)}

    runner.store(suite(RULE), env=shop.env)
    whole = runner.run(runner.pull_request(suite("Guess.")), env=shop.env)
    (edit,) = search_of(whole)["edits"]
    assert edit["diff"][-1].endswith('"instructions": "Guess.",')

    trials = [*whole.results["results"], *whole.results["controls"]]
    spent = sum(trial["token_usage"]["total_tokens"] for trial in trials)
    cut = runner.run(runner.pull_request(suite("Guess.", max_tokens=spent + 1)), env=shop.env)

    search = search_of(cut)
    assert (search["outcome"], search["live_trials"]) == ("unfinished", 1)
    assert "search 15 tokens" in runner.comment
    assert "`max_tokens` or `max_cost` was spent" in runner.comment
