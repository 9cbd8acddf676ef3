import pytest
from hypothesis import given
from hypothesis import strategies as st

from turngate.net.sse import EventParser, ServerEvent


def parse(*chunks):
    parser = EventParser()
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish()


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"data: a\n\ndata: b\n\n", [("message", "a"), ("message", "b")]),
        (b"data: a\r\ndata: b\r\n\r\n", [("message", "a\nb")]),
        (b"data: a\r\rdata: b\r\r", [("message", "a"), ("message", "b")]),
        (b"event: x\ndata:a\n\ndata:  b\n\n", [("x", "a"), ("message", " b")]),
        (b": keep-alive\n\nid: 1\nretry: 5\ndata: a: b\n\n", [("message", "a: b")]),
        (b"\xef\xbb\xbfdata: a\n\n", [("message", "a")]),
        (b"data\n\n", [("message", "")]),
        (b"event: x\n\ndata: a\n\n", [("message", "a")]),
        (b"data: \xff\n\n", [("message", "\ufffd")]),
        ("data: a\u2028b\x0bc\x85\n\n".encode(), [("message", "a\u2028b\x0bc\x85")]),
    ],
)
def test_events_are_read_as_the_standard_says(stream, expected):
    assert parse(stream) == [ServerEvent(*event) for event in expected]


@pytest.mark.parametrize("end", [b"", b"\n", b"\r", b"\r\n"])
def test_a_last_event_without_its_blank_line_is_kept(end):
    assert parse(b"data: a" + end) == [ServerEvent("message", "a")]


PIECES = [b"data:", b"event:", b" ", b"\r", b"\n", b"x", "é".encode(), b"\xef\xbb\xbf", b"\xf0"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join))
def test_how_the_bytes_are_cut_into_chunks_makes_no_difference(stream):
    assert parse(*(bytes([byte]) for byte in stream)) == parse(stream)
