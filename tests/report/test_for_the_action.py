"""What only the action asks for: annotations, the status, links and other size limits."""

import subprocess

import pytest

from tests.report import scenarios
from tests.report.hostile import COMMANDS, EVERYTHING, assert_safe_to_print, comparison_holding
from tests.report.rendered import rendered
from turngate.compare.comparison import ComparedRuns
from turngate.report import annotations as for_github
from turngate.report.formats import render_comparison
from turngate.report.options import RenderOptions
from turngate.results.format import recorded


def runs(compared):
    return ComparedRuns(
        compared.comparison, recorded(compared.head), compared.base and recorded(compared.base)
    )


def findings(compared):
    return for_github.annotations(runs(compared))


def headline(compared):
    return for_github.headline(runs(compared))


def comment(compared, **options):
    return render_comparison(runs(compared), "markdown", RenderOptions(**options))


def test_a_run_on_the_base_branch_need_not_call_itself_a_pull_request():
    text = comment(scenarios.regressed(), head_label="this commit")
    assert "on main and on this commit" in text
    assert "PR" not in text
    assert "--base 1a2b3c4d5e6f -v" in comment(scenarios.regressed(), becomes_baseline=True)


def test_findings_point_at_the_turns_own_line_with_first_breaks_first():
    found = findings(scenarios.regressed())
    assert [(finding.level, finding.title) for finding in found] == [
        ("error", "cash-flow: turn 3 newly fails"),
        ("error", "empty-period: turn 1 newly fails"),
        ("error", "fx: turn 1 newly fails"),
        ("error", "cash-flow: turn 4 newly fails"),
        ("error", "fx: turn 2 newly fails"),
        ("error", "5 turns newly fail in finance"),
        ("notice", "moody: turn 1 is flaky"),
    ]
    assert (found[0].file, found[0].line) == ("turngate.yaml", 9)
    assert found[0].message.endswith("\nmain 5/5, this PR 0/9")


@pytest.mark.parametrize(
    ("story", "titles"),
    [
        ("passing", []),
        ("edited", ["summary: turn 1 now checks less"]),
        (
            "no_baseline",
            [
                "cash-flow: turn 3 fails",
                "cash-flow: turn 4 fails",
                "down: turn 1 could not be graded",
            ],
        ),
    ],
)
def test_findings_cover_what_a_reviewer_must_see(story, titles):
    assert [finding.title for finding in findings(scenarios.STORIES[story]())] == titles


def test_a_broad_decline_is_an_error_of_no_one_line():
    first = findings(scenarios.decline())[0]
    assert (first.level, first.line) == ("error", None)
    assert first.title == "The pass rate fell from 80% to 60% in finance"


@pytest.mark.parametrize("text", [EVERYTHING, COMMANDS])
def test_annotations_and_the_status_are_safe_to_print(text):
    compared = comparison_holding(text)
    assert len(headline(compared).splitlines()) == 1
    for finding in findings(compared):
        assert_safe_to_print(f"{headline(compared)}\n{finding.title}\n{finding.message}")


@pytest.mark.parametrize("address", ["javascript:alert(1)", "https://example.com/) [b](//c"])
def test_the_runs_address_makes_one_link_to_the_web_at_most(address):
    text = comment(scenarios.passing(), run_url=address)
    assert rendered(text).tags.count("a") == 1
    assert "javascript" not in text


def test_the_command_first_goes_to_the_working_directory(tmp_path):
    (tmp_path / "my team's agent").mkdir()
    command = rendered(comment(scenarios.regressed(), working_directory="my team's agent")).blocks
    script = f"turngate() {{ pwd; }}; {command[0]}"
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path).endswith(b"team's agent\n")


@pytest.mark.slow
def test_a_job_summary_has_room_for_a_row_each():
    text = comment(scenarios.too_many_rows(), max_bytes=1_000_000)
    assert text.count("expected `1`, got `2`") == 200 + 1  # The example, too.


def test_what_does_not_block_is_dropped_before_what_does():
    compared = scenarios.regressed()
    full = comment(compared)
    text = comment(compared, max_bytes=len(full.encode()) - 1)
    assert "old-bug" in full
    assert "old-bug" not in text
    assert "1 still failing" in text
    assert "The difference is 387,589." in text
    assert "Shortened to fit" in text


@pytest.mark.parametrize("limit", [0, 30, 100, 400, 700, 1000, 1500, 2500, 3500])
def test_any_limit_is_kept_and_no_element_is_left_open(limit):
    text = comment(scenarios.regressed(), max_bytes=limit)
    assert len(text.encode()) <= limit
    assert text.count("<details") == text.count("</details>")
    assert text.count("```") % 2 == 0
    if limit >= 100:
        assert "5 turns newly fail" in text
        assert ("Shortened to fit" in text) == (
            len(comment(scenarios.regressed()).encode()) > limit
        )


def test_a_loosened_check_outlasts_the_failures():
    def side(answer, threshold):
        lax = scenarios.simple("lax", evaluations=[{"metric": "answer", "threshold": threshold}])
        return [*((scenarios.simple(f"case-{n}"), [answer]) for n in range(40)), (lax, ["1"])]

    text = comment(scenarios.compare(side("1", 1.0), side("2", 0.0)), max_bytes=1500)
    assert "more turns" in text
    assert "lax turn 1: answer.threshold 1.0 → 0.0" in rendered(text).unfolded


def test_a_weakened_suite_that_blocks_is_red_in_every_format():
    compared, options = runs(scenarios.known()), RenderOptions(fail_on="weakened")
    markdown, junit = (render_comparison(compared, f, options) for f in ("markdown", "junit"))
    assert markdown.startswith("### ❌ Turngate: `finance` now checks less")
    assert junit.count("<failure") == 1
    assert for_github.annotations(compared, options)[0].level == "error"


def test_the_pull_request_that_adds_a_suite_is_told_what_it_can_do():
    text = comment(scenarios.no_baseline(), suite_is_new=True, base_branch="main")
    assert "not on `main` yet. Once it is merged" in text
    assert "known_failure" in text
    assert "run this check again" not in text


def test_a_users_template_loses_neither_the_preface_nor_the_folder():
    options = {"preface": ("This broke `main`.",), "suite_folder": "services/billing"}
    text = comment(scenarios.regressed(), template="{{ report.headline | prose }}", **options)
    assert "> This broke `main`." in text
    assert "newly fail in `services/billing/finance`" in text
