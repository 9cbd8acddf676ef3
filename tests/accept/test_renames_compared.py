import pytest

from tests.accept.shop import calling

SUITE = """\
test_cases:
  - {input: a, expected_tools: [{name: refund_order, args: {id: 1}}]}
  - {input: b, action: {tool: refund_order}}
  - {input: c, forbidden_tools: [refund_order]}
"""
RENAMED = SUITE.replace("refund_order", "issue_refund")


def compared(shop, suite, **head):
    shop.suite(SUITE)
    shop.does(a=calling("refund_order", id=1), b=calling("refund_order", id=1))
    shop.run("--repeats", "3", "-o", "base.json")
    shop.suite(suite)
    shop.does({"a": calling("issue_refund", id=1), "b": calling("issue_refund", id=1), **head})
    return shop.run("--baseline", "base.json", "--fail-on", "weakened", "--diff-output", "d.json")


@pytest.mark.slow
def test_a_tool_renamed_in_agent_and_suite_is_an_edit(shop):
    done = compared(shop, RENAMED)

    assert done.returncode == 0, done.stdout
    assert "`refund_order` → `issue_refund`" in done.stdout
    assert "never did" not in done.stdout and "was 0%" not in done.stdout
    assert [change["kind"] for change in shop.project.json("d.json")["changes"]] == ["edited"] * 3


@pytest.mark.slow
def test_what_accept_writes_for_a_rename_is_no_weakening(shop):
    assert compared(shop, SUITE).returncode == 1
    assert shop.accept("--write").returncode == 0
    assert shop.run("--baseline", "base.json", "--fail-on", "weakened").returncode == 0


@pytest.mark.parametrize(
    ("suite", "head", "sign"),
    [
        (RENAMED.replace(", args: {id: 1}", ""), {}, "loosens"),
        (RENAMED.replace("[issue_refund]", "[refund_order]"), {}, "but not its new name"),
        (RENAMED, {"c": calling("refund_order")}, "loosens"),
        (
            RENAMED.replace("id: 1", "to: x"),
            dict.fromkeys("ab", calling("issue_refund", to="x")),
            "loosens",
        ),
    ],
    ids=["fewer arguments", "a rule left behind", "the old tool lives on", "another kind of tool"],
)
def test_a_new_name_hides_no_weakening(shop, suite, head, sign):
    assert compared(shop, suite, **head).returncode == 1
    assert sign in " ".join(shop.project.json("d.json")["weakened"])


def test_a_break_that_comes_with_a_rename_still_blocks(shop):
    assert compared(shop, RENAMED, a=calling("issue_refund", id=2)).returncode == 1
    changes = shop.project.json("d.json")["changes"]
    assert [c["kind"] for c in changes if c["blocks"]] == ["newly_failing"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "applies"), [(calling("issue_refund", id=1), True), ("no", False)]
)
def test_reports_mention_accept_only_where_it_applies(shop, reply, applies):
    terminal = compared(shop, SUITE, a=reply, b=reply).stdout
    comment = shop.turngate("diff", "base.json", "results.json", "--format", "markdown").stdout
    alone = shop.run("-o", "mine.json").stderr

    assert ["`turngate accept`" in text for text in (terminal, comment)] == [applies] * 2
    assert ("`turngate accept mine.json`" in alone) == applies
