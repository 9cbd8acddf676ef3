"""Text that must stay text, and a comparison that holds it in every field a person reads."""

import json
import re
import unicodedata
from functools import cache

from hypothesis import strategies

from tests.builders import as_json, call, exchange, fault, from_json, make_case
from tests.report.scenarios import changed, results, stored_for
from turngate import api

FRAGMENTS = [
    *["@octocat", "@org/team", "#123", "GH-12", "a/b#1", "deadbeef1234", ":smile:", "$x$", "$$"],
    *["https://example.com/a", "www.example.com", "a@example.com", "mailto:a@example.com"],
    *["[a](http://example.com)", "![a](b)", "[^1]", "[a]: b", "<http://example.com>", "&amp;"],
    *["<script>", "</script>", "<img src=x>", "</details>", "</summary>", "<!--", "]]>", "</code>"],
    *["`", "``", "```", "|", "\\|", "\\", "*", "**", "_", "~~", "# ", "> ", "- ", "1. ", "---"],
    *[
        "\n",
        "\n\n",
        "\r",
        "\t",
        " ",
        "    ",
        "\x00",
        "\x1b[31m",
        "\x9b",
        "\x85",
        "\u2028",
        "\uffff",
    ],
    *["\u202e", "\u2066", "\u200b", "\u200d", "\ufdd0", "::error::x", "##[error]", "#", "[", ":"],
    *["{{ 7*7 }}", "%0A", '"', "'", "word", "漢字", "😀", "!", "="],
]
EVERYTHING = " ".join(FRAGMENTS)
COMMANDS = "\n::error::x\r::error::x ##[error]\x1b\x00\u202e"
BIDI = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
texts = strategies.lists(
    strategies.sampled_from(FRAGMENTS) | strategies.text(max_size=3), min_size=1, max_size=8
).map("".join)


def assert_safe_to_print(text):
    assert not {c for c in text if unicodedata.category(c) in ("Cc", "Cs")} - {"\n", "\t"}
    assert not BIDI & set(text)
    # As the Actions runner may see it, ignoring characters of no width.
    seen = re.sub("[\u200b-\u200d]", "", text)
    assert "##[" not in seen
    assert not [line for line in seen.splitlines() if line.lstrip().startswith("::")]


@cache
def _files():
    """Two results files with SLOT wherever a suite, an agent or a grader has a say."""
    first = {"input": "SLOT", "ground_truth": "unguessable", "expected_tools": [{"name": "lookup"}]}
    case = make_case(
        "SLOTa", first, ("Next?", "1"), history=[{"role": "assistant", "content": "SLOTa"}]
    )
    down, gone = make_case("SLOTa2", ("Down?", "1")), make_case("SLOTa3", ("Gone?", "1"))
    base = results(
        (case, [("unguessable", call("lookup"), call("x", value=1)), "1"]),
        (down, ["1"]),
        (gone, ["1"]),
        (make_case("edited", ("Which?", "SLOTb")), ["SLOTb"]),
        suite="SLOTa",
        commit="SLOTa",
    )
    wrong = exchange(
        "SLOTa",
        call("x", error="SLOTa", value="SLOT"),
        {**call("y"), "agent": "SLOTa"},
        agent="SLOTa",
    )
    head = results(
        (case, [wrong, fault("crash", "SLOTa", "SLOTa")]),
        (down, [fault("outage", "SLOTa")]),
        (make_case("edited", ("Which?", "SLOTc")), ["SLOTc"]),
        suite="SLOTa",
        notices=["SLOTa4"],
    )
    stored = as_json(head)
    turn = stored["results"][0]["turns"][0]
    turn["metric_results"][0]["reason"] = "SLOTa5"
    turn["errors"].append("SLOTa6")
    turn["printed"] = "SLOTa7"
    return json.dumps(as_json(base)), json.dumps(stored)


@cache
def comparison_holding(text):
    """Its shape is the same whatever `text` is."""
    spelt = json.dumps(text)[1:-1]
    base, head = (from_json(json.loads(file.replace("SLOT", spelt))) for file in _files())
    return changed(stored_for(api.compare(base, head), f"{text}a"), notes=(f"{text}a",))
