"""The comment keeps to its limit, loses the least important first, and says so."""

import re

import pytest

from tests.builders import make_case
from tests.report import scenarios
from tests.report.rendered import rendered
from tests.report.scenarios import compare, mass_regression
from turngate import api

SHORTENED = "Shortened to fit"


@pytest.mark.slow
def test_regressions_too_many_to_name_are_all_counted():
    text = api.render(mass_regression(120, 2, "长" * 190 + "-{:04}"))
    assert 55_000 < len(text.encode()) <= 65_000
    assert SHORTENED in text
    assert "240 turns newly fail" in text
    page = rendered(text)
    named = len(re.findall(r"turn \d", text[text.index("Also:") :]))
    left = int(re.search(r"and ([\d,]+) more turns", text)[1].replace(",", ""))
    assert len(page.rows) - 1 + named + left == 240
    assert page.blocks[0].startswith("turngate run")


@pytest.mark.slow
def test_every_failure_is_named_before_more_are_explained():
    text = api.render(scenarios.too_many_rows())
    assert len(text.encode()) <= 65_000
    assert all(f"长-{number:04}`" in text for number in range(100))
    assert "more turns" not in text


def test_a_comment_that_fits_says_nothing_of_a_limit():
    assert SHORTENED not in api.render(mass_regression(20, 1))


def test_huge_names_and_replies_do_not_push_anything_out():
    case = make_case("名" * 5_000, ("問" * 5_000, "1"))
    text = api.render(compare([(case, ["1"])], [(case, ["語" * 20_000])], suite="s" * 5_000))
    assert len(text.encode()) < 10_000
    assert SHORTENED not in text


@pytest.mark.slow
def test_a_users_template_is_given_less_until_it_fits():
    template = "{% for row in report.failures.rows %}{{ row.case }} {{ 'x' * 400 }}\n{% endfor %}"
    text = api.render(scenarios.too_many_rows(), template=template)
    assert 40_000 < len(text.encode()) <= 65_000
    assert SHORTENED in text


def test_a_template_that_can_never_fit_gives_way_to_the_built_in_one():
    text = api.render(scenarios.regressed(), template="x" * 70_000)
    assert "cash-flow" in text
    assert "template's output is over the size limit" in text
