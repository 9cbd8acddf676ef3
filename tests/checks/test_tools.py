import pytest

from tests.builders import call
from tests.checks.one_turn import graded_turns
from turngate import limits


def check(expected, *calls, **keys):
    reply = ("Done.", *(call(made) if isinstance(made, str) else made for made in calls))
    return graded_turns([({"expected_tools": expected, **keys}, reply)])[0]


def messages(*args, **fields):
    result = check(*args, **fields)
    assert result.tools_matched is (not result.tool_problems)
    assert result.errors == tuple(problem.message for problem in result.tool_problems)
    return list(result.errors)


def entry(name, **args):
    return {"name": name, "args": args}


def test_a_turn_that_asserts_no_tools_is_neither_matched_nor_unmatched():
    assert check([], "add").tools_matched is None


def test_a_name_matches_as_a_case_sensitive_substring_unless_exact():
    assert messages(["subtract"], "lookup", "Math-subtract") == []
    assert messages(["subtract"], "Subtract") == ["missing `subtract`, called `Subtract`"]
    assert not check([{"name": "subtract", "exact": True}], "Math-subtract").tools_matched


def test_a_miss_says_what_was_called_instead():
    assert messages(["subtract"], "add") == ["missing `subtract`, called `add`"]
    assert messages(["subtract"]) == ["missing `subtract`, called no tool"]


def test_a_partial_match_says_how_many_calls_were_made_and_which_was_not():
    [problem] = check(["a", "b", "c", "d"], "a", "b", "d").tool_problems
    assert problem.message == "missing `c` (3 of 4 expected calls made)"
    assert (problem.kind, problem.tool, problem.expectation) == ("missing", "c", 2)


def test_a_miss_shows_the_argument_that_differs_in_the_closest_call():
    calls = call("subtract", a=9, b=9), call("subtract", a=1, b="2"), call("subtract")
    assert messages([entry("subtract", a=1, b=2)], *calls) == [
        'missing `subtract`: in the closest call, `b` is `"2"`, expected `2`'
    ]


def test_a_nested_difference_is_shown_by_its_path():
    expected = entry("book", legs=[{"no": "A"}, {"no": {"regex": "B.*"}}], seat={"fuzzy": "1a"})
    assert messages([expected], call("book", legs=[{"no": "A"}, {"no": "C"}])) == [
        'missing `book`: in the closest call, `legs[1].no` is `"C"`, expected a match for `B.*`; '
        '`seat` is missing, expected something like `"1a"`'
    ]


def test_a_call_that_serves_another_entry_is_not_shown_as_a_near_miss():
    assert messages([entry("cd", to="a"), entry("cd", to="b")], call("cd", to="a")) == [
        'missing `cd` with `{"to": "b"}` (1 of 2 expected calls made)'
    ]


def test_malformed_arguments_are_shown_as_they_were_written():
    broken = {"name": "add", "malformed_args": '{"a": '}
    assert messages([entry("add", a=1)], broken) == [
        'missing `add`: its arguments were not a JSON object: `{"a": `'
    ]


def test_a_value_cannot_end_its_backticks_or_its_line():
    [message] = messages(["add"], "x`\n@team" + "y" * 10_000)
    assert message.count("`") == 4
    assert "\n" not in message
    assert len(message) < 200


def test_a_long_value_is_never_cut_inside_a_word_that_may_be_a_secret():
    [message] = messages([entry("get", auth="none")], call("get", auth="Bearer sk-" + "k3y" * 60))
    assert '`auth` is `"Bearer …`' in message


def test_long_values_that_begin_alike_say_how_they_differ():
    words = "word " * 50
    expected = entry("post", text=words + "a", tags=words.split())
    [message] = messages([expected], call("post", text=words + "b", tags=words.split()[1:]))
    assert message.endswith(
        "and differs from character 251 on; `tags` has a length of 49, expected 50"
    )


def test_nested_arguments_are_matched_among_many_calls():
    expected = [entry("put", row={"id": n, "tag": {"fuzzy": "A"}}) for n in range(20)]
    calls = [call("put", row={"id": n, "tag": "a"}) for n in reversed(range(20))]
    assert check(expected, call("put", row=3), *calls).tools_matched
    assert [p.expectation for p in check(expected, *calls[1:]).tool_problems] == [19]


def test_count_is_a_minimum():
    thrice = [{"name": "get", "count": 3}]
    assert messages(thrice, *["get"] * 4) == []
    assert messages(thrice, "get", "get") == ["missing `get`, made 2 of 3 calls"]
    assert not check([{"name": "get", "count": 10**12}], "get").tools_matched


def test_one_call_serves_one_entry():
    assert messages(["get", "get"], "get") == ["missing another `get` (1 of 2 expected calls made)"]


def test_a_loose_entry_leaves_a_strict_one_the_call_it_needs():
    expected = [entry("get", id={"fuzzy": "a"}), entry("get", id="a")]
    assert messages(expected, call("get", id="a"), call("get", id="A")) == []


def test_max_count_limits_the_calls_that_match():
    once = [{**entry("pay", to="a"), "max_count": 1}]
    assert messages(once, call("pay", to="a"), call("pay", to="b")) == []
    assert messages(once, call("pay", to="a"), call("pay", to="a")) == [
        'called `pay` with `{"to": "a"}` twice, expected at most once'
    ]


