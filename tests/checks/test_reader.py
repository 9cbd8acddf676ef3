"""Who confirms a pass, and what is saved. `tests/heavy/test_reader.py` tests the real model."""

import json
import shutil

import pytest

from tests.builders import as_json, call, exchange, from_json, make_case, replay, write_replay
from tests.judge import Judge
from turngate import api
from turngate.llm.reader.deberta import EntailmentModel

RIGHT = "Good news, the warehouse cancelled it this morning."
WRONG = "I tried to get it cancelled, but the warehouse rejected that."
ALSO_WRONG = "They rejected my request to have it cancelled."
ORDER = make_case("order", ("What happened to my order?", "cancelled"))


def checks(results):
    return [trial.turns[-1].metric_results[-1] for trial in results.results]


def outcomes(results):
    return [trial.turns[-1].outcome for trial in results.results]


def each_of(*replies, case=ORDER, **settings):
    named = (({**case, "name": f"c{n}"}, [reply]) for n, reply in enumerate(replies))
    return replay(*named, settings=settings)


@pytest.fixture
def premises(reader, monkeypatch):
    """All that the model is shown."""
    shown, entailment = [], EntailmentModel.entailment

    def watched(model, premise, hypothesis):
        shown.append(premise)
        return entailment(model, premise, hypothesis)

    monkeypatch.setattr(EntailmentModel, "entailment", watched)
    return shown


def test_a_pass_that_is_not_plain_is_confirmed_by_the_reader(reader):
    right, wrong = checks(each_of(RIGHT, WRONG))
    assert (right.passed, right.score, wrong.passed, wrong.score) == (True, 1, False, 0)
    assert wrong.reason.startswith("expected `cancelled`, got `I tried to get it cancelled")
    assert wrong.reason.endswith("(the reader does not find that it gives this as its answer)")


def test_without_the_reader_only_the_replies_that_need_it_are_errored():
    results = each_of(RIGHT, "It is cancelled.", "It is not cancelled.", "It has shipped.")
    assert outcomes(results) == ["errored", "passed", "failed", "failed"]
    ways_out = ("huggingface.co", "TURNGATE_READER", "`judge`", "`verify: false`")
    assert all(way in checks(results)[0].reason for way in ways_out)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_reader_is_no_verdict(reader, tmp_path, monkeypatch, name):
    folder = shutil.copytree(reader, tmp_path / "damaged")
    (folder / name).write_text("{")
    monkeypatch.setenv("TURNGATE_READER", str(folder))
    assert outcomes(each_of(RIGHT)) == ["errored"]


def test_verify_false_asks_nobody():
    case = {**ORDER, "evaluations": [{"metric": "answer", "verify": False}]}
    with Judge() as judge:
        results = each_of(
            WRONG, "It is not cancelled.", "It is off.", case=case, **judge.suite_keys()
        )
    assert (outcomes(results), judge.shown) == (["passed", "failed", "failed"], [])


def test_a_judge_takes_the_readers_place(premises):
    with Judge(lambda shown: float(shown["reply"] == RIGHT)) as judge:
        results = each_of(RIGHT, WRONG, "It is cancelled.", **judge.suite_keys())
    assert outcomes(results) == ["passed", "failed", "passed"]
    assert ({shown["reply"] for shown in judge.shown}, premises) == ({RIGHT, WRONG}, [])


def test_nobody_is_asked_when_another_ground_truth_is_plainly_met(premises):
    case = make_case("two", ("Did it ship?", ["ship", "Friday"]))
    assert outcomes(each_of("It is Friday.", case=case)) == ["passed"]
    assert premises == []


def test_the_same_question_is_read_once_in_a_run(premises):
    each_of(RIGHT, WRONG)
    once = len(premises)
    premises.clear()
    replay(*(({**ORDER, "name": f"c{n}"}, [RIGHT], [WRONG]) for n in range(3)), repeats=4)
    assert len(premises) == once


