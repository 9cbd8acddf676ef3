"""Markdown keeps to its limit, loses the least important first, and says so."""

import re
from functools import cache

import pytest

from tests.internal_builders import make_case
from tests.report import scenarios
from tests.report.rendered import rendered
from tests.report.scenarios import compare, simple
from turngate.action.github.step_files import SUMMARY_BYTES
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions

mass_regression = cache(scenarios.mass_regression)
SHORTENED = "Shortened to fit"


def comment(compared, **options):
    return render_comparison(compared, "markdown", RenderOptions(**options))


def five_thousand():
    return mass_regression(1250, 4, "长-conversation-{:04}")


def test_five_thousand_regressions_fit_a_comment_and_every_one_is_counted():
    text = comment(five_thousand())
    assert 55_000 < len(text.encode()) <= 65_000
    assert SHORTENED in text
    assert "5,000 turns newly fail" in text
    page = rendered(text)
    named = len(re.findall(r"turn \d", text[text.index("Also:") :]))
    left = int(re.search(r"and ([\d,]+) more turns", text)[1].replace(",", ""))
    assert len(page.rows) - 1 + named + left == 5000
    assert page.blocks[0].startswith("turngate run")


def test_a_job_summary_has_room_for_a_row_each():
    text = comment(five_thousand(), max_bytes=SUMMARY_BYTES)
    assert len(text.encode()) <= SUMMARY_BYTES
    assert text.count("expected `1`, got `2`") == 5000


def test_every_failure_is_named_before_more_are_explained():
    text = comment(mass_regression(400, 2))
    assert len(text.encode()) <= 65_000
    assert all(f"`case-{number:04}`" in text for number in range(400))
    assert "more turns" not in text


def test_a_comment_that_fits_says_nothing_of_a_limit():
    assert SHORTENED not in comment(mass_regression(30, 2))


def test_what_does_not_block_is_dropped_before_what_does():
    compared = scenarios.regressed()
    full = comment(compared)
    text = comment(compared, max_bytes=len(full.encode()) - 1)
    assert "old-bug" in full
    assert "old-bug" not in text
    assert "1 still failing" in text
    assert "The difference is 387,589." in text
    assert SHORTENED in text


@pytest.mark.parametrize("limit", [0, 30, 100, 400, 700, 1000, 1500, 2500, 3500])
def test_any_limit_is_kept_and_no_element_is_left_open(limit):
    text = comment(scenarios.regressed(), max_bytes=limit)
    assert len(text.encode()) <= limit
    assert text.count("<details") == text.count("</details>")
    assert text.count("```") % 2 == 0
    if limit >= 100:
        assert "5 turns newly fail" in text
        assert (SHORTENED in text) == (len(comment(scenarios.regressed()).encode()) > limit)


def test_a_loosened_check_outlasts_the_failures():
    def side(answer, threshold):
        lax = simple("lax", evaluations=[{"metric": "answer", "threshold": threshold}])
        return [*((simple(f"case-{n}"), [answer]) for n in range(300)), (lax, ["1"])]

    text = comment(compare(side("1", 1.0), side("2", 0.0)), max_bytes=3000)
    assert "more turns" in text
    assert "lax turn 1: answer.threshold 1.0 → 0.0" in rendered(text).unfolded


def test_huge_names_and_replies_do_not_push_anything_out():
    case = make_case("名" * 50_000, ("問" * 50_000, "1"))
    text = comment(compare([(case, ["1"])], [(case, ["語" * 200_000])], suite="s" * 50_000))
    assert len(text.encode()) < 10_000
    assert SHORTENED not in text


def test_a_users_template_is_given_less_until_it_fits():
    template = "{% for row in report.failures.rows %}{{ row.case }} {{ 'x' * 200 }}\n{% endfor %}"
    text = comment(mass_regression(400, 2), template=template)
    assert 40_000 < len(text.encode()) <= 65_000
    assert SHORTENED in text


def test_a_template_that_can_never_fit_gives_way_to_the_built_in_one():
    text = comment(scenarios.regressed(), template="x" * 70_000)
    assert "cash-flow" in text
    assert "template's output is over the size limit" in text


def test_results_drop_passing_conversations_first():
    head = scenarios.results(*((simple(f"case-{n}"), [str(1 + (n > 94))]) for n in range(100)))
    text = render_results(head, "markdown", RenderOptions(max_bytes=4000))
    assert len(text.encode()) <= 4000
    assert text.count("❌ turn 1") == 5
    assert "more conversations that pass" in text
    assert SHORTENED in text
