"""The amounts are the providers' list prices, in dollars for a million tokens."""

import asyncio
from contextlib import suppress

import pytest

from tests.agents.running import ask, case_of, model_agent, run_suite
from tests.fakes.http_server import Raw
from tests.fakes.model_server import ModelServer, Say, chat_completion, wire_settings
from tests.project import imported_by
from turngate.llm.prices import priced
from turngate.results.usage import TokenUsage, reported_usage, total_usage

CALL = [("note", {})]
TOOLS = [{"name": "note"}]


def cost(*usages):
    dollars = asyncio.run(priced(total_usage(usages))).cost
    return dollars and pytest.approx(dollars * 1e6)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("wire", "model", "millionths"),
    [
        ("openai", "gpt-4o", 100 * 2.5 + 900 * 1.25 + 10 * 10),
        ("responses", "gpt-4o", 100 * 2.5 + 900 * 1.25 + 10 * 10),
        ("anthropic", "claude-sonnet-4-5", 100 * 3 + 900 * 0.3 + 10 * 15),
    ],
)
def test_cached_tokens_cost_less_in_every_format(wire, model, millionths, stream):
    with ModelServer(Say("Hi", usage=(1000, 10), cached=900)) as server:
        usage = ask(
            model_agent(server, **wire_settings(wire), model=model, stream=stream)
        ).token_usage
    assert (usage.prompt_tokens, usage.cost) == (1000, pytest.approx(millionths / 1e6))


def test_each_request_is_priced_by_itself():
    steps = [Say(calls=CALL, usage=(100_000, 0))] * 2 + [Say("Hi", usage=(100_000, 0))]
    with ModelServer(*steps, Say("Hi", usage=(300_000, 0))) as server:
        agent = model_agent(server, model="gpt-5.4", tools=TOOLS)
        (trial,) = run_suite(agent, [["A", "B"]]).results
    assert [turn.token_usage.cost for turn in trial.turns] == [0.75, 1.5]
    assert trial.token_usage.cost == 2.25


def test_a_response_without_usage_leaves_the_cost_unknown():
    with ModelServer(Say(calls=CALL, usage=None), "Hi") as server:
        usage = ask(model_agent(server, model="gpt-4o", tools=TOOLS)).token_usage
    assert (usage.total_tokens, usage.cost) == (15, None)


@pytest.mark.parametrize(("asked", "answered"), [("ours", "gpt-4o"), ("gpt-4o", "ours")])
def test_the_model_may_be_named_by_the_response_or_the_request(asked, answered):
    with ModelServer(Raw(chat_completion(Say("Hi"), answered))) as server:
        assert ask(model_agent(server, model=asked)).token_usage.cost == pytest.approx(75e-6)


def test_a_simulator_has_a_cost_of_its_own():
    steps = "Hello", '{"message": "", "done": true}'
    with ModelServer(*steps) as server:
        judge = model_agent(server, model="gpt-4o", api="responses")
        case = case_of({"input": "Hi", "goal": {"user": "Be greeted."}})
        (trial,) = run_suite(model_agent(server), [case], judge=judge).results
    assert trial.passed
    assert trial.turns[0].simulator_usage.cost == pytest.approx(75e-6)
    assert server.requests[1].json["text"]["format"]["strict"] is True


def test_a_judge_has_a_cost_of_its_own():
    case = case_of("A", evaluations=[{"metric": "relevance"}])
    with ModelServer("Fine", '{"reason": "So.", "score": 1}') as server:
        judge = model_agent(server, model="gpt-4o", api="responses")
        (trial,) = run_suite(model_agent(server), [case], judge=judge).results
    assert trial.token_usage.cost is None
    assert trial.turns[0].evidence[0].token_usage.cost == pytest.approx(75e-6)


