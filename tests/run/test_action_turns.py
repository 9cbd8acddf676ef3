"""Action turns, with an HTTP agent that gives its replies in order whatever it is told."""

import json

import pytest

from tests.builders import as_json, call, exchange, from_json, make_case, make_results, replay
from tests.fakes.http_server import HttpServer
from turngate import api, limits

PERIOD = {"start": "2025-10-01", "end": "2025-12-31"}
REQUIRED = {"expects_clarification": True, "asked_first_required": True}
QUESTION = "There is no data for 2031. Which period should I use?"
GO_AHEAD = "Please go ahead now."


def saying(text, *calls, **keys):
    return {"text": text, "tool_calls": calls, **keys}


def drafts(text="Drafted.", result=None, name="draft_document", **args):
    return saying(text, call(name, result=result, **args))


def converse(turns, replies):
    with HttpServer(*(saying(r) if isinstance(r, str) else r for r in replies)) as server:
        agent = {"type": "http", "url": server.url}
        [trial] = replay((make_case("report", *turns),), settings={"agent": agent}).results
    assert len(server.requests) == len(replies)
    return trial.turns


def action_turn(*replies, turn=None, **action):
    spec = {"input": "Write it up.", "action": {"tool": "draft_document", **action}, **(turn or {})}
    [result] = converse([spec], replies)
    assert result.fault is None
    return result


def checks(turn):
    assert {result.kind for result in turn.metric_results} <= {"gate"}
    return {result.metric_name: result.passed for result in turn.metric_results}


def reason(turn, name):
    return next(result.reason for result in turn.metric_results if result.metric_name == name)


def answers(turn):
    return [exchange.input for exchange in turn.exchanges[1:]]


class TestTheTurnGoesOn:
    def test_until_the_action_and_stays_one_turn(self):
        turns = [{"input": "Write it up.", "action": {"tool": "draft_document"}}, ("2+2?", "4")]
        first, second = converse(turns, [QUESTION, drafts(name="Docs-draft_document"), "4"])
        assert (len(first.exchanges), first.response, first.passed) == (2, "Drafted.", True)
        assert (second.turn_index, second.passed) == (1, True)

    def test_for_four_exchanges_unless_told_otherwise(self):
        assert len(action_turn(*["Thinking."] * 4).exchanges) == 4
        assert len(action_turn(*["Thinking."] * 2, max_exchanges=2).exchanges) == 2

    def test_past_a_reply_of_calls_alone_but_not_past_a_wholly_empty_one(self):
        turn = action_turn(drafts("", name="redraft_document"), " ")
        assert reason(turn, "action_done") == (
            "never called `draft_document` in 2 exchanges, called `redraft_document`"
        )
        assert turn.errors == ("the reply is empty",)

    def test_and_its_arguments_are_checked_on_the_last_successful_call(self):
        calls = call("draft_document", year=2025), call("draft_document", year=2031)
        refused = call("draft_document", error="busy", year=2025)
        turn = action_turn(saying("Done.", *calls, refused), args={"year": 2025})
        assert checks(turn) == {"action_done": True, "action_args": False}
        assert reason(turn, "action_args").endswith("`year` is `2031`, expected `2025`")

    def test_and_a_turn_without_these_keys_has_no_gate(self):
        [turn] = converse([{"input": "Hi"}], [QUESTION])
        assert (turn.passed, turn.metric_results, turn.diagnostics) == (True, (), {})


class TestExpectingClarification:
    def test_records_whether_it_asked_and_never_fails(self):
        at_once = action_turn(drafts(), expects_clarification=True)
        asking = action_turn(QUESTION, drafts(), expects_clarification=True)
        assert (at_once.passed, at_once.diagnostics) == (True, {"asked_first": False})
        assert (asking.passed, asking.diagnostics) == (True, {"asked_first": True})
        assert checks(at_once) == {"action_done": True}

    def test_is_not_recorded_unless_asked_for(self):
        assert action_turn(QUESTION, drafts()).diagnostics == {}


class TestRequiringAQuestion:
    def test_acting_at_once_fails_and_says_so(self):
        turn = action_turn(drafts(), **REQUIRED)
        assert not turn.passed
        assert checks(turn) == {"action_done": True, "asked_first": False}
        assert reason(turn, "asked_first") == "called `draft_document` without asking"

    def test_a_question_passes_and_is_quoted(self):
        turn = action_turn(QUESTION, drafts(), **REQUIRED)
        assert turn.passed
        assert reason(turn, "asked_first") == "asked: `Which period should I use?`"

    def test_a_question_in_the_same_reply_as_the_action_is_too_late(self):
        turn = action_turn(drafts(QUESTION), **REQUIRED)
        assert not turn.passed
        assert "in the same reply" in reason(turn, "asked_first")

    def test_the_score_appears_once(self):
        assert action_turn(QUESTION, drafts(), **REQUIRED).diagnostics == {}


