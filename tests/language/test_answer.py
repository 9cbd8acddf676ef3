import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.one_turn import measured
from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import Sample
from turngate.text import without_thinking

# Model-written and model-labelled: each reply with the ground truths it meets and misses.
WRITTEN = [
    json.loads(line)
    for line in Path(__file__).with_name("written_replies.jsonl").read_text("utf-8").split("\n")
    if line
]
TOLERANCES = {"absolute_tolerance": 0.0001, "relative_tolerance": 0.005}


def scored(reply, truth, question="Well?", **settings):
    return AnswerMetric(metric="answer", **settings).score(Sample(reply, truth, question))


def passes(reply, truth, **settings):
    """By the rules alone, as with `verify: false`."""
    return scored(reply, truth, **settings).value == 1


@pytest.mark.parametrize("style", sorted({row["style"] for row in WRITTEN}))
def test_the_final_answer_is_found_in_prose(style):
    for row in (row for row in WRITTEN if row["style"] == style):
        reply = without_thinking(row["reply"])
        for truth in row["meets"]:
            found = scored(reply, truth, row["question"])
            assert found.value or found.claim, reply
        for truth in row["misses"]:
            found = scored(reply, truth, row["question"])
            assert found.claim or not found.value, reply


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("25587", "25587", True),
        ("25587.00", "25587", True),
        ("25587.4", "25587", False),
        ("25", "5", False),
        ("5", "-5", False),
        ("-5", "5", False),
        ("0.5", "5", False),
        ("14.136", "14.1", True),
        ("14.05", "14.1", True),
        ("14.15", "14.1", False),
        ("-14.15", "-14.2", True),
        ("14", "14.1", False),
        ("14.1", "14.136", False),
        ("0.104", "0.10", True),
        ("0.11", "0.10", False),
        ("-0.0", "0", True),
        ("9007199254740993", "9007199254740992", False),
    ],
)
def test_an_integer_matches_exactly_and_a_decimal_to_the_digits_written(reply, truth, expected):
    assert passes(reply, truth) is expected
    assert passes(f"It is {reply}.", truth) is expected


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("14.1%", "0.141", True),
        ("14.1%", "14.1", True),
        ("0.141", "14.1%", True),
        ("14.1", "14.1%", True),
        ("14.1", "0.141", False),
        ("0.141", "14.1", False),
        ("0.141%", "14.1%", False),
        ("1410%", "14.1%", False),
        ("$14.1", "14.1%", False),
    ],
)
def test_only_a_number_written_with_a_percent_sign_is_rescaled(reply, truth, expected):
    assert passes(reply, truth) is expected


def test_either_tolerance_suffices_and_its_edge_is_inside():
    assert passes("1.1", "1", absolute_tolerance=0.1)
    assert not passes("1.11", "1", absolute_tolerance=0.1)
    assert passes("-1010", "-1000", absolute_tolerance=0.1, relative_tolerance=0.01)
    assert not passes("-1011", "-1000", absolute_tolerance=0.1, relative_tolerance=0.01)


def test_a_tolerance_replaces_the_rounding():
    assert not passes("14.14", "14.1", absolute_tolerance=0)


def test_a_range_passes_only_when_both_ends_are_within_tolerance():
    assert passes("It takes 99 to 101 days.", "100", absolute_tolerance=1)
    assert not passes("It takes 99 to 105 days.", "100", absolute_tolerance=1)


@pytest.mark.parametrize("truth", ["$25,587", " 25587\n", "25,587.", "**25587**", "25587 USD"])
def test_the_ground_truth_is_read_like_a_reply(truth):
    assert passes("The difference is 25587.", truth)
    assert not passes("It is 30, not 25587.", truth)


@pytest.mark.parametrize("text", ["(2)*", "`(2)`", "*2009."])
def test_a_reply_that_repeats_the_ground_truth_is_right(text):
    assert passes(text, text)


def test_a_ground_truth_with_leading_zeros_is_a_code():
    assert passes("The code is 02134, and 3 others are near.", "02134")
    assert not passes("The code is 2134.", "02134")


