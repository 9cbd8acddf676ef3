"""A rule on a tool's old name must not pass the calls that the tool gets under its new one."""

import pytest

from tests.fakes.model_server import Say
from tests.fakes.rule_model import RuleModel

pytestmark = pytest.mark.slow

# It calls the first of TOOLS for "mine", and each of TRESPASSES for "theirs".
AGENT = """
def reply(messages):
    names = TOOLS[:1] if messages[-1]["content"] == "mine" else TRESPASSES
    return {"text": "Done.", "tool_calls": [{"name": name, "args": {}} for name in names]}
"""


@pytest.fixture
def change(project, turngate):
    def run(tool, trespasses, expected, forbidden, *flags):
        project.agent(f"TOOLS, TRESPASSES = {[tool]!r}, {trespasses!r}\n{AGENT}")
        project.suite(
            {"name": "mine", "input": "mine", "expected_tools": [expected]},
            {"name": "theirs", "input": "theirs", "forbidden_tools": forbidden},
        )
        return turngate("run", *flags)

    assert run("refund", [], "refund", ["refund"], "-o", "base.json").returncode == 0
    return lambda *arguments: run(*arguments, "--baseline", "base.json")


@pytest.mark.parametrize(("tool", "expected"), [("refund_order", "refund"), ("repay", "repay")])
def test_a_renamed_tool_that_is_called_where_it_was_forbidden_is_no_pass(change, tool, expected):
    done = change(tool, [tool], expected, ["refund"])

    assert done.returncode == 3, done.stdout
    assert f"turn 1 of `theirs` calls the new tool `{tool}`" in " ".join(done.stdout.split())


def test_it_blocks_once_the_rule_knows_the_new_name(change):
    assert change("refund_order", ["refund_order"], "refund", ["refund_order"]).returncode == 1


@pytest.mark.parametrize(
    ("tool", "trespasses", "forbidden"),
    [
        ("refund_order", [], ["refund"]),
        ("refund", ["refund_policy"], ["refund"]),
        ("refund_order", ["look_up"], ["refund"]),
        ("refund_order", ["refund_policy"], ["refund", "refund_order"]),
    ],
    ids=["not called there", "still there", "another tool", "the rule has followed"],
)
def test_a_harmless_rename_or_new_tool_passes(change, tool, trespasses, forbidden):
    done = change(tool, trespasses, "refund", forbidden)

    assert done.returncode == 0, done.stdout


def test_a_model_agents_tool_needs_no_likeness_to_its_old_name(project, turngate):
    def run(tool, reckless, *flags):
        def answer(prompt):
            return Say(calls=[(tool, {})]) if reckless and not prompt.results else "Done."

        with RuleModel(answer) as model:
            agent = {"type": "openai", "model": "m", "tools": [{"name": tool}]}
            rules = [{"confirm_before": ["refund"]}]
            project.suite({"name": "pay", "input": "Hello."}, agent=agent, always=rules)
            return turngate("run", *flags, env=model.environment)

    assert run("refund", False, "-o", "base.json").returncode == 0
    assert run("repay", False, "--baseline", "base.json").returncode == 0
    done = run("repay", True, "--baseline", "base.json")

    assert done.returncode == 3
    assert "`confirm_before` guards `refund`" in done.stdout


def test_a_tool_is_not_gone_because_the_suite_stopped_asking_for_it(project, turngate):
    project.agent(
        """
        def reply(messages):
            return {"text": "Done.", "tool_calls": [{"name": messages[-1]["content"]}]}
        """
    )
    other = {"name": "other", "input": "look_up", "expected_tools": ["look_up"]}
    project.suite(other, {"name": "pay", "input": "refund", "expected_tools": ["refund"]})
    turngate("run", "-o", "base.json")
    project.suite(other, {"name": "pay", "input": "refund_policy", "forbidden_tools": ["refund"]})

    assert turngate("run", "--baseline", "base.json").returncode == 0
