import pytest

from turngate.suite.agents.http import HttpAgent
from turngate.suite.agents.model import ModelAgent
from turngate.suite.agents.python import PythonAgent
from turngate.suite.variables import expand_settings


def model(**fields):
    return ModelAgent(type="openai", **{"model": "m", **fields})


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("${A}-${A}", "one-one"),
        ("${A:-other}", "one"),
        ("${UNSET:-http://h:1/v1}", "http://h:1/v1"),
        ("${EMPTY:-other}", "other"),
        ("a${UNSET:-}${EMPTY}", "a"),
        ("$${A}", "${A}"),
        ("$A, $$5, ${1}, ${ A }, ${A", "$A, $$5, ${1}, ${ A }, ${A"),
        ("${NESTED}", "${A} \\1"),
    ],
)
def test_variables_are_filled_in_once(typed, expected):
    env = {"A": "one", "EMPTY": "", "NESTED": "${A} \\1"}

    expanded = expand_settings(model(instructions=typed), env)

    assert expanded.settings.instructions == expected
    assert expanded.missing == expanded.missing_credentials == ()


def test_nested_settings_are_expanded_and_the_original_is_kept():
    agent = HttpAgent.model_validate(
        {
            "type": "http",
            "url": "${BASE}/chat",
            "open": {"url": "${BASE}/open", "body": {"ids": ["${BASE}", 1]}},
            "start": {"command": ["serve", "${BASE}"]},
        }
    )

    expanded = expand_settings(agent, {"BASE": "b"}).settings

    assert (expanded.url, expanded.open.body) == ("b/chat", {"ids": ["b", 1]})
    assert (expanded.start.command, agent.url) == (("serve", "b"), "${BASE}/chat")


def test_missing_credentials_are_told_from_other_missing_variables():
    agent = model(api_key="${KEY}", headers={"X-Org": "${BLANK}"}, base_url="${URL}/${URL}")

    expanded = expand_settings(agent, {"BLANK": ""})

    assert (expanded.missing_credentials, expanded.missing) == (("KEY", "BLANK"), ("URL",))


def test_a_missing_variable_in_a_nested_header_is_a_credential():
    request = {"url": "u", "headers": {"Authorization": "Bearer ${TOKEN}"}}
    agent = HttpAgent.model_validate({"type": "http", "url": "u", "open": request})

    expanded = expand_settings(agent, {})

    assert (expanded.missing_credentials, expanded.secrets) == (("TOKEN",), ())


def test_secrets_are_known_by_their_place_their_name_or_their_form():
    agent = model(
        api_key="typed-key",
        headers={
            "X-Acme": "${ACME}",
            "Authorization": "Bearer typed-token",
            "Accept": "text/plain",
        },
        base_url="https://user:url-password@host/${REGION}?code=${FUNCTION_KEY}",
    )

    expanded = expand_settings(agent, {"ACME": "acme\n", "REGION": "eu", "FUNCTION_KEY": "fk"})

    assert set(expanded.secrets) == {"typed-key", "acme", "typed-token", "url-password", "fk"}
    assert "typed-token" not in repr(expanded)


def test_plain_settings_in_env_are_not_secrets():
    env = {"MODE": "${MODE}", "DB_PASSWORD": "${PW}", "MAX_TOKENS": "1000", "AUTHOR": "a team"}
    agent = PythonAgent(type="python", callable="a:b", env=env)

    assert expand_settings(agent, {"MODE": "production", "PW": "pw"}).secrets == ("pw",)