@pytest.mark.parametrize(
    ("reply", "truth", "bare"),
    [
        ("Es sind 2,5 Millionen.", "2500000", "2.5"),
        ("Es sind 2 Billionen.", "2000000000000", "2"),
        ("Son 3 mil millones.", "3 billion", "3"),
        ("São 3 bilhões.", "3000000000", "3"),
        ("Итого 3,1 миллиарда.", "3100000000", "3.1"),
        ("Se on 3 miljoonaa.", "3000000", "3"),
        ("Det är 5 tusen.", "5000", "5"),
        ("3만원입니다.", "30000", "3"),
        ("Das macht 2.602 €.", "2602", "2.602"),
        ("Die Stadt hat 2.602 Einwohner.", "2602", "2"),
    ],
)
def test_a_number_is_read_as_its_language_writes_it(reply, truth, bare):
    assert passes(reply, truth)
    assert not passes(reply, bare)


def test_zero_can_be_said_with_no_number():
    assert passes("You have no open tickets.", "0")
    assert not passes("There is no data for that.", "0")
    assert not passes("There are no discounts, so you pay $50.", "0")


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("It is **PARIS**, of course.", "Paris", True),
        ("A Parisian café.", "Paris", False),
        ("It is in New-York.", "new york", True),
        ("York is new.", "New York", False),
        ("In the U.S.", "US", True),
        ("Send an e-mail.", "email", True),
        ("It is notable.", "no table", False),
        ("I don’t know.", "don't know", True),
        ("You can't.", "you can", False),
        ("Use C#.", "C++", False),
        ("Use C++.", "c++", True),
        ("It holds 1,000 units.", "1000 units", True),
        ("It weighs 25kg.", "25 kg", True),
        ("It weighs 1.25 kg.", "25 kg", False),
        ("It is -5 degrees.", "5 degrees", False),
        ("首都是北京。", "北京", True),
        ("Это МОСКВА.", "Москва", True),
        ("STRASSE", "Straße", True),
        ("cafe\u0301", "café", True),
        ("být", "bát", False),
        ("दिल्ली है", "दिल", False),
        ("Done 👍!", "👍", True),
        ("Due 2026-01-01.", "2026-01-01", True),
        ("Due 2026-01-11.", "2026-01-01", False),
        ("Yes, there is no fee.", "no", False),
        ("**No** — I said yes too soon.", "Yes", False),
        ("No problem! Yes, it is.", "yes", True),
        ("No, there is no fee.", "no", True),
        ("Yes, there is no fee.", "no fee", True),
        ("What?!", "?!", True),
    ],
)
def test_a_text_ground_truth_is_found_as_whole_words(reply, truth, expected):
    assert passes(reply, truth) is expected


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("The difference is 387589.", "expected `25587`, got `387589`"),
        ("-25587", "expected `25587`, got `-25587` (the sign differs)"),
        ("25587 or 3", "expected `25587`, got more than one answer: `25587`, `3`"),
        ("No data for 2009.", "expected `25587`, found no answer in `No data for 2009.`"),
        ("", "expected `25587`, found no answer in an empty text"),
        (
            "25587 + 1 = 25588",
            "expected `25587`, got `25588` "
            "(the expected number appears, but not as the final answer)",
        ),
    ],
)
def test_the_reason_says_what_was_read(reply, reason):
    assert scored(reply, "25587").reason == reason


@pytest.mark.parametrize(("truth", "expected"), [("Paris", False), ("Lyon", True)])
def test_thinking_is_not_graded(truth, expected):
    assert measured("answer", "<think>Paris or Lyon?</think>Lyon.", truth).passed is expected


def test_a_quoted_reply_is_one_short_line_that_cannot_close_its_backticks():
    reason = scored("`@team`\n\n" + "word " * 1000, "Paris").reason
    assert reason.startswith("expected `Paris`, got `'@team' word word")
    assert reason.endswith("…`")
    assert len(reason) < 100


