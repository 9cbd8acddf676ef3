import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.checks.one_turn import graded_turn, graded_turns, measured
from tests.checks.scores import scored

pytestmark = pytest.mark.usefixtures("nltk")

REPLY = "The quick brown dog doesn't jump on the well-worn log, 3.5 times!"
TRUTH = "The quick brown fox jumps over the lazy dog 3 times."
VARIANTS = ["rouge1", "rouge2", "rougeL"]
SETTINGS = [("bleu", {}), ("chrf", {}), *(("rouge", {"variant": v}) for v in VARIANTS)]


def library_rouge(reply, truth, variant):
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer([variant]).score(truth, reply)[variant].fmeasure


@pytest.mark.parametrize(("metric", "options"), SETTINGS)
@pytest.mark.parametrize(
    "text", ["Yes", "25587", "北京是首都", "Привет, мир", "👍🎉", "สวัสดี", "?", TRUTH]
)
def test_identical_text_scores_exactly_one(metric, options, text):
    assert scored(metric, text, text, **options).value == 1.0


@pytest.mark.parametrize(("metric", "options"), [*SETTINGS, ("meteor", {})])
def test_an_empty_reply_scores_zero(metric, options):
    assert scored(metric, "", TRUTH, **options).value == 0.0


def test_an_overlap_fails_a_turn_only_with_a_threshold():
    metrics = [{"metric": name} for name in ("bleu", "chrf", "rouge")]
    strict = [metric | {"threshold": 0.9} for metric in metrics]

    recorded, judged = graded_turns(
        ({"ground_truth": TRUTH, "evaluations": listed}, REPLY) for listed in (metrics, strict)
    )

    assert (recorded.passed, judged.passed) == (True, False)
    assert [result.passed for result in recorded.metric_results] == [None] * 3
    assert [result.passed for result in judged.metric_results] == [False] * 3


def test_a_score_on_its_threshold_passes_and_one_below_shows_both_texts():
    assert measured("rouge", "a b c x y", "a b c d e", threshold=0.6).passed
    assert measured("rouge", "a x", "a b", threshold=0.6).reason == "expected `a b`, got `a x`"


@pytest.mark.parametrize(
    ("reply", "truth"), [("být", "bát"), ("-5", "5"), ("−$5", "$5"), ("👍", "👎")]
)
def test_rouge_tells_apart_what_the_librarys_tokenizer_merges(reply, truth):
    assert scored("rouge", reply, truth).value == 0.0


@pytest.mark.parametrize(
    ("reply", "truth", "score"),
    [("北京很大", "北京很小", 0.75), ("Привет, мир", "привет друг", 0.5)],
)
def test_rouge_gives_part_marks_in_any_script(reply, truth, score):
    assert scored("rouge", reply, truth).value == score
    assert scored("rouge", reply, truth, variant="rouge1").value == score


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("reply", [REPLY, "“The lazy_dog” — it’s 20° in 2008-09, at $5…"])
def test_rouge_is_the_librarys_own_on_plain_english(reply, variant):
    expected = library_rouge(reply, TRUTH, variant)
    assert scored("rouge", reply, TRUTH, variant=variant).value == pytest.approx(expected)


sentences = st.lists(
    st.sampled_from(["a", "B", "cat", "cat,", "it's", "42", "x-ray", "Dog.", "the"]),
    min_size=1,
    max_size=150,
).map(" ".join)


@settings(max_examples=30)
@given(sentences, sentences)
def test_the_fast_rouge_l_equals_the_librarys(reply, truth):
    expected = library_rouge(reply, truth, "rougeL")
    assert scored("rouge", reply, truth).value == pytest.approx(expected, abs=1e-12)


def test_bleu_and_chrf_are_the_librarys_sentence_scores():
    import sacrebleu

    bleu = sacrebleu.sentence_bleu(REPLY, [TRUTH], smooth_method="exp").score
    assert scored("bleu", REPLY, TRUTH).value == pytest.approx(bleu / 100)
    chrf = sacrebleu.sentence_chrf(REPLY, [TRUTH]).score
    assert scored("chrf", REPLY, TRUTH).value == pytest.approx(chrf / 100)


def test_bleu_scores_a_reply_of_under_four_words():
    assert scored("bleu", "Yes , sir", "Yes, sir").value == pytest.approx(1)
    assert 0 < scored("bleu", "Yes madam", "Yes sir").value < 1


def test_bleu_splits_scripts_that_have_no_spaces():
    import sacrebleu

    reply, truth = "北京是中国的首都", "北京是中国的城市"
    expected = sacrebleu.sentence_bleu(reply, [truth], tokenize="zh").score / 100
    assert scored("bleu", reply, truth).value == pytest.approx(expected)
    assert scored("bleu", "ありがとうございます", "ありがとうございました").value > 0.5


def test_meteor_matches_stems_and_says_that_it_used_no_synonyms():
    result = scored("meteor", "the cats jumped high", "the cat jumps high")
    assert result.value == pytest.approx(1 - 0.5 / 4**3)
    assert result.reason == "matched on words and stems"


def test_a_huge_reply_is_scored_on_its_start_and_the_result_says_so():
    result = scored("rouge", "word " * 800_000, "word word")
    assert 0 < result.value < 0.001
    assert result.reason == "scored on the reply's first 200,000 characters"


def test_a_ground_truth_too_long_to_score_is_not_a_pass():
    turn = graded_turn("word", "word " * 30_000, metric="rouge")
    assert turn.outcome == "errored"
