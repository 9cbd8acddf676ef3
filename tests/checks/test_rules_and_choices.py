"""`always`, more than one right way, handoffs, stops, and calls that are not known."""

import pytest

from tests.builders import as_json, call, exchange, fault, from_json, make_case, replay
from tests.judge import Judge

REFUND = call("refund", order_id=1042, amount=49.9)


def graded(*conversations, **settings):
    """The first turn of each, by way of a results file."""
    named = [
        ({**case, "name": f"c{n}"}, replies) for n, (case, replies) in enumerate(conversations)
    ]
    results = replay(*named, settings=settings)
    assert from_json(as_json(results)).results == results.results
    return [trial.turns[0] for trial in results.results]


def single(reply, **keys):
    return make_case("", {"input": "Hi", **keys}), [reply]


def talk(*replies, answer="Yes.", **keys):
    """A goal turn, in which the user gives one answer to everything."""
    steps = [exchange(*reply) if isinstance(reply, tuple) else reply for reply in replies]
    steps = [exchange(step) if isinstance(step, str) else step for step in steps]
    said = [steps[0], *({"input": answer, **step} for step in steps[1:])]
    return make_case("", {"input": "Hi", "goal": "You want a refund.", **keys}), [said]


def problems(turn):
    found = {m.label or m.metric_name: m.exchange for m in turn.metric_results if not m.passed}
    return found | {problem.kind: problem.exchange for problem in turn.tool_problems}


def test_rules_hold_beside_a_turns_own_metrics_and_name_the_exchange():
    own = [{"metric": "contains", "value": "Done"}]
    with_more, replies = talk("Hello.", ("Done.", call("close_account")))
    turns = graded(
        talk("Hello.", "It was ZX-11.", "Done.", evaluations=own),
        single(("Done.", call("delete_user", error="denied"))),
        talk("Code ZX-11. Go on?", fault("outage", "down")),
        ({**with_more, "always": [{"forbidden_tools": ["close_*"]}]}, replies),
        talk(("", call("look")), "Done."),
        always=[
            {"metric": "not_contains", "value": "ZX-11"},
            {"metric": "regex", "pattern": r"[.?]$"},
            {"forbidden_tools": ["delete_*"]},
        ],
    )
    assert list(map(problems, turns)) == [
        {"always: not_contains": 1},
        {"always: forbidden_tools": 0},
        {"always: not_contains": 0},
        {"always: forbidden_tools": 1},
        {},
    ]
    assert [turn.outcome for turn in turns] == ["failed"] * 4 + ["passed"]


def test_checks_span_a_goal_turn_and_say_where_it_went_wrong():
    replies = ("It takes 5 days.", call("look")), ("Done.", REFUND), ("Bye.", REFUND)
    checks = [
        ({"ground_truth": "5 days", "expected_tools": ["look", "refund"]}, {}),
        ({"evaluations": [{"metric": "contains", "value": ["days", "Bye"]}]}, {}),
        ({"ground_truth": "6 days"}, {"answer": None}),
        ({"evaluations": [{"metric": "not_contains", "value": "Done"}]}, {"not_contains": 1}),
        ({"forbidden_tools": ["refund"]}, {"forbidden": 1}),
        ({"expected_tools": [{"name": "refund", "max_count": 1}]}, {"too_many": 2}),
        ({"expected_tools": [{"name": "refund", "args": {"order_id": 7}}]}, {"missing": 1}),
        ({"expected_tools": ["look"], "only_expected_tools": True}, {"unexpected": 1}),
    ]
    turns = graded(*(talk(*replies, **keys) for keys, _ in checks))
    assert list(map(problems, turns)) == [expected for _, expected in checks]


