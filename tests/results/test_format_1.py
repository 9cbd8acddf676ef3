"""Files that the first release wrote. Every later one must open them, whole."""

import json

import pytest

from tests.builders import as_json
from tests.places import ROOT
from turngate import api

FOLDER = ROOT / "tests" / "fixtures" / "format-1"


def lost(stored, kept, place=""):
    """The places of stored values that are no longer there. New fields are no loss."""
    if isinstance(stored, dict) and isinstance(kept, dict):
        absent = object()
        pairs = [(value, kept.get(key, absent), f"{place}.{key}") for key, value in stored.items()]
    elif isinstance(stored, list) and isinstance(kept, list) and len(stored) == len(kept):
        pairs = [(value, kept[n], f"{place}[{n}]") for n, value in enumerate(stored)]
    else:
        return [] if stored == kept else [place]
    return [where for pair in pairs for where in lost(*pair)]


@pytest.mark.parametrize("name", ["baseline.json", "results.json"])
def test_every_stored_value_survives_opening(name):
    stored = json.loads((FOLDER / name).read_bytes())
    assert stored.pop("schema_version") == 1

    assert lost(stored, as_json(api.load_results(FOLDER / name))) == []


def test_their_comparison_keeps_its_verdict_and_renders_in_every_format():
    compared = api.compare(FOLDER / "baseline.json", FOLDER / "results.json")

    assert compared.verdict == "regressed"
    assert [(change.case, change.turn_index, change.kind) for change in compared.changes] == [
        ("sums", 1, "newly_failing"),
        ("mended", 0, "fixed"),
        ("crashes", 0, "still_failing"),
        ("crashes", 1, "still_failing"),
        ("outage", 0, "errored"),
    ]
    for form in ("terminal", "markdown", "json", "html", "junit"):
        assert "send_email" in api.render(compared, form)
        assert "no such ledger" in api.render(compared.head, form)
