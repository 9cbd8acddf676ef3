"""Addresses, headers and fields are compared as values. Nothing is sent."""

import pytest

from turngate.errors import UsageError
from turngate.llm.client import ModelClient
from turngate.llm.completion import RequestSetup
from turngate.suite.agent_settings import ModelSettings

AZURE = "https://team.openai.azure.com"
AZURE_US = "https://team.openai.azure.us"
VERSION = {"api_version": "2024-10-21"}
DEPLOYED = f"{AZURE}/openai/deployments/m/chat/completions?api-version=2024-10-21"


def client(provider="openai", env=None, **settings):
    return ModelClient(ModelSettings(type=provider, model="m", **settings), env or {}, "agent")


def fields(**settings):
    return client(**settings).body(RequestSetup(stream=True), [])


@pytest.mark.parametrize(
    ("provider", "settings", "url"),
    [
        ("openai", {}, "https://api.openai.com/v1/chat/completions"),
        ("openai", {"base_url": "http://a.test/v1/"}, "http://a.test/v1/chat/completions"),
        (
            "openai",
            {"base_url": "http://a.test/chat/completions"},
            "http://a.test/chat/completions",
        ),
        ("openai", {"base_url": "http://a.test?x=1"}, "http://a.test/chat/completions?x=1"),
        ("openai", {"base_url": AZURE, **VERSION}, DEPLOYED),
        ("openai", {"base_url": f"{AZURE}/openai/deployments/m", **VERSION}, DEPLOYED),
        ("openai", {"base_url": DEPLOYED}, DEPLOYED),
        ("openai", {"base_url": AZURE}, f"{AZURE}/openai/v1/chat/completions"),
        ("openai", {"base_url": AZURE_US}, f"{AZURE_US}/openai/v1/chat/completions"),
        ("anthropic", {}, "https://api.anthropic.com/v1/messages"),
        ("anthropic", {"base_url": "http://a.test/x"}, "http://a.test/x/v1/messages"),
        ("anthropic", {"base_url": "http://a.test/v1"}, "http://a.test/v1/messages"),
    ],
)
def test_the_endpoint_follows_from_base_url(provider, settings, url):
    assert client(provider, **settings).wire.url == url


def test_each_provider_gets_the_key_in_its_own_header():
    assert client(api_key="k\n").wire.headers == {"Authorization": "Bearer k"}
    assert client(api_key="k", base_url=AZURE).wire.headers == {"api-key": "k"}
    assert client("anthropic", api_key="k").wire.headers == {
        "anthropic-version": "2023-06-01",
        "x-api-key": "k",
    }


def test_the_sdks_variables_are_the_defaults():
    env = {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "http://gateway.test/v1"}
    wire = client(env=env).wire
    assert wire.url == "http://gateway.test/v1/chat/completions"
    assert wire.headers == {"Authorization": "Bearer k"}


def test_a_key_from_the_environment_never_goes_to_an_address_that_the_suite_names():
    assert client(env={"OPENAI_API_KEY": "k"}, base_url="http://a.test/v1").wire.headers == {}


def test_a_hosted_model_with_no_key_is_known_to_be_unusable():
    assert client().missing_key == "the agent has no key: set `api_key` or OPENAI_API_KEY"
    assert client(env={"OPENAI_API_KEY": "k"}).missing_key is None
    assert client(base_url="http://a.test/v1").missing_key is None


@pytest.mark.parametrize("base_url", ["localhost:11434", "ftp://a.test", "http://", "http://a:b"])
def test_an_unusable_address_is_a_usage_error(base_url):
    with pytest.raises(UsageError, match=r"^agent\.base_url: "):
        client(base_url=base_url)


def test_a_blank_address_never_falls_back_to_the_provider():
    with pytest.raises(UsageError, match=r"^agent\.base_url: "):
        client(base_url="", api_key="the gateway's key")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "max_completion_tokens"),
        ({"base_url": AZURE, **VERSION}, "max_completion_tokens"),
        ({"base_url": AZURE, "api_version": "2024-06-01"}, "max_tokens"),
        ({"base_url": "http://ollama.test/v1"}, "max_tokens"),
    ],
)
def test_the_token_limit_has_the_name_that_the_server_knows(settings, name):
    assert [key for key in fields(max_tokens=9, **settings) if "tokens" in key] == [name]


def test_parameters_add_replace_and_remove_fields():
    parameters = {"seed": 1, "temperature": 1, "stream_options": None, "messages": "mine"}
    assert fields(temperature=0.0, parameters=parameters) == {
        "model": "m",
        "temperature": 1,
        "stream": True,
        "seed": 1,
        "messages": [],
    }