class TestNeverActing:
    @pytest.mark.parametrize("reply", ["Working on it.", QUESTION])
    def test_fails_one_check_alone(self, reply):
        others = {"asks": True, "ground_truth": "5", "expected_tools": [{"name": "x"}]}
        expected = {"args": {"period": PERIOD}, "document": {"period": PERIOD}}
        turn = action_turn(*[reply] * 4, turn=others, **expected, **REQUIRED)
        assert (turn.passed, checks(turn), turn.errors) == (False, {"action_done": False}, ())

    def test_shows_the_question_that_went_unanswered(self):
        assert reason(action_turn(QUESTION, max_exchanges=1), "action_done") == (
            "never called `draft_document` in 1 exchange;"
            " its last reply asked: `Which period should I use?`"
        )


class TestWhatCountsAsAsking:
    def test_a_request_for_confirmation_does(self):
        turn = action_turn("Do you want me to draft it regardless?", drafts(), **REQUIRED)
        assert turn.passed
        assert [e.reply_kind for e in turn.exchanges] == ["confirmation", "no_action"]

    def test_a_question_after_a_status_reply_does(self):
        turn = action_turn("Working on it.", QUESTION, drafts(), **REQUIRED)
        assert turn.passed
        assert [e.reply_kind for e in turn.exchanges] == ["no_action", "question", "no_action"]

    def test_a_status_reply_alone_does_not(self):
        assert not action_turn("Working on it.", drafts(), **REQUIRED).passed

    def test_the_agents_own_flag_overrides_the_text(self):
        assert action_turn(saying("Pick below.", asks=True), drafts(), **REQUIRED).passed
        assert action_turn(saying("", asks=True), drafts(), **REQUIRED).passed
        assert not action_turn(saying(QUESTION, asks=False), drafts(), **REQUIRED).passed

    @pytest.mark.parametrize(("judged", "kinds"), [(True, []), (False, ["newly_failing"])])
    def test_grading_again_keeps_a_judges_verdict_but_not_the_rules(self, judged, kinds):
        case = make_case("report", {"input": "Go", "action": {"tool": "draft", **REQUIRED}})
        acts = exchange("Drafted.", call("draft"), input=GO_AHEAD)
        base = make_results((case, [[exchange(QUESTION), acts]]))
        stored = as_json(base)
        stored["versions"]["grading"] = "0"
        asking = stored["results"][0]["turns"][0]["exchanges"][0]
        asking.update(response="Zeitraum fehlt.", judged=judged)
        assert [change.kind for change in api.compare(base, from_json(stored)).changes] == kinds


class TestTheScriptedUser:
    def test_gives_the_clarification_once_to_the_first_reply_that_asks(self):
        replies = "Working on it.", QUESTION, QUESTION, drafts()
        turn = action_turn(*replies, clarification_reply="2025.", **REQUIRED)
        assert answers(turn) == [GO_AHEAD, "2025.", GO_AHEAD]

    def test_builds_its_reply_from_the_expected_arguments(self):
        args = {
            "period": PERIOD,
            "region": {"fuzzy": "Europe"},
            "title": {"regex": ".+"},
            "tags": {"any_order": ["a", 1]},
            "final": False,
        }
        assert answers(action_turn(QUESTION, drafts(), args=args)) == [
            "Use these details (period: {start: 2025-10-01, end: 2025-12-31}; region: Europe;"
            " tags: [a, 1]; final: false). The rest is your choice. Please go ahead now."
        ]

    def test_names_a_documents_charts_and_period(self):
        charts = [{"id": "c1", "title": "Churn by month"}, {"id": "mrr"}]
        turn = action_turn(
            QUESTION, drafts(), document={"period": PERIOD, "visualizations": charts}
        )
        assert answers(turn) == [
            "Include these charts: Churn by month, mrr. The period is 2025-10-01 to 2025-12-31."
            " The rest is your choice. Please go ahead now."
        ]

    def test_gives_the_default_reply_in_place_of_the_built_one(self):
        turn = action_turn("Working on it.", QUESTION, drafts(), default_reply="Go on.")
        assert answers(turn) == ["Go on.", "Go on."]

    def test_gives_set_answers_in_order_and_only_to_questions(self):
        replies = QUESTION, "Noted.", "Shall I?", QUESTION, drafts()
        turn = action_turn(*replies, set_answers=["One", "Two"], max_exchanges=5)
        assert answers(turn) == ["One", GO_AHEAD, "Two", GO_AHEAD]

    def test_answers_by_the_pattern_in_the_question_not_in_the_rest_of_the_reply(self):
        script = {"period|year": "2025.", "chart": "Churn."}
        replies = "The period is fine. Which Charts?", "The period loads.", QUESTION, drafts()
        turn = action_turn(*replies, clarifying_answers=script)
        assert answers(turn) == ["Churn.", GO_AHEAD, "2025."]

    def test_prefers_an_answer_it_has_not_given_but_will_repeat_one(self):
        script = {"period": "2025.", "chart": "Churn."}
        replies = QUESTION, "Which charts for that period?", QUESTION, drafts()
        turn = action_turn(*replies, clarifying_answers=script)
        assert answers(turn) == ["2025.", "Churn.", "2025."]

    def test_tries_the_clarification_then_the_patterns_then_the_set_answers(self):
        script = {
            "clarification_reply": "First",
            "clarifying_answers": {"period": "Second"},
            "set_answers": ["Third"],
        }
        turn = action_turn(QUESTION, QUESTION, "Who for?", drafts(), **script, **REQUIRED)
        assert answers(turn) == ["First", "Second", "Third"]

    def test_cannot_go_on_past_a_runaway_pattern(self, monkeypatch):
        monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
        monkeypatch.setattr("turngate.recovery.PAUSES", (0, 0))
        action = {"tool": "draft_document", "clarifying_answers": {"(a|aa)+$": "Yes."}}
        case = make_case("report", {"input": "Go", "action": action})
        [turn] = replay((case, ["a" * 80 + "?"])).results[0].turns
        assert turn.outcome == "errored"
        assert "`clarifying_answers`: the pattern `(a|aa)+$` ran for over" in turn.errors[0]


