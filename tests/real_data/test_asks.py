import pytest

from turngate.language.classifier import classify_reply


@pytest.mark.parametrize("name", ["asks_sgd", "asks_tau_llm"])
def test_the_classifier_tells_whether_real_replies_ask(shared_rows, name):
    rows = [row for row in shared_rows(name) if not row.get("ambiguous")]
    right = sum((classify_reply(row["text"]) != "no_action") == row["asks"] for row in rows)
    assert right / len(rows) >= 0.95
