import pytest

from tests.builders import call, make_case, make_results
from turngate.store.redaction import Redactor
from turngate.store.results_file import dump_results, parse_results

SECRET = 'k3y-"0123456789"-end'


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "INPUT_GITHUB-TOKEN", "db_password", "PGPASSWORD", "CLIENT_SECRET_2"]
)
def test_a_variable_named_like_a_secret_is_masked(name):
    assert Redactor.from_environment({name: SECRET}).text(f"a {SECRET}.") == "a [redacted]."


@pytest.mark.parametrize(
    "name", ["MAX_TOKENS", "TOKENIZER", "SSH_AUTH_SOCK", "API_KEY_FILE", "GIT_AUTHOR_NAME", "PATH"]
)
def test_other_variables_are_left_alone(name):
    assert Redactor.from_environment({name: SECRET}).text(SECRET) == SECRET


def test_a_password_in_an_address_and_each_line_of_a_key_are_masked():
    env = {"DATABASE_URL": "db://app:long-password@db/app", "SIGNING_KEY": "first-line\nother-line"}

    masked = Redactor.from_environment(env).text("long-password at db, other-line")

    assert masked == "[redacted] at db, [redacted]"


def test_a_secret_that_a_quotation_cut_short_is_masked():
    text = f"got `{SECRET[:12]}…` and `…{SECRET[-12:]}`"

    assert Redactor([SECRET]).text(text) == "got `[redacted]…` and `…[redacted]`"


def test_results_lose_the_secret_everywhere_and_still_open():
    reply = (f"It is {SECRET}", call("login", result=[SECRET], headers={SECRET: SECRET}))
    results = make_results((make_case("leak", ("q", "nothing")), [reply]))

    data = dump_results(Redactor([SECRET, "standard"]).record(results))

    assert b"0123456789" not in data
    assert parse_results(data, "r.json").results[0].turns[0].response == "It is [redacted]"