class TestARefusedCall:
    def test_is_not_the_action(self):
        turn = action_turn(*[drafts(result={"error": "no data"})] * 4)
        assert checks(turn) == {"action_done": False}
        assert reason(turn, "action_done").endswith("the last of 4 calls was refused: `no data`")

    def test_followed_by_a_question_is_asking_first(self):
        refused = drafts(QUESTION, result='{"data": {"status": "refused"}}', year=2031)
        turn = action_turn(refused, drafts(year=2025), args={"year": 2025}, **REQUIRED)
        assert checks(turn) == {"action_done": True, "action_args": True, "asked_first": True}

    def test_followed_by_a_silent_retry_is_not(self):
        assert not action_turn(drafts(result="Error"), drafts(), **REQUIRED).passed

    def test_is_defined_by_success_when(self):
        queued = drafts(result={"status": "queued"})
        turn = action_turn(queued, success_when={"status": "success"}, max_exchanges=1)
        assert reason(turn, "action_done").endswith('`status` is `"queued"`, expected `"success"`')


class TestABadAction:
    @pytest.mark.parametrize(
        ("fields", "named"),
        [
            ({"asked_first_required": True}, "expects_clarification"),
            ({"clarification_reply": "2025."}, "expects_clarification"),
            ({**REQUIRED, "expects_clarification": False}, "expects_clarification"),
            ({**REQUIRED, "asked_first_required": "true"}, "asked_first_required"),
            ({**REQUIRED, "clarification_reply": " "}, "clarification_reply"),
            ({**REQUIRED, "clarification_reply": ["2025"]}, "clarification_reply"),
            ({"max_exchanges": 0}, "max_exchanges"),
            ({"ask_first_required": True}, "ask_first_required"),
            ({"clarifying_answers": {"(": "x"}}, "regular expression"),
            ({"success_when": {"status": {"regex": "("}}}, "regular expression"),
        ],
    )
    def test_is_rejected_when_the_suite_is_read(self, tmp_path, fields, named):
        case = {"name": "report", "input": "Go", "action": {"tool": "draft_document", **fields}}
        path = tmp_path / "suite.json"
        path.write_text(json.dumps({"test_cases": [case]}))
        with pytest.raises(api.SuiteError, match=named):
            api.load(path)


class TestAsks:
    @pytest.mark.parametrize("asks", [True, False])
    def test_requires_or_forbids_a_question_on_any_turn(self, asks):
        turns = converse([{"input": "Hi", "asks": asks}] * 2, [QUESTION, "Done. Anything else?"])
        assert [checks(turn) for turn in turns] == [{"asks": asks}, {"asks": not asks}]
        assert [turn.passed for turn in turns] == [asks, not asks]

    def test_quotes_a_needless_question(self):
        turn = action_turn("Shall I?", drafts(), turn={"asks": False})
        assert reason(turn, "asks") == "expected no question, but it asked: `Shall I?`"

    def test_looks_only_at_the_exchanges_before_the_action(self):
        assert action_turn(drafts(QUESTION), turn={"asks": False}).passed
        assert not action_turn(drafts(QUESTION), turn={"asks": True}).passed
        assert action_turn("On it.", QUESTION, drafts(), turn={"asks": True}).passed
