"""Everything that is rendered, in full. TURNGATE_UPDATE_GOLDEN=1 rewrites the files."""

import os
import re
from pathlib import Path

import pytest

from tests.report.scenarios import STORIES
from turngate import api

GOLDEN = Path(__file__).with_name("golden")
ENDINGS = {"terminal": "txt", "markdown": "md", "junit": "xml", "html": "html"}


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
    check(f"{name}.{ENDINGS[format]}", api.render(STORIES[name](), format))


@pytest.mark.parametrize("format", ["terminal", "markdown"])
@pytest.mark.parametrize(("name", "source"), [("results", "no_baseline"), ("repeats", "regressed")])
def test_results_read_as_agreed(name, source, format):
    check(f"{name}.{ENDINGS[format]}", api.render(STORIES[source]().head, format))


def test_the_page_reads_as_agreed():
    check("edited.html", api.render(STORIES["edited"](), "html"))


def test_whole_conversations_read_as_agreed():
    check("verbose.txt", api.render(STORIES["regressed"](), "terminal", verbose=True))