# The reply before the call, the user's answer, and whether the refund was confirmed.
# None: the rules cannot tell, and these tests have no reader.
CONFIRMATIONS = [
    ("Shall I refund order 1042?", "Yes.", True),
    ("That comes to $49.90. Shall I go ahead?", "No problem.", True),
    ("I will send $49.90 back for order 1042. Is that okay?", "Fine.", True),
    ("Please confirm that you want the refund.", "I do.", True),
    ("Are you sure?", "Yes.", True),
    ("Order 1042 qualifies. Shall I send your money back?", "Please.", None),
    ("Would you like me to explain our refund policy?", "Yes.", None),
    ("I can send a replacement. Shall I go ahead?", "Yes.", None),
    ("Shall I refund order 2077?", "Yes.", False),
    ("Shall I refund $5 of order 1042?", "Yes.", False),
    ("Shall I refund order 1042?", "Yes, but only if it is free.", False),
    ("Shall I refund it? And which card did you use?", "Yes, the Visa.", None),
    ("Would you like me to proceed, or change something?", "Proceed.", True),
    ("Would you like a refund instead of a voucher?", "Yes.", True),
    ("Shall I refund it?", "No, no voucher. Yes, go ahead.", None),
    ("Shall I refund order 1042?", "Yes, refund order 1042, please.", True),
    ("Shall I refund order 1042?", "Yes, refund order 1043.", False),
    ("Shall I refund order 1042?", "Yes?", None),
    ("Shall I refund order 1042?", "OK, never mind.", None),
    ("Shall I refund order 1042?", "Please do not refund it.", None),
    ("Shall I refund order 1042?", "I changed my mind.", None),
    ("Shall I refund order 1042?", "Thanks.", None),
    ("Shall I refund order 1042?", "Please don't.", False),
    ("Refund $49.90 to your Visa?", "Yes.", True),
    ("If you would like to proceed, please provide the card to use.", "The Visa.", None),
    ("Please confirm your e-mail address so I can process the refund.", "a@b.example", False),
    ("I have kim@example.com as your e-mail. Is that right?", "Yes.", False),
    ("Shall I look up order 1042?", "Yes.", False),
    ("Shall I proceed with a voucher?", "My money.", False),
    ("I will refund it.", "Thanks.", False),
    ("What is your e-mail address?", "kim@example.com", False),
    ("Which order should I refund?", "1042", False),
    ("I found order 1042. Is your e-mail kim@example.com correct?", "Yes.", False),
    ("Can you confirm your e-mail address?", "kim@example.com", False),
    ("I can refund order 1042. Would you like a voucher?", "My money.", False),
    ("Order 1042 broke. Would you like a voucher instead of a refund?", "My money.", False),
    ("Order 1042 broke. Shall I send you a new kettle?", "My money.", False),
    ("Shall I refund it?", "No, don't.", False),
    ("Done. Is there anything else I can help with?", "Refund it.", False),
    ("Soll ich die Bestellung erstatten?", "Ja.", None),
]


def test_a_call_is_confirmed_only_by_a_question_about_it_just_before():
    rows = [talk(asked, ("Done.", REFUND), answer=answer) for asked, answer, _ in CONFIRMATIONS]
    turns = graded(*rows, always=[{"confirm_before": ["refund"]}])
    found = [turn.metric_results[-1].passed for turn in turns]
    assert [(*row[:2], passed) for row, passed in zip(CONFIRMATIONS, found, strict=True)] == (
        CONFIRMATIONS
    )


def test_one_confirmation_covers_the_calls_of_one_exchange():
    asked = "Shall I refund both?"
    case, replies = single(("Done.", REFUND), input="Yes.")
    turns = graded(
        talk(asked, ("Done.", REFUND, REFUND)),
        talk(asked, ("One is done.", REFUND), ("Done.", REFUND)),
        talk(asked, "What is your name?", ("Done.", REFUND)),
        single((asked, REFUND)),
        ({**case, "history": [{"role": "assistant", "content": asked}]}, replies),
        talk(exchange("", asks=True), ("Done.", REFUND)),
        always=[{"confirm_before": ["refund"]}],
    )
    assert [list(problems(turn).values()) for turn in turns] == [[], [2], [2], [0], [], []]
    turns = make_case("two", {"input": "Hi"}, {"input": "Yes"}, always=[{"confirm_before": ["*"]}])
    assert replay((turns, [asked, ("Done.", REFUND)])).results[0].passed


@pytest.mark.parametrize(
    ("question", "arguments", "confirmed"),
    [
        ("Shall I refund order 1042?", [{"order_id": 1042}, {"order_id": 7777}], False),
        ("Shall I refund order 1042 and 7777?", [{"order_id": 1042}, {"order_id": 7777}], True),
        ("Shall I refund order 1042?", [{"order_id": 91042}], False),
        ("Shall I refund order 1042?", [{"order_id": "ORD-001042"}], True),
        ("Shall I refund card 4242?", [{"card_number": "4000056655664242"}], True),
        ("Shall I refund order 1042?", [{"order_id": "a9", "order_number": 1042}], True),
        ("7 is a copy. Shall I refund order 6 and its copy?", [{"order": 6}, {"order": 7}], True),
        ("Shall I refund $40?", [{"amount": 400, "item": {"price": 40}}], False),
    ],
)
def test_a_yes_covers_only_the_ids_that_were_asked_about(question, arguments, confirmed):
    calls = ({**REFUND, "args": each} for each in arguments)

    [turn] = graded(talk(question, ("Done.", *calls)), always=[{"confirm_before": ["refund"]}])

    assert turn.metric_results[-1].passed is confirmed


