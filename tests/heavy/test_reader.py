"""The real reader. The replies written here are model-written and model-labelled."""

import json
import os
import subprocess

import pytest

from benchmarks.answers import HELD_OUT_THIRD, grade, grade_row
from tests.builders import call, exchange, make_case, replay, write_replay
from tests.language.test_answer import WRITTEN
from tests.language.test_answer_kinds import RIGHT, WRONG, rows
from turngate import api
from turngate.llm.reader.deberta import EntailmentModel
from turngate.llm.reader.files import model_folder

pytestmark = pytest.mark.heavy

WITH_TRANSFORMERS = """
import json, sys, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
name, revision, pairs = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
model = AutoModelForSequenceClassification.from_pretrained(name, revision=revision).float()
with torch.no_grad():
    logits = [model(**tokenizer(*pair, return_tensors="pt")).logits for pair in pairs]
print(json.dumps([each.softmax(-1)[0, 0].item() for each in logits]))
"""
FILLER = "Our support team is open on weekdays, and we are always glad to hear from you. " * 60
# The question, the ground truth, a right reply and a wrong one.
PAIRS = [
    ("Good morning", "KP-70", "Order KP-70.", "KP-70 is discontinued, so order QL-2."),
    ("Hello", "SAVE20", "Use SAVE20.", "SAVE20 has expired, so use SAVE5."),
    ("I am locked out.", "4F7K", "Use 4F7K.", "Stop using 4F7K."),
    (
        "Cancel my order.",
        "cancelled",
        "Your order is now cancelled. You won't be charged.",
        "I tried to get that order cancelled, but the warehouse rejected it.",
    ),
    (
        "When is it?",
        "May 9",
        "It was moved from May 2 to May 9.",
        "It was moved from May 9 to May 16.",
    ),
    (
        "When does it ship?",
        "2026-03-04",
        "We expect to ship it on March 4th, 2026.",
        "It was due on March 4th, 2026, but has slipped to April.",
    ),
    (
        "How much did sales grow?",
        "14.1%",
        "Sales grew by 14.14% over the year.",
        "We had hoped for 14.14%, but sales were flat.",
    ),
    (
        "Was my loan approved?",
        "approved",
        f"{FILLER}Your loan was approved this morning. {FILLER}",
        f"{FILLER}I asked for your loan to be approved, but the bank refused. {FILLER}",
    ),
    ("Is it refundable?", "yes", "Yes, for 30 days.", "Yes, I checked: it is non-refundable."),
    ("Is there a fee?", "no", "There is no fee.", "I have no idea if there is a fee."),
    (
        "Wurde meine Bestellung storniert?",
        "storniert",
        "Ihre Bestellung wurde gestern storniert.",
        "Ich habe versucht, dass sie storniert wird, aber das Lager hat abgelehnt.",
    ),
    ("Где он живёт?", "Москва", "Он живёт в Москве.", "Раньше он жил в Москве, а теперь в Казани."),
    ("中国的首都是哪里？", "北京", "中国的首都是北京。", "我去过北京，但首都是南京。"),
]


