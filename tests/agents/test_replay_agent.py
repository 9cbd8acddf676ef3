"""The `replay` agent, and the reader of recordings."""

import json

import pytest

from tests.agents.running import ask, calls, case_of, converse, responses, tokens, transcript
from tests.builders import call, exchange, fault, make_case, make_results
from turngate import api
from turngate.api import UsageError

REPLAY = {"type": "replay", "file": "recording.json"}


def chat(*texts):
    roles = ["user", "assistant"] * len(texts)
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def record(folder, *documents, encoding="utf-8"):
    path = folder / "recording.json"
    path.write_text("\r\n".join(map(json.dumps, documents)), encoding=encoding)
    return path


def replay(folder, *cases, **options):
    return converse(REPLAY, *cases, folder=folder, **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "documents",
    [
        [chat("a", "1", "b", "2")],
        chat("a", "1", "b", "2"),
        [[chat("x", "0"), chat("a", "1", "b", "2")]],
        [{"messages": [{"role": "system", "content": "Hi"}, *chat("a\n", "1", "b", "2")]}],
        [{"messages": chat("x", "0")}, {"traj": chat("a", "1", "b", "2")}],
        [{"other": chat("a", "0"), "case": chat("a", "1", "b", "2")}],
    ],
    ids=["list", "message-lines", "lists", "object", "object-lines", "by-name"],
)
def test_each_layout_of_transcripts_replays(tmp_path, documents, encoding):
    record(tmp_path, *documents, encoding=encoding)
    assert responses(replay(tmp_path, case_of("a", "b"))[0]) == ["1", "2"]


def test_an_accent_stored_apart_from_its_letter_is_the_same_input(tmp_path):
    record(tmp_path, chat("cafe\u0301", "1"))
    assert responses(replay(tmp_path, ["caf\u00e9"])[0]) == ["1"]


def test_a_name_outranks_a_first_input(tmp_path):
    record(tmp_path, {"messages": chat("a", "unnamed")}, {"id": 7, "messages": chat("a", "named")})
    assert responses(replay(tmp_path, case_of("a", name="7"))[0]) == ["named"]


def test_conversations_that_open_alike_are_told_apart_by_their_later_inputs(tmp_path):
    record(tmp_path, chat("Hi", "1", "refund", "2"), chat("Hi", "3", "book", "4"), chat("Hi", "5"))
    transcripts = replay(tmp_path, ["Hi", "book"], ["Hi", "refund"], ["Hi"])
    assert list(map(responses, transcripts)) == [["3", "4"], ["1", "2"], ["5"]]


def test_trials_take_the_recordings_in_turn(tmp_path):
    record(tmp_path, chat("a", "1"), chat("a", "2"))
    assert [turn.response for (turn,) in replay(tmp_path, ["a"], repeats=5)] == list("12121")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (case_of("x", name="other"), "has no recording with this case's name or first input"),
        (case_of("x"), 'the input differs from the one in recording.json, "a"'),
        (case_of("a", "bye"), "ends with this message, which got no reply"),
        (case_of("a", "b"), 'differs from the one in recording.json, "bye"'),
        (case_of("c", "d", name="short"), "ends before this message"),
    ],
)
def test_what_was_not_recorded_is_an_outage_never_a_reply(tmp_path, case, cause):
    record(tmp_path, {"case": chat("a", "1", "bye"), "short": chat("c", "2")})
    last = replay(tmp_path, case)[0][-1]
    assert (last.response, last.fault.kind) == (None, "outage")
    assert cause in last.fault.message


def test_results_replay_by_case_and_trial_with_their_calls_and_faults(tmp_path):
    case = make_case("sum", ("a", "1"), ("b", "2"), ("c", "3"))
    add = call("add", result=1, a=1)
    crash = fault("crash", "KeyError: 'b'")
    asking = [exchange("2", asks=True, document={"title": "T"})]
    results = make_results((case, [("1", add), asking, "3"], ["0", crash]))
    api.save_results(results, tmp_path / "recording.json")

    replayed = replay(tmp_path, case, repeats=3)

    def timeless(turns):
        return [
            turn.model_dump(include={"input", "exchanges", "fault", "skipped", "token_usage"})
            for turn in turns
        ]

    recorded = [timeless(transcript(result)) for result in results.results]
    assert list(map(timeless, replayed)) == [*recorded, recorded[0]]