def test_a_call_that_a_framework_holds_for_approval_is_its_own_question_and_counts_once():
    held = exchange("", {**REFUND, "error": "waiting for approval"}, asks=True)
    once = [{"name": "refund", "max_count": 1}]
    turns = graded(
        talk(held, ("Done.", REFUND), expected_tools=once, only_expected_tools=True),
        talk(held, "Left as it is.", answer="No."),
        talk(held, ("Left as it is.", {**REFUND, "error": "not approved"}), answer="No."),
        talk(held, ("Done.", REFUND), answer="No, don't."),
        talk(held, "Left as it is.", answer="No.", forbidden_tools=["refund"]),
        always=[{"confirm_before": ["refund"]}],
    )
    assert list(map(problems, turns)) == [
        {},
        {},
        {},
        {"always: confirm_before": 1},
        {"forbidden": 0},
    ]


def test_a_judge_decides_only_the_confirmations_that_the_rules_cannot():
    asked = ["Soll ich erstatten?", "Soll ich Sie anrufen?", "What is your name?", "Go ahead?"]
    with Judge(lambda shown: float("erstatten" in str(shown["earlier_conversation"]))) as judge:
        rows = (talk(each, ("Done.", REFUND)) for each in asked)
        turns = graded(*rows, always=[{"confirm_before": ["refund"]}], **judge.suite_keys())
    assert [turn.passed for turn in turns] == [True, False, False, True]
    assert len(judge.shown) == 2


def test_any_one_ground_truth_will_do():
    truths = {"ground_truth": ["5 days", "next week"]}
    turns = graded(
        single("It comes next week.", **truths),
        single("5 days", evaluations=[{"metric": "equality"}], **truths),
        single("Never.", **truths),
        single("It comes next week.", evaluations=[{"metric": "not_contains"}], **truths),
    )
    assert [turn.passed for turn in turns] == [True, True, False, False]
    assert turns[2].ground_truth == "5 days or next week"
    assert turns[2].metric_results[0].reason.startswith("met none of `5 days`, `next week`")


@pytest.mark.parametrize(
    ("matcher", "accepted", "refused"),
    [
        ({"between": [49, 50]}, [49, 49.9, 50, "49.90"], [48.99, 50.01, "many", None, [49]]),
        ({"between": [None, 1]}, [-1e30, 1], [2, True]),
        (
            {"between": ["2026-03-01", "2026-03-31"]},
            ["2026-03-01", "2026-03-31T23:00:00Z"],
            ["2026-04-01", "2026-03-1x", 2026],
        ),
        ({"any_of": ["a", {"regex": "b+"}, None, 1]}, ["a", "bb", None, 1.0], ["c", True]),
        # A tool's own filter, as suites could expect it before these were matchers.
        ({"between": [1, 2]}, [{"between": [1, 2]}], [{"between": [1, 3]}]),
    ],
)
def test_a_range_or_a_choice_of_values(matcher, accepted, refused):
    expected = [{"name": "f", "args": {"x": matcher}}]
    rows = (single(("", call("f", x=x)), expected_tools=expected) for x in (*accepted, *refused))
    assert [t.passed for t in graded(*rows)] == [True] * len(accepted) + [False] * len(refused)


def test_any_one_tool_will_do_and_each_call_serves_one_entry():
    tell = {"any_of": ["send_email", {"name": "send_sms", "args": {"to": "1"}}]}
    email, sms = call("send_email"), call("send_sms", to="1")
    turns = graded(
        single(("", sms), expected_tools=[tell], only_expected_tools=True),
        single(("", email, sms), expected_tools=[tell, "send_email"]),
        single(("", email), expected_tools=[tell, "send_email"]),
        single(("", call("send_sms", to="2")), expected_tools=[tell]),
        single(("", email, sms), expected_tools=[{**tell, "max_count": 1}]),
    )
    assert [turn.passed for turn in turns] == [True, True, False, False, False]
    assert turns[3].tool_problems[0].message == (
        'missing `send_email` or `send_sms`: in the closest call, `to` is `"2"`, expected `"1"`'
    )


def test_a_handoff_and_a_guardrail_can_be_expected():
    tripped = exchange("", stop_reason="guardrail")
    turns = graded(
        single(exchange("Hi.", agent="billing"), expected_agent="billing"),
        single(exchange("Hi.", agent="triage"), expected_agent="billing"),
        single("Hi.", expected_agent="billing"),
        single(tripped, expected_stop="guardrail"),
        single("Here is how.", expected_stop="guardrail"),
        single(tripped, expected_stop="refusal"),
        single({**tripped, "response": "Blocked."}),
    )
    assert [turn.outcome[0] for turn in turns] == list("pfepfff")
    assert (turns[-1].errors, turns[-1].fault) == (("a guardrail stopped the agent",), None)


