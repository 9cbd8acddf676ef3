import json
from importlib import import_module
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from tests.builders import as_json, from_json, make_case, make_results, replay, write_replay
from tests.checks.one_turn import measured
from tests.project import imported_by
from turngate import api

SCORING_LIBRARIES = {"nltk", "numpy", "sacrebleu", "rouge_score"}
WORDNET = {"metric": "meteor", "wordnet": True, "threshold": 0.9}


def case_with(*metrics, truth="5", **turn):
    return make_case("one", {"input": "q", "ground_truth": truth, **turn}, evaluations=metrics)


@pytest.mark.slow
def test_the_quick_metrics_import_no_library(tmp_path):
    case = case_with(*({"metric": name} for name in ("answer", "contains", "equality", "numeric")))
    write_replay(tmp_path, (case, ["Of 7, it is **5**."]))

    loaded = imported_by("run", "finance.json", cwd=tmp_path)

    assert not loaded & {*SCORING_LIBRARIES, "regex", "jsonschema", "jmespath"}
    versions = json.loads((tmp_path / "results.json").read_bytes())["versions"]
    assert versions.keys() == {"turngate", "grading"}


@pytest.mark.slow
def test_libraries_run_apart_from_the_conversations(project):
    """On the event loop they would stall other conversations, and count in their latency."""
    project.write("sacrebleu.py", "raise SystemExit('a file of the user was imported')")
    write_replay(project.folder, (case_with({"metric": "bleu"}, truth="red hen"), ["red fox"]))

    loaded = imported_by("run", "finance.json", cwd=project.folder)

    assert not loaded & SCORING_LIBRARIES
    [result] = project.json()["results"][0]["metric_results"]
    assert result["score"] == measured("bleu", "red fox", "red hen").score > 0


def test_libraries_in_use_are_recorded(nltk):
    metrics = {"metric": "rouge", "variant": "rouge1"}, {"metric": "rouge"}, {"metric": "bleu"}
    case = case_with(*metrics, {"metric": "meteor", "enabled": False}, truth="red hen")

    results = as_json(replay((case, ["red fox"])))

    scores = [(m["label"], m["score"]) for m in results["results"][0]["metric_results"]]
    assert scores[:2] == [("rouge (rouge1)", 0.5), ("rouge (rougeL)", 0.5)]
    libraries = results["versions"].keys() - {"turngate", "grading"}
    assert {name: results["versions"][name] for name in libraries} == {
        name: version(name) for name in ("rouge-score", "sacrebleu")
    }


def changes_by(metric):
    """Results of other rules are graded again, and in this process, where WordNet is faked."""

    def results(reply, rules):
        stored = as_json(
            make_results((case_with({"metric": "answer"}, truth="a red car"), [reply]))
        )
        stored["cases"][0]["evaluations"] = [metric]
        stored["versions"]["grading"] = rules
        return from_json(stored)

    compared = api.compare(results("a red car", "0"), results("a red auto", "1"))
    return [change.kind for change in compared.changes]


def test_a_missing_wordnet_is_found_before_the_run(nltk, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(api.UsageError, match=r"one: meteor: .* nltk\.downloader wordnet"):
        replay((case_with(WORDNET), ["5"]))
    assert changes_by(WORDNET) == ["errored"]


def test_wordnet_adds_synonyms(nltk, monkeypatch):
    synonyms = SimpleNamespace(lemmas=lambda: [SimpleNamespace(name=lambda: "car")])
    wordnet = SimpleNamespace(
        ensure_loaded=lambda: None, synsets=lambda word: [synonyms] if word == "auto" else []
    )
    # Through the module's dictionary: even a look at the real corpus would try to load it.
    monkeypatch.setitem(vars(import_module("nltk.corpus")), "wordnet", wordnet)
    assert changes_by({**WORDNET, "wordnet": False}) == ["newly_failing"]
    assert changes_by(WORDNET) == []
