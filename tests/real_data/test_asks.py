import pytest

from tests.checks.one_turn import graded_turns


@pytest.mark.parametrize("name", ["asks_sgd", "asks_tau_llm"])
def test_the_asks_check_tells_whether_real_replies_ask(shared_rows, name):
    rows = [row for row in shared_rows(name) if not row.get("ambiguous")]
    turns = graded_turns(({"asks": row["asks"]}, row["text"]) for row in rows)
    assert sum(turn.passed for turn in turns) / len(rows) >= 0.95
