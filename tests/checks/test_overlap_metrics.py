import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.one_turn import graded_turn, measured

REPLY = "The quick brown dog doesn't jump on the well-worn log, 3.5 times!"
TRUTH = "The quick brown fox jumps over the lazy dog 3 times."
VARIANTS = ["rouge1", "rouge2", "rougeL"]
SETTINGS = [("bleu", {}), ("chrf", {}), *(("rouge", {"variant": v}) for v in VARIANTS)]


def library_rouge(reply, truth, variant):
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer([variant]).score(truth, reply)[variant].fmeasure


@pytest.mark.parametrize(("metric", "settings"), SETTINGS)
@pytest.mark.parametrize(
    "text", ["Yes", "25587", "北京是首都", "Привет, мир", "👍🎉", "สวัสดี", "?", TRUTH]
)
def test_identical_text_scores_exactly_one(metric, settings, text):
    assert measured(metric, text, text, threshold=1.0, **settings).score == 1.0


@pytest.mark.parametrize(("metric", "settings"), [*SETTINGS, ("meteor", {})])
def test_an_empty_reply_scores_zero(metric, settings):
    assert measured(metric, "", TRUTH, **settings).score == 0.0


@pytest.mark.parametrize("metric", ["bleu", "chrf", "rouge", "meteor"])
def test_an_overlap_fails_a_turn_only_with_a_threshold(metric):
    recorded = graded_turn(REPLY, TRUTH, metric=metric)
    assert (recorded.passed, recorded.metric_results[0].passed) == (True, None)
    assert graded_turn(REPLY, TRUTH, metric=metric, threshold=0.9).passed is False


def test_a_score_on_its_threshold_passes_and_one_below_shows_both_texts():
    assert measured("rouge", "a b c x y", "a b c d e", variant="rouge1", threshold=0.6).passed
    assert measured("rouge", "a x", "a b", threshold=0.6).reason == "expected `a b`, got `a x`"


@pytest.mark.parametrize(
    ("reply", "truth"), [("být", "bát"), ("-5", "5"), ("−$5", "$5"), ("👍", "👎")]
)
def test_rouge_tells_apart_what_the_librarys_tokenizer_merges(reply, truth):
    assert measured("rouge", reply, truth).score == 0.0


@pytest.mark.parametrize(
    ("reply", "truth", "score"),
    [("北京很大", "北京很小", 0.75), ("Привет, мир", "привет друг", 0.5)],
)
def test_rouge_gives_part_marks_in_any_script(reply, truth, score):
    assert measured("rouge", reply, truth).score == score
    assert measured("rouge", reply, truth, variant="rouge1").score == score


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("reply", [REPLY, "“The lazy_dog” — it’s 20° in 2008-09, at $5…"])
def test_rouge_is_the_librarys_own_on_plain_english(reply, variant):
    expected = library_rouge(reply, TRUTH, variant)
    assert measured("rouge", reply, TRUTH, variant=variant).score == pytest.approx(expected)


sentences = st.lists(
    st.sampled_from(["a", "B", "cat", "cat,", "it's", "42", "x-ray", "Dog.", "the"]),
    min_size=1,
    max_size=150,
).map(" ".join)


@given(sentences, sentences)
def test_the_fast_rouge_l_equals_the_librarys(reply, truth):
    expected = library_rouge(reply, truth, "rougeL")
    assert measured("rouge", reply, truth).score == pytest.approx(expected, abs=1e-12)


def test_bleu_and_chrf_are_the_librarys_sentence_scores():
    import sacrebleu

    bleu = sacrebleu.sentence_bleu(REPLY, [TRUTH], smooth_method="exp").score
    assert measured("bleu", REPLY, TRUTH).score == pytest.approx(bleu / 100)
    chrf = sacrebleu.sentence_chrf(REPLY, [TRUTH]).score
    assert measured("chrf", REPLY, TRUTH).score == pytest.approx(chrf / 100)


def test_bleu_scores_a_reply_of_under_four_words():
    assert measured("bleu", "Yes , sir", "Yes, sir").score == 1.0
    assert 0 < measured("bleu", "Yes madam", "Yes sir").score < 1


def test_bleu_splits_scripts_that_have_no_spaces():
    import sacrebleu

    reply, truth = "北京是中国的首都", "北京是中国的城市"
    expected = sacrebleu.sentence_bleu(reply, [truth], tokenize="zh").score / 100
    assert measured("bleu", reply, truth).score == pytest.approx(expected)
    assert measured("bleu", "ありがとうございます", "ありがとうございました").score > 0.5


def test_meteor_matches_stems_and_says_that_it_used_no_synonyms():
    result = measured("meteor", "the cats jumped high", "the cat jumps high")
    assert result.score == pytest.approx(1 - 0.5 / 4**3)
    assert result.reason == "matched on words and stems"


def test_a_huge_reply_is_scored_on_its_start_and_the_result_says_so():
    result = measured("rouge", "word " * 800_000, "word word")
    assert 0 < result.score < 0.001
    assert result.reason == "scored on the reply's first 200,000 characters"


def test_a_ground_truth_too_long_to_score_is_not_a_pass():
    turn = graded_turn("word", "word " * 30_000, metric="rouge")
    assert turn.outcome == "errored"
