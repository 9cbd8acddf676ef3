"""The HTML file as a file. tests/heavy/test_browser.py drives it."""

import base64
import hashlib
import json
import re

from tests.report import scenarios
from tests.report.hostile import EVERYTHING, comparison_holding
from turngate import api


def data_of(page):
    return json.loads(re.search(r'(?s)type="application/json">(.*?)</script>', page)[1])


def test_the_policy_allows_the_pages_own_style_and_script_and_nothing_else():
    page = api.render(scenarios.regressed(), "html")
    style, script = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in re.findall(r"(?s)<(?:style|script)>(.*?)</(?:style|script)>", page)
    )
    assert (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "base-uri 'none'; form-action 'none'"
    ) in page
    assert not re.search(r"https?:|\bsrc=|url\(|@import|innerHTML", page)


def test_no_text_adds_an_element():
    hostile, harmless = (api.render(comparison_holding(t), "html") for t in (EVERYTHING, "x"))
    tags = re.compile(r"<(?!/?code>)[/!]?[\w-]+")
    assert tags.findall(hostile) == tags.findall(harmless)


def test_every_trial_is_there_and_equal_replies_are_stored_once():
    data = data_of(api.render(scenarios.regressed(), "html"))
    moody = next(case for case in data["cases"] if case["name"] == "moody")["turns"][0]
    trials = moody["head"]["trials"]
    assert [number for number, *_ in trials] == list(range(1, 10))
    assert len({reply for _, reply, *_ in trials}) == 2
    assert data["replies"][trials[moody["head"]["shown"]][1]]["outcome"] == "failed"
