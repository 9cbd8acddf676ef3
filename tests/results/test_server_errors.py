"""Which crashes are server errors, which a baseline must not keep as the agent's behaviour."""

import pytest

from turngate.results.transcript import Fault


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("http://127.0.0.1/chat answered 500: oops", True),
        ("RuntimeError: HTTP 503 from the backend", True),
        ("HTTP Error 502: Bad Gateway", True),
        ("Request failed with status code 500", True),
        ("Error code: 529 - {}", True),
        ("Server error '503 Service Unavailable' for url", True),
        ("500 Server Error: for url", True),
        ('{"code": 500}', True),
        ("KeyError: unknown product code 512", False),
        ("unknown product code 500", False),
        ("ValueError: 500 rows are missing", False),
        ("KeyError: 500", False),
        ("error: 500 rows are missing", False),
        ("http://127.0.0.1/status/500 answered 404: no order has status 503", False),
    ],
)
def test_a_fault_with_no_status_is_judged_by_the_one_that_it_states(message, expected):
    assert Fault(kind="crash", message=message).is_server_error is expected


def test_a_stored_status_decides_whatever_the_message_says():
    assert Fault(kind="crash", message="oops", status=500).is_server_error
    assert not Fault(kind="crash", message="HTTP 500", status=404).is_server_error