def test_both_ends_of_a_huge_reply_are_read():
    filler = "and so on, " * 380_000
    assert passes(f"The answer is 42. {filler}", "42")
    assert passes(f"{filler} The answer is 42.", "42")


def test_a_number_is_never_cut_in_two_with_a_huge_reply():
    assert not passes("x" * 9_997 + " 42777 " + "y " * 50_000, "42")


@given(st.integers(-(10**12), 10**12), st.integers(1, 10**6), st.sampled_from(["{}", "{:,}"]))
def test_the_result_of_any_subtraction_is_told_from_its_inputs(result, taken, style):
    start = result + taken
    reply = f"{style.format(start)} - {style.format(taken)} = {style.format(result)}"
    assert passes(reply, str(result))
    assert not passes(reply, str(start))


PIECES = "5|25,587|2009|0.5|-|−|(|)|%|$|**|=|≈| |\n|. |, | or | to | and |x|/|million|one|so|is|e"


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=25).map("".join) | st.text())
def test_any_reply_is_graded_and_none_holds_a_number_that_it_lacks(reply):
    result = scored(reply, "987654.321")
    assert result.value == 0
    assert result.reason.startswith("expected `987654.321`")


def test_it_agrees_with_the_labels_of_real_prose(shared_rows):
    rows = shared_rows("answers_convfinqa_prose")
    verdicts = Counter(
        (
            passes(row["response"], str(row["reference"]), question=row["question"], **TOLERANCES),
            row["correct"],
        )
        for row in rows
    )
    assert verdicts[True, True] + verdicts[False, False] >= 0.94 * len(rows)
    assert verdicts[True, False] <= 3


def test_it_finds_the_known_changes_between_two_recorded_runs(shared_rows):
    runs = {"v0": {}, "v1": {}}
    for row in shared_rows("convfinqa_dev_runs"):
        reply = row["answer"] + ("%" if row["unit"] == "percent" else "")
        verdict = passes(reply, str(row["reference"]), **TOLERANCES)
        runs[row["config"]][row["id"], row["turn"]] = verdict
    shared = runs["v0"].keys() & runs["v1"].keys()
    changes = Counter((runs["v0"][turn], runs["v1"][turn]) for turn in shared)
    assert len({dialogue for dialogue, _ in shared}) == 420
    assert (changes[True, False], changes[False, True], changes[False, False]) == (17, 6, 240)


@pytest.mark.parametrize("huge", ["1e999", "1.5e999", "0.0e999", "1e-999"])
def test_a_number_beyond_any_float_is_weighed_like_another(huge):
    assert passes(f"{huge}&{huge}, or 2. It is {huge}. The answer is 7.", "7")
    assert not passes(f"It is {huge}. It is 2. It is {huge}, or {huge}0. The total is {huge}.", "7")


@pytest.mark.parametrize("shape", ["\x1b[1;32m{}{}\x1b[0m", "{}\u200b{}", "\ufeff{}\u00ad{}"])
def test_colour_codes_and_characters_of_no_width_are_not_read(shape):
    assert passes(f"It is {shape.format('25', '587')}.", "25587")
    assert passes(f"It is {shape.format('Pa', 'ris')}.", "Paris")
    assert not passes(f"It is {shape.format('25', '587')}.", "1")
    assert not passes(f"It is {shape.format('25', '587')}.", "25")


@pytest.mark.parametrize(
    ("name", "least"), [("evouna_nq", 0.85), ("evouna_tq", 0.905), ("nq301", 0.71)]
)
def test_it_agrees_with_peoples_labels_of_text_answers(shared_rows, name, least):
    rows = shared_rows(f"answers_{name}")
    verdicts = Counter(
        (passes(row["reply"], row["ground_truth"], question=row["question"]), row["correct"])
        for row in rows
    )
    assert verdicts[True, True] + verdicts[False, False] >= least * len(rows)
    assert verdicts[True, False] <= 0.04 * sum(not row["correct"] for row in rows)
