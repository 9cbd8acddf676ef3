"""Whatever an agent, a judge or a suite says stays text, in every format."""

import json
import re
import unicodedata
from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.report.hostile import EVERYTHING, FRAGMENTS, comparison_holding, texts
from tests.report.rendered import rendered
from turngate.report import markdown_text
from turngate.report.escaping import inert_json, one_line, plain_line
from turngate.report.findings import findings, headline
from turngate.report.formats import FORMATS, render_comparison, render_results
from turngate.report.options import RenderOptions
from turngate.report.sentences import code_span as quote
from turngate.report.sentences import shorten_sentence as shorten
from turngate.report.sentences import spans
from turngate.text import shorten_middle as clip

# What GitHub turns into a mention, a reference, an emoji or math, outside code.
LIVE = re.compile(r"@\w|#\d|GH-\d|\b[0-9a-f]{7,40}\b|:[a-z]\w*:|\$|://|www\.")
BIDI = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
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


def assert_safe_to_print(text):
    assert not {c for c in text if unicodedata.category(c) in ("Cc", "Cs")} - {"\n", "\t"}
    assert not BIDI & set(text)
    # As the Actions runner may see it, passing over characters of no width.
    seen = re.sub("[\u200b-\u200d]", "", text)
    assert "##[" not in seen
    assert not [line for line in seen.splitlines() if line.lstrip().startswith("::")]


def assert_inert(layout, escape, text):
    page = rendered(markdown_text.finish(layout.format(escape(f"{text}a"))))
    assert structure(page) == structure(rendered(layout.format("a")))
    assert not LIVE.search(page.live)
    assert "end" in page.live
    return page


@given(texts, st.sampled_from([*PLACES.values(), *RAW_PLACES.values()]))
@settings(max_examples=600)
@example("0123456789abcdef0123456789abcdef0123456", PLACES["paragraph"])
@example("v1.deadbeef", PLACES["paragraph"])
def test_plain_text_is_inert_wherever_a_template_puts_it(text, layout):
    assert_inert(layout, markdown_text.text, text)


@given(texts, st.sampled_from(list(PLACES.values())))
@settings(max_examples=600)
def test_a_sentence_is_inert_whatever_its_backticks_do(text, layout):
    assert_inert(layout, markdown_text.prose, text)


@given(texts, st.sampled_from(list(PLACES.values())))
@settings(max_examples=400)
@example("a\\|b\\\\|c", PLACES["table"])
def test_a_value_is_one_code_span_that_holds_it_unchanged(text, layout):
    page = assert_inert(layout, markdown_text.code, f"a{text}")
    assert page.codes == [plain_line(f"a{text}a")]


@given(texts)
def test_plain_text_reads_as_it_was_written(text):
    shown = rendered(f"({markdown_text.text(text)})").text
    assert shown.replace("\u200b", "") == f"({plain_line(text)})\n"


@given(texts)
def test_nothing_closes_a_fence_early(text):
    page = rendered(f"{markdown_text.fence(text)}\n\nend")
    assert page.tags == ["pre", "code", "p"]
    assert page.live.strip() == "end"


@given(texts)
def test_a_marked_value_is_read_back_whole(text):
    value = f"{text}a"
    assert list(spans(f"got {quote(value)}.")) == [("got ", False), (value, True), (".", False)]


@given(texts, st.integers(12, 60))
def test_clipping_keeps_to_its_limit(text, limit):
    assert len(clip(text * 5, limit)) <= limit


def test_one_long_value_does_not_crowd_out_the_next():
    assert shorten(f"expected `{'x' * 999}`, got `42`", 100).endswith("`, got `42`")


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
def test_json_keeps_its_value_when_made_safe(text):
    document = inert_json(json.dumps({text: text}, ensure_ascii=False))
    assert json.loads(document) == {text: text}
    assert "<" not in document
    assert_safe_to_print(document)


@cache
def harmless_pages():
    compared = comparison_holding("x")
    documents = render_comparison(compared, "markdown"), render_results(compared.head, "markdown")
    return [rendered(document) for document in documents]


@given(texts)
@settings(max_examples=60)
@example(EVERYTHING)
def test_no_text_changes_the_shape_of_the_comment_or_the_results(text):
    compared = comparison_holding(text)
    documents = render_comparison(compared, "markdown"), render_results(compared.head, "markdown")
    for document, harmless in zip(documents, harmless_pages(), strict=True):
        page = rendered(document)
        assert structure(page) == structure(harmless)
        assert not LIVE.search(page.live)
        assert_safe_to_print(document)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("text", [EVERYTHING, "\n::error::x\r::error::x ##[error]\x1b\x00\u202e"])
def test_every_format_is_safe_to_print_in_a_log(format, text):
    compared, options = comparison_holding(text), RenderOptions(verbose=True, width=31)
    assert_safe_to_print(render_comparison(compared, format, options))
    assert_safe_to_print(render_results(compared.head, format, options))


def test_annotations_and_the_status_are_safe_to_print():
    for text in FRAGMENTS:
        compared = comparison_holding(text)
        assert headline(compared) == one_line(headline(compared))
        for finding in findings(compared):
            assert_safe_to_print(f"{headline(compared)}\n{finding.title}\n{finding.message}")


@pytest.mark.parametrize("address", ["javascript:alert(1)", "https://example.com/) [b](//c"])
def test_the_runs_address_makes_one_link_to_the_web_at_most(address):
    comment = render_comparison(comparison_holding("x"), "markdown", RenderOptions(run_url=address))
    assert rendered(comment).tags.count("a") == 1
    assert "javascript" not in comment