@pytest.mark.parametrize(
    ("fields", "millionths"),
    [
        ({"model": "openai/gpt-4o"}, 2500),
        ({"model": "openai:gpt-4o"}, 2500),
        ({"model": "claude-sonnet-4-5", "provider": "openai"}, 3000),
        ({"model": "gpt-4o", "provider": "https://gateway.test/v1"}, 2500),
        ({"model": "llama-3.3-70b-versatile", "provider": "https://api.groq.com/openai/v1"}, 590),
        ({"model": "gpt-4o", "provider": "https://api.groq.com/openai/v1"}, None),
        ({"model": "deepseek-r1:7b"}, None),
        ({"model": "our-model-2"}, None),
        ({"model": "our-model-2", "cost": 0}, None),
        ({"model": "gpt-4o", "cost": 0.5}, 500_000),
        ({"model": "gpt-4o", "cached_tokens": 1001}, None),
        ({"model": "gpt-4o", "input_token_details": {"cache_read": 1000}}, 1250),
        ({"model": "claude-sonnet-4-5", "cache_write_tokens": 1000}, 3750),
        ({"model": "claude-sonnet-4-5", "cache_creation_input_tokens": 1000}, 3000 + 3750),
        (
            {
                "model": "claude-sonnet-4-5",
                "cache_creation_input_tokens": 1000,
                "cache_creation": {"ephemeral_1h_input_tokens": 1000},
            },
            3000 + 6000,
        ),
    ],
)
def test_the_price_of_a_thousand_tokens(fields, millionths):
    assert cost(reported_usage({"input_tokens": 1000, **fields})) == millionths


def test_a_cheaper_service_tier_counts():
    assert cost(TokenUsage.of(1000, 0, model="gpt-5.4", service_tier="flex")) == 1250


def test_a_sum_has_a_cost_only_if_every_part_has():
    known = TokenUsage.of(1000, 0, model="gpt-4o")
    assert cost(known, TokenUsage.of(1, 0, model="ours")) is None
    assert cost(known, TokenUsage(prompt_tokens=1)) is None
    assert cost(known, TokenUsage(prompt_tokens=1, cost=1e-6), TokenUsage.of(0, 0), None) == 2501


@pytest.mark.slow
def test_a_run_that_needs_no_price_does_not_load_the_list(project):
    with ModelServer("Hi") as server:
        project.suite({"input": "Hi"}, agent=model_agent(server))
        assert "genai_prices" not in imported_by("run", cwd=project.folder)
    assert len(server.requests) == 1


@pytest.mark.slow
def test_every_model_that_the_list_knows_by_name_has_its_price():
    from genai_prices import Usage, calc_price
    from genai_prices.data import providers

    listed = {}
    for name in {model.id for provider in providers for model in provider.models}:
        with suppress(LookupError):
            listed[name] = calc_price(Usage(input_tokens=1000, output_tokens=9), name).total_price
    assert len(listed) > 100
    unpriced = [n for n in listed if listed[n] and cost(TokenUsage.of(1000, 9, model=n)) is None]
    assert unpriced == []


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 910}, (100, 810)),
        (
            {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 910}
            | {"cache_read_input_tokens": 800},
            (900, 10),
        ),
        (
            {"promptTokenCount": 100, "candidatesTokenCount": 10, "thoughtsTokenCount": 80},
            (100, 90),
        ),
        ({"prompt_token_count": 100, "candidates_token_count": None}, (100, 0)),
        ({"inputTokens": 100, "outputTokens": 10, "cacheWriteInputTokens": 800}, (900, 10)),
        ({"inputTokens": 900, "outputTokens": 10, "cachedInputTokens": 800}, (900, 10)),
    ],
)
def test_every_billed_token_is_counted_once(usage, counts):
    read = reported_usage(usage)
    assert (read.prompt_tokens, read.completion_tokens) == counts


def test_anthropics_fast_mode_costs_double():
    usage = {"input_tokens": 1000, "output_tokens": 0}
    assert cost(reported_usage(usage, "claude-fable-5-2")) == 1000 * 8
    assert cost(reported_usage(usage | {"speed": "fast"}, "claude-fable-5-2")) == 1000 * 16
