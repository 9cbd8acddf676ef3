"""`turngate validate` finds what is wrong with an http agent, and gives its line."""

import pytest

SUITE = """\
agent:
  type: http
  url: {url}
  {setting}
test_cases: [{{input: Hello, ground_truth: Hi}}]
"""


@pytest.fixture
def validate(turngate, tmp_path):
    def validate(setting, url="http://127.0.0.1:9/chat"):
        (tmp_path / "suite.yaml").write_text(SUITE.format(url=url, setting=setting))
        return turngate("validate", "suite.yaml")

    return validate


def test_every_mistake_is_reported_with_its_line(validate):
    settings = [
        "body: {ask: [{text: '{{ prompt }}'}]}",
        "headers: {X-Session: '{{ saved.id }}'}",
        "open: {url: /new, body: {first: '{{ input }}'}, save: {session: id}}",
        "close: {url: '/{{ saved.session }'}",
    ]
    run = validate("\n  ".join(settings), url="localhost:8000/chat")
    lines = sorted(line for line in run.stderr.splitlines() if "suite.yaml:" in line)
    expected = [
        ":3: agent.url: is not an http or https address",
        "text: {{ prompt }}: unknown name; there are `input`",
        ":5: agent.headers.X-Session: {{ saved.id }}: `saved` has `session`",
        ":6: agent.open.body.first: {{ input }}: unknown name; there are `conversation`, `saved`",
        ":7: agent.close.url: a `{{` is never closed",
    ]
    assert run.returncode == 2
    for line, words in zip(lines, expected, strict=True):
        assert words in line


def test_a_reply_needs_the_path_of_its_text(validate):
    assert ":4: agent.reply: `text` is needed" in validate("reply: {tool_calls: steps}").stderr


def test_what_only_a_run_can_know_is_left_to_it(validate):
    body = """body: '{"a": {"b": "{{ input }}"}}'\n  headers: {X: '{{ ${NAME:-input} }}'}"""
    run = validate(body, url="${SERVICE}/chat")
    assert run.returncode == 0, run.stderr