def test_the_limits_of_a_repeated_entry_add_up():
    twice = [{"name": "cd", "max_count": 1}] * 2
    assert messages(twice, "cd", "cd") == []
    assert messages(twice, "cd", "cd", "cd") == ["called `cd` 3 times, expected at most twice"]


def test_a_count_of_zero_makes_a_call_optional_and_a_max_count_of_zero_rules_it_out():
    assert messages([{"name": "get", "count": 0, "max_count": 1}]) == []
    never = [{"name": "get", "count": 0, "max_count": 0}]
    assert messages(never, "get") == ["called `get` once, expected never"]


@pytest.mark.parametrize("name", ["send", "Mail-send", "mail.send", "mcp__mail__send", "mail/send"])
def test_a_forbidden_tool_is_known_under_any_namespace(name):
    assert messages([], name, forbidden_tools=["send"]) == [f"called forbidden `{name}`"]


@pytest.mark.parametrize("name", ["resend", "send_later", "dry_run_send", "Send", "send.status"])
def test_a_forbidden_name_inside_another_name_is_another_tool(name):
    assert check([], name, forbidden_tools=["send"]).tools_matched is True


def test_a_star_forbids_a_family_of_tools():
    assert messages([], "db.delete_row", "undelete_row", forbidden_tools=["delete_*"]) == [
        "called forbidden `db.delete_row`"
    ]


def test_a_refused_call_to_a_forbidden_tool_is_still_forbidden_and_reported_once():
    fields = {"successful_calls_only": True, "only_expected_tools": True}
    for attempt in (call("send", error="no"), call("send")):
        assert messages([], attempt, forbidden_tools=["send"], **fields) == [
            "called forbidden `send`"
        ]


def test_order_matters_only_when_asked_for_and_other_calls_may_come_between():
    assert messages(["a", "b"], "b", "a") == []
    assert messages(["a", "b"], "b", "a", "x", "b", tool_order="in_order") == []
    assert messages(["a", "b"], "b", "a", tool_order="in_order") == [
        "called `b` before `a`, expected after it"
    ]


def test_in_order_wants_all_of_a_count_before_the_next_entry():
    expected = [{"name": "a", "count": 2}, "b"]
    assert [
        p.kind for p in check(expected, "a", "b", "a", tool_order="in_order").tool_problems
    ] == ["out_of_order"]


def test_calls_of_one_tool_in_the_wrong_order_are_told_apart_by_their_arguments():
    expected = [entry("cd", to=1), entry("cd", to=2)]
    assert messages(expected, call("cd", to=2), call("cd", to=1), tool_order="in_order") == [
        'called `cd` with `{"to": 2}` before `cd` with `{"to": 1}`, expected after it'
    ]


def test_a_dropped_call_is_missing_and_does_not_put_the_rest_out_of_order():
    [problem] = check(["cd", "mv", "cd"], "mv", "cd", tool_order="in_order").tool_problems
    assert (problem.kind, problem.expectation) == ("missing", 0)


def test_only_expected_tools_names_each_other_tool():
    calls = "get", "get", call("pay", to="a"), "pay", "ns.think"
    assert messages(["get"], *calls, only_expected_tools=True, allowed_tools=["think"]) == [
        'unexpected call to `pay` with `{"to": "a"}`, and 1 more'
    ]


def test_only_expected_tools_with_none_expected_allows_no_call():
    assert check([], only_expected_tools=True).tools_matched is True
    assert check([], "get", only_expected_tools=True).tools_matched is False


def test_a_call_with_other_arguments_is_unexpected_unless_shown_as_the_near_miss():
    def kinds(*calls):
        result = check([entry("pay", to="a")], *calls, only_expected_tools=True)
        return [problem.kind for problem in result.tool_problems]

    assert kinds(call("pay", to="a"), call("pay", to="b")) == ["unexpected"]
    assert kinds(call("pay", to="b")) == ["missing"]


def test_the_action_of_a_turn_is_never_unexpected():
    assert check([], "draft", only_expected_tools=True, action={"tool": "draft"}).tools_matched


def test_a_failed_call_meets_an_entry_only_where_the_suite_says_so():
    refused = call("pay", result="Error: no funds")
    said = ["missing a successful `pay`: the call failed: `Error: no funds`"]
    assert messages(["pay"], refused) == said
    assert messages([{"name": "pay", "successful": False}], refused) == []
    assert messages([{"name": "pay", "successful": True}], refused) == said
    assert messages(["pay"], refused, successful_calls_only=True) == said


def test_with_successful_calls_only_a_refused_call_is_not_extra():
    calls = call("pay", error="busy"), "pay", call("wire", error="no")
    expected = [{"name": "pay", "max_count": 1}]
    assert messages(expected, *calls, successful_calls_only=True, only_expected_tools=True) == []


def test_a_runaway_pattern_fails_its_entry_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
    expected = [{**entry("find", q={"regex": "(a|aa)+"}), "count": 0, "max_count": 0}]
    assert messages(expected, *[call("find", q="a" * 80 + "!")] * 1_000) == [
        "could not check `find`: the pattern `(a|aa)+` ran for over 0.02 s; simplify it"
    ]


def test_one_wrong_call_in_hundreds_is_found():
    expected = [entry("put", key=n, flag=True) for n in range(200)]
    calls = [call("put", key=float(n), flag=1 if n == 117 else True) for n in range(200)]
    assert messages(expected, *calls, tool_order="in_order", only_expected_tools=True) == [
        "missing `put`: in the closest call, `flag` is `1`, expected `true`"
        " (199 of 200 expected calls made)"
    ]
