"""A user's own template for the comment."""

import re

import pytest

from tests.places import ROOT
from tests.report import scenarios
from tests.report.hostile import comparison_holding
from tests.report.rendered import rendered
from turngate.errors import UsageError
from turngate.report.formats import check_template, render_comparison
from turngate.report.options import RenderOptions
from turngate.report.templates import template_folder

EXTENDS = '{% extends "comment.md.j2" %}\n'


def comment(template, compared=None):
    check_template(template, "mine.j2")
    options = RenderOptions(template=template)
    return render_comparison(compared or scenarios.regressed(), "markdown", options)


def test_a_whole_template_replaces_the_comment():
    template = "{{ report.verdict }}: {{ report.failures.rows | join(', ', 'turn') }}"
    assert comment(template) == "regressed: 3, 4, 1, 1, 2\n"


@pytest.mark.parametrize("start", [EXTENDS, "", "\ufeff{# Ours #}\r\n"])
def test_one_block_is_replaced_and_the_rest_stays(start):
    text = comment(start + "{% block reproduce %}\nAsk in **#evals**.\n\n{% endblock %}\n")
    assert "Ask in **#evals**." in text
    assert "turngate run" not in text
    assert "| `cash-flow` | turn 3 |" in text


def test_a_block_can_add_to_the_built_in_one_and_use_its_parts():
    block = "{% block facts %}{{ super() }}Ours: {{ parts.icon(report.verdict) }}\n\n{% endblock %}"
    assert re.search(r"Against `main` .*\n\nOurs: ❌\n", comment(block))


def test_a_copy_of_the_built_in_template_gives_the_same_comment():
    source = (template_folder() / "comment.md.j2").read_text(encoding="utf-8")
    assert comment(source) == render_comparison(scenarios.regressed(), "markdown")


@pytest.mark.parametrize(
    "use",
    [
        "{{ report.suite }}",
        "`{{ report.suite }}`",
        "<details><summary>{{ report.suite }}</summary></details>",
        "{{ report.suite | e }}",
        "{{ report.suite | upper | lower }}",
        "{{ (report.verdict | code) ~ report.suite }}",
        "{{ (report.verdict | code) + report.suite }}",
        "{{ '%s' | format(report.suite) }}",
        "{{ [report.verdict | code, report.suite] | join(' ') }}",
        "{{ report.suite | tojson }}",
        "{% macro show(x) %}{{ x }}{% endmacro %}{{ show(report.suite) }}",
        "{% set kept %}{{ report.suite }}{% endset %}{{ kept }}",
        "{% autoescape false %}{{ report.suite }}{% endautoescape %}",
        "{{ report.failures.rows }}",
    ],
)
def test_text_stays_text_when_the_template_forgets_a_filter(use):
    page = rendered(comment(use, comparison_holding("` @octocat <img src=x> [a](http://b.c) `")))
    assert "octocat" in page.text
    assert "@octocat" not in page.live
    assert not {"img", "a"} & set(page.tags)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("one\n{% if %}", "mine.j2:2: Expected an expression"),
        ("one\ntwo\n{{ report.suite | shout }}", "mine.j2:3: No filter named 'shout'"),
        ("one\n{{ report.verdikt }}", "mine.j2:2: .*no attribute 'verdikt'"),
        (
            "{% for row in report.failures.rows %}\n\n{{ row.nme }}{% endfor %}",
            "mine.j2:3: .*'nme'",
        ),
        ("{% if report.verdict == 'no_baseline' %}\n{{ nope }}{% endif %}", "mine.j2:2: .*'nope'"),
        ("\n{{ report.failures.rows[0].case }}", "mine.j2:2: .*no element 0"),
        (EXTENDS + "{% block footer %}\n{{ 1 / 0 }}{% endblock %}", "mine.j2:3: ZeroDivisionError"),
        (EXTENDS + "{% block foter %}{% endblock %}", 'mine.j2:2: unknown block "foter".*footer'),
        ("\n{{ report.__class__.__mro__ }}", "mine.j2:2: SecurityError"),
        ("\n{% include '../pyproject.toml' %}", "mine.j2:2: TemplateNotFound"),
        (" \n", "mine.j2: the template is empty"),
    ],
)
def test_a_fault_is_found_before_the_run_and_names_its_line(template, message):
    with pytest.raises(UsageError, match=f"^{message}"):
        check_template(template, "mine.j2")


def test_the_templates_in_the_docs_work_and_the_docs_list_every_block():
    page = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)```jinja\n(.*?)```", page)
    assert examples
    for example in examples:
        assert "`cash-flow`" in comment(example)
    source = (template_folder() / "comment.md.j2").read_text(encoding="utf-8")
    assert all(f"`{block}`" in page for block in re.findall(r"{% block (\w+)", source))
