import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from tests.checks.one_turn import measured
from tests.internal_builders import make_case, make_transcript
from tests.places import ROOT
from turngate.checks.libraries import check_resources, library_versions, may_be_slow
from turngate.errors import UsageError


def case_with(*metrics, **turn):
    return make_case("one", {"input": "q", "ground_truth": "5", **turn}, evaluations=metrics)


def is_slow(case, reply="5"):
    return may_be_slow(case, make_transcript(case, reply))


def test_only_the_libraries_in_use_are_recorded():
    assert library_versions([case_with({"metric": "answer"})]) == {}
    case = case_with(
        {"metric": "bleu"},
        {"metric": "rouge", "variant": "rouge1"},
        {"metric": "meteor", "enabled": False},
    )
    assert library_versions([case]) == {
        name: version(name) for name in ("rouge-score", "sacrebleu")
    }


def test_libraries_patterns_and_long_replies_may_be_slow():
    answer = {"metric": "answer"}
    assert not is_slow(case_with(answer, {"metric": "rouge"}))
    assert is_slow(case_with(answer), "word " * 5000)
    assert is_slow(case_with({"metric": "bleu"}))
    assert is_slow(case_with({**answer, "response_path": "total"}))
    tool = {"name": "find", "args": {"ids": [{"regex": "a+"}]}}
    assert is_slow(case_with(answer, expected_tools=[tool]))


def test_the_quick_metrics_import_no_library():
    script = """
import sys
from tests.checks.one_turn import measured
for metric in ("answer", "contains", "equality", "numeric", "rouge"):
    measured(metric, "Of 7, it is **5**.", "5")
heavy = {"nltk", "numpy", "regex", "sacrebleu", "rouge_score", "jsonschema", "jmespath"}
print(sorted(heavy & set(sys.modules)))
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert process.stdout == "[]\n"


def test_a_missing_wordnet_is_found_before_the_run(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    check_resources([case_with({"metric": "meteor"})])
    with pytest.raises(UsageError, match=r"one: meteor: .* nltk\.downloader wordnet"):
        check_resources([case_with({"metric": "meteor", "wordnet": True})])
    assert measured("meteor", "a", "a", wordnet=True).errored


def test_wordnet_adds_synonyms_and_is_recorded(monkeypatch):
    synonyms = SimpleNamespace(lemmas=lambda: [SimpleNamespace(name=lambda: "auto")])
    wordnet = SimpleNamespace(
        ensure_loaded=lambda: None, synsets=lambda word: [synonyms] if word == "car" else []
    )
    # Through the module's dictionary: even a look at the real corpus would try to load it.
    monkeypatch.setitem(vars(import_module("nltk.corpus")), "wordnet", wordnet)
    result = measured("meteor", "a red car", "a red auto", wordnet=True)
    assert result.score > measured("meteor", "a red car", "a red auto").score
    assert "WordNet" in result.reason
