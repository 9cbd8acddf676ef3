"""Whatever an agent, a judge or a suite says stays text, in every format."""

import json
import re
from typing import get_args

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.report.hostile import (
    COMMANDS,
    EVERYTHING,
    FRAGMENTS,
    assert_safe_to_print,
    comparison_holding,
    texts,
)
from tests.report.rendered import rendered
from turngate import api
from turngate.report import markdown_text
from turngate.report.escaping import inert_json, plain_line
from turngate.report.sentences import code_span, shorten_sentence, spans
from turngate.text import excerpt, quote, shorten, shorten_middle

# What GitHub turns into a mention, a reference, an emoji or math, outside code.
LIVE = re.compile(r"@\w|#\d|GH-\d|\b[0-9a-f]{7,40}\b|:[a-z]\w*:|\$|://|www\.")
PLACES = {
    "paragraph": "{}\n\nend",
    "list": "- {}\n- end",
    "heading": "### a {}\n\nend",
    "quotation": "> {}\n\nend",
    "table": "| a | b |\n|---|---|\n| {} | end |",
}
RAW_PLACES = {
    "summary": "<details><summary>{}</summary>\n\nend\n\n</details>",
    "emphasis": "**a {} b** end",
    "backticks": "`a {} b` end",
}


def structure(page):
    return [tag for tag in page.tags if tag not in ("code", "span")]


def assert_inert(layout, escape, text):
    page = rendered(markdown_text.finish(layout.format(escape(f"{text}a"))))
    assert structure(page) == structure(rendered(layout.format("a")))
    assert not LIVE.search(page.live)
    assert "end" in page.live
    return page


@given(texts, st.sampled_from([*PLACES.values(), *RAW_PLACES.values()]))
@settings(max_examples=100)
@example("0123456789abcdef0123456789abcdef0123456", PLACES["paragraph"])
@example("v1.deadbeef", PLACES["paragraph"])
def test_plain_text_is_inert_wherever_a_template_puts_it(text, layout):
    assert_inert(layout, markdown_text.text, text)


@given(texts, st.sampled_from(list(PLACES.values())))
@settings(max_examples=100)
def test_a_sentence_is_inert_whatever_its_backticks_do(text, layout):
    assert_inert(layout, markdown_text.prose, text)


@given(texts, st.sampled_from(list(PLACES.values())))
@settings(max_examples=100)
@example("a\\|b\\\\|c", PLACES["table"])
def test_a_value_is_one_code_span_that_holds_it_unchanged(text, layout):
    page = assert_inert(layout, markdown_text.code, f"a{text}")
    assert page.codes == [plain_line(f"a{text}a")]


@given(texts)
@example(EVERYTHING[:190])
@settings(max_examples=40)
def test_plain_text_reads_as_it_was_written(text):
    shown = rendered(f"({markdown_text.text(text)})").text
    assert shown.replace("\u200b", "") == f"({plain_line(text)})\n"


@given(texts)
@example(EVERYTHING[:190])
@settings(max_examples=40)
def test_nothing_closes_a_fence_early(text):
    page = rendered(f"{markdown_text.fence(text)}\n\nend")
    assert page.tags == ["pre", "code", "p"]
    assert page.live.strip() == "end"


@given(texts)
@example(EVERYTHING[:190])
@settings(max_examples=40)
def test_a_marked_value_is_read_back_whole(text):
    value = f"{text}a"
    assert list(spans(f"got {code_span(value)}.")) == [("got ", False), (value, True), (".", False)]


@given(texts, st.integers(12, 60))
def test_shortening_keeps_to_its_limit(text, limit):
    assert len(shorten_middle(text * 5, limit)) <= limit


@pytest.mark.parametrize("cut", [shorten, excerpt, quote])
def test_a_cut_leaves_no_half_of_a_word_for_redaction_to_miss(cut):
    assert cut("the key is sk-abc.DEF_123/456 today", 20).strip("`") == "the key is …"


def test_one_long_value_does_not_crowd_out_the_next():
    assert shorten_sentence(f"expected `{'x' * 999}`, got `42`", 100).endswith("`, got `42`")


@given(texts | st.text(st.characters(exclude_categories=())))
def test_a_plain_line_is_one_line_and_safe_to_print(text):
    line = plain_line(text)
    assert len(line.splitlines()) <= 1
    assert_safe_to_print(line)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a\r\nb", "a b"),
        ("\x1b[2Jgone", "\\x1b[2Jgone"),
        ("pay \u202e001", "pay \\u202e001"),
        ("  ::add-mask::x", "  : :add-mask::x"),
        ("see ###[set-env]", "see ### [set-env]"),
        ("std::vector, 漢字, 👩‍💻, می‌خواهم", "std::vector, 漢字, 👩‍💻, می‌خواهم"),
    ],
)
def test_a_plain_line_shows_what_was_there(text, line):
    assert plain_line(text) == line


@given(texts)
@example(EVERYTHING[:190])
@settings(max_examples=40)
def test_json_keeps_its_value_when_made_safe(text):
    document = inert_json(json.dumps({text: text}, ensure_ascii=False))
    assert json.loads(document) == {text: text}
    assert "<" not in document
    assert_safe_to_print(document)


def pages(text):
    compared = comparison_holding(text)
    return api.render(compared), api.render(compared.head)


# Each fragment is in one, and they are short enough to be shown whole.
@pytest.mark.parametrize("text", [EVERYTHING, *("".join(FRAGMENTS[n::12]) for n in range(12))])
def test_no_text_changes_the_shape_of_the_comment_or_the_results(text):
    for document, harmless in zip(pages(text), pages("x"), strict=True):
        page = rendered(document)
        assert structure(page) == structure(rendered(harmless))
        assert not LIVE.search(page.live)
        assert_safe_to_print(document)


@pytest.mark.parametrize("format", get_args(api.Format))
@pytest.mark.parametrize("text", [EVERYTHING, COMMANDS])
def test_every_format_is_safe_to_print_in_a_log(format, text):
    compared = comparison_holding(text)
    assert_safe_to_print(api.render(compared, format, verbose=True))
    assert_safe_to_print(api.render(compared.head, format, verbose=True))