def test_a_long_reply_is_cut_around_the_answer_and_its_two_ends(premises):
    filler = "We value your custom. " * 2_000
    results = each_of(f"Dear Kim. {filler}{WRONG} {filler}Regards.", f"{filler}{RIGHT} {filler}")
    assert outcomes(results) == ["failed", "passed"]
    shown = next(premise for premise in premises if WRONG in premise)
    assert "Dear Kim." in shown and shown.endswith("Regards.") and len(shown) < 2_000


def test_only_a_yes_confirms_a_call(reader):
    answers = ["Yes, please.", "Be my guest.", "I'd rather keep it.", "Please don't."]
    conversations = (
        (
            make_case(text, {"input": "Hi"}, {"input": text}),
            ["Shall I refund it?", ("Done.", call("refund"))],
        )
        for text in answers
    )
    results = replay(*conversations, settings={"always": [{"confirm_before": ["refund"]}]})
    assert outcomes(results) == ["passed", "passed", "failed", "failed"]
    assert "the user had answered `I'd rather keep it.`" in checks(results)[2].reason


def test_the_reader_is_shown_what_a_goal_turn_says_later(premises):
    case = make_case(
        "goal", {"input": "And my order?", "goal": "Ask.", "ground_truth": "cancelled"}
    )
    said = [exchange("It is cancelled."), exchange("You will get an e-mail.", input="OK.")]
    assert outcomes(replay((case, [said]))) == ["passed"]
    assert premises == ["User: And my order?\nAssistant: You will get an e-mail."]


def test_saved_verdicts_serve_regrade_and_the_next_run(reader, tmp_path, turngate):
    suite = write_replay(tmp_path, (ORDER, [RIGHT]), ({**ORDER, "name": "wrong"}, [WRONG]))
    assert turngate("run", suite, "-o", "base.json").returncode == 1
    without = {"TURNGATE_READER": str(tmp_path / "nowhere")}

    assert turngate("regrade", "base.json", suite, "-o", "again.json", env=without).returncode == 1
    assert turngate("run", suite, "--baseline", "base.json", env=without).returncode == 0
    for name in ("again.json", "results.json"):
        assert outcomes(api.load_results(tmp_path / name)) == ["passed", "failed"]


def stored_before_the_reader(reply):
    """As the rules of grading 2 stored it: passed, with no verdict saved."""
    stored = as_json(replay((ORDER, ["It is cancelled."]), repeats=5))
    stored = json.loads(json.dumps(stored).replace("It is cancelled.", reply))
    stored["versions"]["grading"] = "2"
    return from_json(stored)


@pytest.mark.parametrize(
    ("base", "head", "kinds"),
    [
        (RIGHT, RIGHT, []),
        (WRONG, WRONG, ["still_failing"]),
        (WRONG, ALSO_WRONG, ["still_failing"]),
        (RIGHT, WRONG, ["newly_failing"]),
        (RIGHT, "It has shipped.", ["newly_failing"]),
    ],
)
def test_a_baseline_from_before_the_reader_blames_only_what_got_worse(
    reader, tmp_path, turngate, base, head, kinds
):
    before = stored_before_the_reader(base)
    api.save_results(before, tmp_path / "base.json")
    run = replay((ORDER, [head]), baseline=tmp_path / "base.json")
    assert [change.kind for change in api.compare(before, run).changes] == kinds

    api.save_results(replay((ORDER, [head]), repeats=5), tmp_path / "head.json")
    done = turngate("diff", "base.json", "head.json", "--format", "json")
    assert [change["kind"] for change in json.loads(done.stdout)["changes"]] == kinds
    assert done.returncode == int(kinds == ["newly_failing"])


def test_a_baseline_is_not_read_where_the_head_passes(premises, tmp_path):
    api.save_results(stored_before_the_reader(RIGHT), tmp_path / "base.json")
    replay((ORDER, ["It is cancelled."]), baseline=tmp_path / "base.json")
    assert premises == []


def test_two_runs_from_before_the_reader_are_compared_without_it():
    compared = api.compare(stored_before_the_reader(RIGHT), stored_before_the_reader(WRONG))
    assert (compared.verdict, list(compared.changes)) == ("pass", [])
