"""`turngate coverage`, and the same in `turngate.api`."""

import pytest

from tests.builders import call, make_case, make_results
from tests.coverage.conftest import calling
from turngate import api

UNCHECKED = {"name": "unchecked", "input": "call refund"}


def counts(coverage):
    return {tool["name"]: (tool["called"], tool["checked"]) for tool in coverage["tools"]}


@pytest.mark.slow
def test_it_counts_the_cases_that_call_and_that_check_each_tool(shop):
    shop.agent("find", "find_all", "refund", "erase", "close")
    twice = {"name": "twice", "input": "call find find", "forbidden_tools": ["eras*"]}
    chat = {"name": "chat", "input": "Hi", "forbidden_tools": ["*"]}
    shop.suite(calling("find"), twice, UNCHECKED, chat, calling("imagined"))
    shop("run", "--repeats", "2")

    coverage = shop.coverage()

    assert coverage["tools"][0] == {"name": "close", "called": 0, "checked": 0}
    assert counts(coverage) == {
        "close": (0, 0),
        "erase": (0, 1),
        "find": (2, 1),
        "find_all": (0, 0),
        "refund": (1, 0),
    }
    assert coverage["never_called"] == ["close", "erase", "find_all"]
    assert (coverage["never_checked"], coverage["not_offered"]) == (["refund"], ["imagined"])
    done = shop("coverage")
    assert done.returncode == 0
    assert "Of 5 tools, the suite calls 2 and checks 2" in done.text
    assert "1 0 refund (called, never checked)" in done.text
    assert "| `close` | 0 | 0 | never called |" in shop("coverage", "--format", "markdown").stdout
    through_api = api.coverage(shop.project.folder / "results.json")
    assert through_api.never_checked == ("refund",)
    assert api.render(through_api) == shop("coverage", "--format", "markdown").stdout


def test_rules_and_actions_check_a_tool_but_a_turn_that_was_not_reached_does_not(shop):
    shop.agent("find", "refund", "erase", "close")
    acting = {"input": "call find", "action": {"tool": "find"}}
    turns = [{"input": "Hi"}, {"input": "crash"}, {"input": "Hi", "forbidden_tools": ["close"]}]
    rule = {"forbidden_tools": ["erase"], "confirm_before": ["refund"]}
    shop.suite(acting, {"name": "cut", "turns": turns}, always=[rule])
    shop("run")
    coverage = shop.coverage()
    assert counts(coverage) == {"close": (0, 0), "erase": (0, 2), "find": (1, 1), "refund": (0, 2)}
    assert coverage["cases_with_unknown_calls"] == ["cut"]


@pytest.mark.slow
def test_the_tools_outlast_reuse_merging_and_regrading(shop):
    shop.agent("find", "refund", "erase")
    shop.suite(calling("find"), UNCHECKED)
    shop("run", "-o", "base.json")
    expected = shop.coverage("base.json")
    shop.model.requests.clear()
    for shard in "12":
        shop("run", "--baseline", "base.json", "--shard", f"{shard}/2", "-o", f"{shard}.json")
    shop("merge", "1.json", "2.json", "-o", "merged.json")
    shop("regrade", "merged.json", "-o", "again.json")

    assert shop.model.requests == []
    assert shop.coverage("merged.json") == shop.coverage("again.json") == expected


def test_a_filtered_run_does_not_speak_for_the_suite(shop):
    shop.agent("find")
    shop.suite(calling("find"), UNCHECKED)
    shop("run", "-k", "find")
    assert not shop.coverage()["tools_known"]
    assert "left out 1 case" in shop("coverage").text


def test_a_model_agents_tools_are_known(shop):
    tools = [{"name": name, "result": "ok"} for name in ("find", "erase")]
    agent = {"type": "openai", "model": "m", "base_url": shop.model.base_url, "tools": tools}
    shop.suite(calling("find"), agent=agent)
    shop("run")
    assert counts(shop.coverage()) == {"erase": (0, 0), "find": (1, 1)}


@pytest.mark.parametrize(
    ("gap", "told"),
    [
        ("older results", "The agent's tools are not known"),
        ("no model", "not known for 1 of 2 cases, in which no model was seen to be offered any"),
        ("held by the provider", "do not list the tools behind `mcp_servers`"),
    ],
)
def test_it_gives_no_total_where_tools_are_not_known(shop, gap, told):
    shop.agent("find", **({"mcp_servers": [{}]} if gap == "held by the provider" else {}))
    shop.suite(calling("find"), {"input": "canned" if gap == "no model" else "Hi"})
    shop("run")
    if gap == "older results":
        shop.forget_tools("results.json")
    coverage, text = shop.coverage(), shop("coverage").text
    assert (coverage["tools_known"], counts(coverage)) == (False, {"find": (1, 1)})
    assert told in text
    assert "Of 1 tool" not in text


def test_a_tools_name_stays_text():
    name = "a|b\n::error::<img src=x> @someone"
    results = make_results((make_case("one", {"input": "Hi"}), [("Done.", call(name))]))
    coverage = api.coverage(results)
    [row] = [line for line in api.render(coverage).splitlines() if "someone" in line]
    assert row.startswith("| `a\\|b ") and row.endswith("` | 1 | 0 | called, never checked |")
    assert "\n::" not in api.render(coverage, "terminal")
    with pytest.raises(api.UsageError, match='no "html" format'):
        api.render(coverage, "html")