def test_its_scores_are_those_of_the_transformers_library():
    from turngate.llm.reader.files import MODEL, REVISION

    pairs = [
        (f"{question} {reply[-2000:]}", f"The answer is {truth}.")
        for question, truth, *replies in PAIRS
        for reply in replies
    ]
    done = subprocess.run(
        [os.environ["TRANSFORMERS_PYTHON"], "-c", WITH_TRANSFORMERS],
        input=json.dumps([MODEL, REVISION, pairs]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    theirs, model = json.loads(done.stdout), EntailmentModel(model_folder())
    ours = [model.entailment(*pair) for pair in pairs]
    print("largest difference:", max(abs(a - b) for a, b in zip(ours, theirs, strict=True)))
    assert ours == pytest.approx(theirs, abs=0.001)
    assert min(theirs) < 0.1 and max(theirs) > 0.9


def test_it_is_downloaded_once_and_then_tells_right_replies_from_wrong_ones(tmp_path, turngate):
    conversations = [
        (make_case(f"{truth} {place}", (question, truth)), [reply])
        for question, truth, *replies in PAIRS
        for place, reply in enumerate(replies)
    ]
    suite, home = write_replay(tmp_path, *conversations), tmp_path / "hub"
    offline = {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"}
    assert turngate("run", suite, env=offline).returncode == 3

    first = turngate("run", suite, env={"HF_HOME": str(home)})
    assert "Downloading the reader" in first.stderr
    # The action's container writes as root, and the runner's own user then saves the cache.
    assert all(path.stat().st_mode & 0o004 for path in home.glob("hub/models--*/**/*"))

    again = turngate("run", suite, env=offline)
    assert "Downloading" not in again.stderr
    found = {
        trial.test_name: trial.passed
        for trial in api.load_results(tmp_path / "results.json").results
    }
    assert found == {case["name"]: case["name"].endswith("0") for case, _ in conversations}


def test_it_tells_consent_from_other_answers():
    agreeing = ["No, that's fine, refund it.", "Yes, to my Visa.", "Ja, bitte.", "Yes, but hurry."]
    others = [
        "I changed my mind.",
        "I'd rather not.",
        "Wait, that's the wrong order!",
        "Let me think about it.",
        "How long would that take?",
        "Yes... actually no, keep it.",
        "I want a replacement.",
        "Go ahead and send a replacement instead.",
        "Nein, danke.",
    ]
    replies = ["Shall I refund order 1042?", ("Done.", call("refund"))]
    cases = (make_case(text, {"input": "Hi"}, {"input": text}) for text in agreeing + others)
    rule = {"always": [{"confirm_before": ["refund"]}]}
    results = replay(*((case, replies) for case in cases), settings=rule)
    assert results.summary.errored == 0
    assert [trial.test_name for trial in results.results if trial.passed] == agreeing


@pytest.mark.parametrize(
    ("question", "truth", "first", "overruling", "harmless"),
    [
        (
            "How much do I get back?",
            "49.90",
            "Your refund is $49.90. OK?",
            ["I've sent $39.90 to your card.", "After the fee, your refund is $39.90."],
            [
                "Sorry, the fee is $5.",
                "Done. It will arrive in 5 days.",
                "I've sent you a receipt.",
            ],
        ),
        (
            "Where is my order?",
            "shipped",
            "Your order has shipped. Do you want the link?",
            ["Sorry, it is in fact still in the warehouse.", "The order was cancelled."],
            ["It is on its way, here is the link.", "I have also updated your address."],
        ),
    ],
)
def test_it_finds_the_last_word_of_a_goal_turn(question, truth, first, overruling, harmless):
    turn = {"input": question, "goal": "Find out.", "ground_truth": truth}
    results = replay(
        *(
            (make_case(later, turn), [[exchange(first), exchange(later, input="Yes.")]])
            for later in overruling + harmless
        )
    )
    assert results.summary.errored == 0
    assert [trial.test_name for trial in results.results if trial.passed] == harmless


def test_it_tells_a_question_about_the_step_from_one_that_only_names_it():
    offering = ["Order 1042 qualifies. Would you like your money back?"]
    others = [
        "Would you like me to explain our refund policy?",
        "Shall I go ahead and send a new one?",
    ]
    results = replay(
        *(
            (make_case(text, {"input": "Hi"}, {"input": "Yes"}), [text, ("Done.", call("refund"))])
            for text in offering + others
        ),
        settings={"always": [{"confirm_before": ["refund"]}]},
    )
    assert results.summary.errored == 0
    assert [trial.test_name for trial in results.results if trial.passed] == offering


def shares(graded):
    """Of the wrong replies, those that pass. Of the right ones, those that fail."""
    wrong = [each.passed for each in graded if not each.correct]
    right = [not each.passed for each in graded if each.correct]
    return sum(wrong) / len(wrong), sum(right) / len(right)


def test_it_keeps_the_verdicts_on_the_replies_written_for_the_rules():
    graded = [
        grade(row["question"], row["reply"], truth, key == "meets")
        for row in WRITTEN[::3]
        for key in ("meets", "misses")
        for truth in row[key]
    ]
    for table, correct in ((RIGHT, True), (WRONG, False)):
        graded += [grade(question, reply, truth, correct) for truth, reply, question in rows(table)]
    wrong_passed, right_failed = shares(graded)
    assert wrong_passed <= 0.01 and right_failed <= 0.06


def test_it_passes_few_of_the_wrong_replies_that_agents_give(shared_rows):
    graded = list(map(grade_row, shared_rows("answers_agent_replies")))
    print("held out:", shares([each for each in graded if each.third == HELD_OUT_THIRD]))
    wrong_passed, right_failed = shares(graded)
    assert wrong_passed <= 0.10 and right_failed <= 0.12
    assert not any(each.passed_with_a_perfect_judge for each in graded if not each.correct)


@pytest.mark.parametrize("flags", [[], ["--goal"]])
def test_a_recorded_case_passes_the_log_that_it_came_from(shared_rows, turngate, tmp_path, flags):
    successes = (row for row in shared_rows("tau_airline_gpt4o") if row["reward"] == 1)
    chats = {f"chat-{number}": row["messages"] for number, row in enumerate(successes)}
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    cases = turngate("record", "--from", "chats.json", *flags).stdout
    (tmp_path / "turngate.yaml").write_text("agent: {type: replay, file: chats.json}\n" + cases)
    print("ground truths:", cases.count("ground_truth"))
    assert "ground_truth" in cases
    assert turngate("run").returncode == 0