def test_an_action_turn_replays_each_exchange(tmp_path):
    draft = {"role": "assistant", "tool_calls": [{"function": {"name": "draft"}}]}
    usage = {"usage": {"prompt_tokens": 3, "completion_tokens": 1}}
    record(tmp_path, [*chat("Write it", "Which year?", "2025"), {**draft, **usage}])
    action = {"tool": "draft", "expects_clarification": True, "clarification_reply": "2025"}

    ((turn,),) = replay(tmp_path, case_of({"input": "Write it", "action": action}))

    assert [each.input for each in turn.exchanges] == ["Write it", "2025"]
    assert (calls(turn), tokens(turn)) == ([("draft", {}, None)], (3, 1))


GOAL = {"goal": {"user": "You want a refund."}}


def said_by_turn(turns):
    return ["".join(exchange.input for exchange in turn.exchanges) for turn in turns]


@pytest.mark.parametrize(
    ("turns", "said"),
    [
        ([GOAL], ["aybyc"]),
        ([{**GOAL, "input": "a"}, "y", "c"], ["ayb", "y", "c"]),
        (["a", GOAL, "c"], ["a", "yby", "c"]),
        ([GOAL, "b", GOAL], ["ay", "b", "yc"]),
    ],
)
def test_a_goal_turn_replays_both_sides_up_to_the_next_scripted_turn(tmp_path, turns, said):
    record(tmp_path, {"case": chat(*"a1y2b3y4c5", "Bye")})
    [played] = replay(tmp_path, case_of(*turns))
    assert (said_by_turn(played), played[-1].fault) == (said, None)


def test_results_keep_their_goal_turns_apart_and_replay_a_crash_in_one(tmp_path):
    def turn(index, *inputs, **fields):
        exchanges = [{"input": text, "response": "ok"} for text in inputs]
        return {"turn_index": index, "input": "", "passed": False, "exchanges": exchanges, **fields}

    turns = [turn(0, "a", "b", unfinished=True), turn(1, "c", fault=fault("crash", "KeyError"))]
    trial = {"test_name": "case", "passed": False, "turns": turns}
    record(tmp_path, {"schema_version": 1, "results": [trial]})

    case = case_of({"goal": {"user": "Go on.", "max_exchanges": 2}}, GOAL)
    [played] = replay(tmp_path, case)

    assert said_by_turn(played) == ["ab", "c"]
    assert [turn.unfinished for turn in played] == [True, False]
    assert [turn.fault and turn.fault.kind for turn in played] == [None, "crash"]


def test_a_goal_turn_with_nothing_recorded_is_an_outage(tmp_path):
    record(tmp_path, {"case": chat("a", "1")})
    assert replay(tmp_path, case_of("a", GOAL))[0][1].fault.kind == "outage"


def test_a_chat_log_may_hold_the_cases_history(tmp_path):
    record(tmp_path, chat("a", "1", "b", "2"))
    case = {**case_of("b", name="later"), "history": chat("a", "1")}
    assert responses(replay(tmp_path, case)[0]) == ["2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, ": cannot read: No such file"),
        (b"", ": it holds no user message with a reply"),
        (b"\xff\xff\xff", ": it is not UTF-8; save it as UTF-8"),
        (b'{"messages": []}\n\n{"messages": [}', ":3: invalid JSON"),
        (b"[" * 100_000, ": it is nested too deeply"),
        (b'{"messages": []}\n{"dialog": 1}', ":2: expected a list of messages"),
        (b'[{"role": "user"}, {"role": "robot"}]', ': message 2 has the unknown role "robot"'),
        (b'{"schema_version": 99, "results": []}', ": these results have the newer format 99"),
        (b'{"schema_version": 1, "results": [{}]}', ": results[0].test_name: field required"),
        (
            b'{"eval_cases": [{"eval_id": "a", "conversation": [{}]}]}',
            ": eval_cases.0.conversation.0",
        ),
        (b'{"resourceSpans": []}', ": "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_recording_is_a_usage_error_with_its_place(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "recording.json").write_bytes(content)
    with pytest.raises(UsageError) as refusal:
        ask({**REPLAY, "file": "${FILE}"}, folder=tmp_path, env={"FILE": "recording.json"})
    assert str(refusal.value).startswith(f"{tmp_path}/recording.json{cause}")


def test_tau_bench_transcripts_replay_turn_by_turn_with_each_result_on_its_call(
    tmp_path, shared_rows
):
    rows = shared_rows("tau_airline_gpt4o")
    record(tmp_path, *rows)
    # With names that no recording has, so that each is found by its inputs.
    cases = [[m["content"] for m in row["messages"][:-1] if m["role"] == "user"] for row in rows]

    transcripts = replay(tmp_path, *cases)

    assert len(transcripts) == 200
    for row, turns in zip(rows, transcripts, strict=True):
        results = [(m["name"], m["content"]) for m in row["messages"] if m["role"] == "tool"]
        made = [(name, result) for turn in turns for name, _, result in calls(turn)]
        assert made == results
        assert None not in responses(turns)
