import pytest

SIMULATOR = 'simulator: {type: python, callable: "user:reply"}\n'


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("goal: You want a refund.", "4: c: turn 1: goal: needs someone to play the user; add"),
        ("goal: {max_exchanges: 3}", 'the key "user" is missing'),
        ("goal: {user: You, max_exchanges: 0}", "must be at least 1"),
        ("goal: You\naction: {tool: a}", 'excludes "action"'),
        ("max_exchanges: 3", 'it belongs under "goal" or "action"'),
        ("always: []", "it belongs on the case"),
        ("confirm_before: [a]", 'it belongs in an entry of "always"'),
        ("expected_state: {a: 1}", "expected_state: needs a `state` hook; add"),
        ("expected_stop: guard_rail", 'did you mean "guardrail"?'),
        ("ground_truth: []", "must not be empty"),
        ("ground_truth: [a, ' ']", "ground_truth item 2: must not be blank"),
        ("ground_truth: [a, [b]]", "expected text, got a list"),
        ("expected_tools: [{any_of: []}]", "needs a list of tools"),
        ("expected_tools: [{any_of: a}]", "needs a list of tools"),
        ("expected_tools: [{name: a, any_of: [b]}]", "exclude each other"),
        ("expected_tools: [{any_of: [{name: a, count: 2}]}]", 'it belongs beside "any_of"'),
        ("expected_tools: [{any_of: [a, b]}]\nforbidden_tools: ['*']", "expected and forbidden"),
        ("expected_tools: [{name: a, args: {x: {between: [2, 1]}}}]", "highest value first"),
        ("expected_tools: [{name: a, args: {x: {between: [1, b]}}}]", "needs [lowest, highest]"),
        ("expected_tools: [{name: a, args: {x: {between: 1}}}]", "needs [lowest, highest]"),
        ("expected_tools: [{name: a, args: {x: {any_of: []}}}]", "at least one value"),
        ("expected_tools: [{name: a, args: {x: {any_of: [{regex: '('}]}}}]", "any_of item 1"),
    ],
)
def test_a_turn_that_could_never_work_is_refused(folder, keys, cause):
    assert cause in folder.turn_problem(keys)


@pytest.mark.parametrize(
    ("suite", "case", "cause"),
    [
        ("always: [{confirm_befor: [a]}]", "", 'did you mean "confirm_before"?'),
        ("always: [{confirm_before: []}]", "", "so it checks nothing"),
        ("always: [{confirm_before: a}]", "", "write [a]"),
        ("always: [{type: geval, criteria: Kind}]", "", "needs a judge"),
        ("always: [{forbidden_tools: [a]}]", "expected_tools: [a]", "under `always`, "),
        ("hooks: {setup: reset}", "", "does not have the form `module:function`"),
        ("hooks: {state: 'a:b'}", "expected_state: {}", "is empty"),
        ("simulator: {type: command}", "", "use one of: openai, anthropic, python"),
        ("", "history: [{role: user, content: Hi}]", "ends with the user's message"),
        ("", "history: [{role: system, content: Hi}]", "use one of: user, assistant"),
        ("", "hooks: {}", "hooks"),
    ],
)
def test_a_suite_or_case_that_could_never_work_is_refused(folder, suite, case, cause):
    assert cause in folder.problem(f"{suite}\ntest_cases:\n  - input: Hi\n    {case}\n")


def test_a_goal_needs_no_input_and_names_its_case(folder):
    suite = folder.load(
        SIMULATOR + "test_cases: [{goal: You want a refund., forbidden_tools: [a]}]"
    )
    [case] = suite.test_cases
    assert (case.name, case.turns[0].goal.max_exchanges) == ("You want a refund.", 20)


def test_the_suites_rules_and_the_cases_add_up_and_count_as_checks(folder):
    cases = "test_cases: [{input: Hi, always: [{confirm_before: [a]}]}, {input: Ho}]"
    suite = folder.load("always: [{metric: not_contains, value: x}]\n" + cases)
    assert ([len(case.always) for case in suite.test_cases], suite.notices) == ([2, 1], ())


def test_validate_refuses_a_goal_with_no_simulator(folder, turngate):
    done = turngate("validate", folder.write("s.yaml", "test_cases: [{goal: You pay.}]"))
    assert (done.returncode, "add `simulator`" in done.stderr) == (2, True)
