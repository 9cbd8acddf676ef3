"""A user's own template for the comment."""

import re

import pytest

from tests.places import ROOT
from tests.report import scenarios
from tests.report.hostile import comparison_holding
from tests.report.rendered import rendered
from turngate import api

EXTENDS = '{% extends "comment.md.j2" %}\n'
BUILT_IN = (ROOT / "templates" / "comment.md.j2").read_text(encoding="utf-8")


def comment(template, compared=None):
    return api.render(compared or scenarios.regressed(), template=template)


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
    assert comment(BUILT_IN) == api.render(scenarios.regressed())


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
        ("one\n{% if %}", "template:2: Expected an expression"),
        ("one\ntwo\n{{ report.suite | shout }}", "template:3: No filter named 'shout'"),
        ("one\n{{ report.verdikt }}", "template:2: .*no attribute 'verdikt'"),
        (
            EXTENDS + "{% block footer %}\n{{ 1 / 0 }}{% endblock %}",
            "template:3: ZeroDivisionError",
        ),
        (EXTENDS + "{% block foter %}{% endblock %}", 'template:2: unknown block "foter".*footer'),
        ("\n{{ report.__class__.__mro__ }}", "template:2: SecurityError"),
        ("\n{% include '../pyproject.toml' %}", "template:2: TemplateNotFound"),
        (" \n", "template: the template is empty"),
    ],
)
def test_a_fault_names_its_line(template, message):
    with pytest.raises(api.UsageError, match=f"^{message}"):
        comment(template)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for row in report.failures.rows %}\n\n{{ row.nme }}{% endfor %}", ":3: .*'nme'"),
        ("{% if report.verdict == 'no_baseline' %}\n{{ nope }}{% endif %}", ":2: .*'nope'"),
        ("\n{{ report.failures.rows[0].case }}", ":2: .*no element 0"),
        (BUILT_IN, "base.json"),
    ],
    ids=["full report", "one verdict", "empty report", "no fault"],
)
def test_a_fault_that_only_some_reports_would_show_is_found_first(
    turngate, tmp_path, template, message
):
    (tmp_path / "mine.j2").write_text(template, encoding="utf-8")
    done = turngate("diff", "base.json", "head.json", "--template", "mine.j2")
    assert done.returncode == 2
    assert re.search(message if template is BUILT_IN else f"mine.j2{message}", done.stderr)


def test_the_templates_in_the_docs_work_and_the_docs_list_every_block():
    page = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)```jinja\n(.*?)```", page)
    assert examples
    for example in examples:
        assert "`cash-flow`" in comment(example)
    assert all(f"`{block}`" in page for block in re.findall(r"{% block (\w+)", BUILT_IN))
