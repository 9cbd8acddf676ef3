"""Everything that is rendered, in full. TURNGATE_UPDATE_GOLDEN=1 rewrites the files."""

import os
import re
from functools import cache
from pathlib import Path

import pytest

from tests.report.scenarios import STORIES
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions

GOLDEN = Path(__file__).with_name("golden")
ENDINGS = {"terminal": "txt", "markdown": "md", "junit": "xml", "html": "html"}


@cache
def story(name):
    return STORIES[name]()


def check(name, text):
    # The page's style and script are files of their own, and are tested in a browser.
    text = re.sub(r"(?s)(<style>|<script>).*?(?=</s(?:tyle|cript)>)|sha256-[^']+", r"\1", text)
    if os.environ.get("TURNGATE_UPDATE_GOLDEN"):
        GOLDEN.mkdir(exist_ok=True)
        (GOLDEN / name).write_text(text, encoding="utf-8")
    assert text == (GOLDEN / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("format", ["terminal", "markdown", "junit"])
@pytest.mark.parametrize("name", STORIES)
def test_a_comparison_reads_as_agreed(name, format):
    check(f"{name}.{ENDINGS[format]}", render_comparison(story(name), format))


@pytest.mark.parametrize("format", ["terminal", "markdown"])
@pytest.mark.parametrize(("name", "source"), [("results", "no_baseline"), ("repeats", "regressed")])
def test_results_read_as_agreed(name, source, format):
    check(f"{name}.{ENDINGS[format]}", render_results(story(source).head, format))


def test_the_page_reads_as_agreed():
    check("edited.html", render_comparison(story("edited"), "html"))


def test_whole_conversations_read_as_agreed():
    options = RenderOptions(verbose=True, width=72)
    check("verbose.txt", render_comparison(story("regressed"), "terminal", options))