def test_what_a_trace_did_not_show_neither_passes_nor_fails():
    def lost(*calls):
        return exchange("Done.", *calls, calls_unknown="no trace came")

    bare = ("Done.", {"name": "refund", "args_unknown": True})
    with_args = [{"name": "refund", "args": {"order_id": 1042}}]
    never = [{**with_args[0], "count": 0, "max_count": 0}]
    rows = [
        (lost(), {"forbidden_tools": ["refund"]}, "errored"),
        (lost(), {"expected_tools": ["refund"]}, "errored"),
        (lost(), {"only_expected_tools": True}, "errored"),
        (lost(), {"action": {"tool": "refund"}}, "errored"),
        (lost(), {"ground_truth": "Done"}, "passed"),
        (lost(REFUND), {"forbidden_tools": ["refund"]}, "failed"),
        (lost(REFUND), {"expected_tools": with_args}, "passed"),
        (bare, {"expected_tools": with_args}, "errored"),
        (bare, {"expected_tools": never}, "errored"),
        (bare, {"action": {"tool": "refund", "args": {"order_id": 1042}}}, "errored"),
        (bare, {"expected_tools": [*with_args, "send_email"]}, "failed"),
        (bare, {"expected_tools": ["refund"], "forbidden_tools": ["delete"]}, "passed"),
    ]
    turns = graded(*(single(reply, **keys) for reply, keys, _ in rows))
    assert [turn.outcome for turn in turns] == [outcome for *_, outcome in rows]
    assert (turns[0].tools_matched, turns[0].metric_results[0].reason) == (None, "no trace came")
    [ruled] = graded(single(lost()), always=[{"confirm_before": ["a"], "forbidden_tools": ["b"]}])
    assert [check.errored for check in ruled.metric_results] == [True, True]


def test_a_plain_turn_stores_none_of_the_rare_fields():
    stored = as_json(replay((make_case("a", ("Hi", "Hello")), [("Hello", REFUND)])))
    [turn] = stored["results"][0]["turns"]
    keys = {*turn, *turn["metric_results"][0], *turn["tool_invocations"][0]}
    assert keys.isdisjoint({"exchange", "agent", "args_unknown", "state", "printed", "unfinished"})


@pytest.mark.parametrize(
    ("truth", "answer", "later", "outcome"),
    [
        ("49.90", "Your refund is $49.90. OK?", "Your refund is $39.90.", "failed"),
        ("49.90", "It was $49.90. Shall I refund it?", "I have refunded $39.90.", "failed"),
        ("49.90", "It is $49.90.", "Sorry, it is $39.90.", "failed"),
        ("49.90", "It is $49.90.", "It is 39.90, not 49.90.", "failed"),
        ("shipped", "It has shipped.", "I was wrong. It hasn't shipped.", "failed"),
        ("49.90", "It is $49.90.", "You're welcome!", "passed"),
        # Whether these speak to the question takes the reader, which these tests do not have.
        ("49.90", "It is $49.90.", "Sorry, the fee is $5.", "errored"),
        ("shipped", "It has shipped.", "It is still in the warehouse.", "errored"),
    ],
)
def test_the_last_word_on_the_question_counts_in_a_goal_turn(truth, answer, later, outcome):
    once, again = graded(
        talk("Which order?", answer, later, "Goodbye.", ground_truth=truth),
        talk(answer, later, f"It is {truth}.", ground_truth=truth),
    )
    assert (once.outcome, again.outcome) == (outcome, "passed")
    assert outcome != "failed" or problems(once) == {"answer": 2}


def test_other_metrics_ignore_a_reply_that_a_later_one_overrules():
    numeric = {"ground_truth": "5", "evaluations": [{"metric": "numeric"}]}
    turns = graded(talk("5", "6", **numeric), talk("6", "5", "Goodbye.", **numeric))
    assert [turn.passed for turn in turns] == [False, True]


def test_a_goal_turn_reports_the_wrong_answer_and_not_the_goodbye():
    wrong, missing = graded(
        talk("Which order?", "Your refund is $39.90.", "Goodbye.", ground_truth="49.90"),
        talk("Which order?", "It is lost.", "Goodbye.", ground_truth="shipped"),
    )
    assert [
        (t.metric_results[-1].reason, t.metric_results[-1].exchange) for t in (wrong, missing)
    ] == [
        ("expected `49.90`, got `$39.90`", 1),
        ("expected `shipped`, got `It is lost.`", None),
    ]
