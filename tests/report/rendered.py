"""Markdown as cmark-gfm, the renderer behind GitHub, reads it."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options


def to_html(markdown):
    # Raw HTML is let through, as GitHub lets much of it.
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return github_flavored_markdown_to_html(markdown, options=options)


@dataclass
class Rendered:
    tags: list = field(default_factory=list)
    # All text; what of it GitHub searches for mentions, references and math; and what is unfolded.
    text: str = ""
    live: str = ""
    unfolded: str = ""
    codes: list = field(default_factory=list)
    blocks: list = field(default_factory=list)
    rows: list = field(default_factory=list)


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.page = Rendered()
        self.open = []

    def handle_starttag(self, tag, attrs):
        self.page.tags.append(tag)
        if tag == "br":
            self.handle_data("\n")
            return
        self.open.append(tag)
        if tag == "code":
            (self.page.blocks if "pre" in self.open else self.page.codes).append("")
        elif tag == "tr":
            self.page.rows.append([])
        elif tag in ("td", "th"):
            self.page.rows[-1].append("")

    def handle_endtag(self, tag):
        if tag in self.open:
            del self.open[len(self.open) - 1 - self.open[::-1].index(tag) :]

    def handle_comment(self, data):
        self.page.tags.append("comment")

    def handle_data(self, data):
        page = self.page
        page.text += data
        if "details" not in self.open:
            page.unfolded += data
        if "td" in self.open or "th" in self.open:
            page.rows[-1][-1] += data
        if "code" in self.open:
            (page.blocks if "pre" in self.open else page.codes)[-1] += data
        page.live += " " if "code" in self.open or "span" in self.open else data


def rendered(markdown):
    reader = _Reader()
    reader.feed(to_html(markdown))
    reader.close()
    return reader.page
