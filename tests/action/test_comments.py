"""Each suite's one comment, and how the action bears with GitHub's API."""

import time

import pytest

from tests.action import project
from tests.action.project import BROKEN
from tests.action.runner import rendered
from tests.fakes.github import APP_TOKEN, BOT, PERSONAL_TOKEN, FakeGitHub

MARKER = "<!-- turngate:finance-636c819b -->"
OLD = f"{MARKER}\nAll pass."


@pytest.fixture
def run(runner):
    event = runner.pull_request(BROKEN)
    return lambda **options: runner.run(event, control="off", **options)


def test_it_is_found_by_marker_and_author_on_any_page(run, github):
    others = [
        (OLD, "octocat"),
        (OLD, None),
        (f"> {OLD}", BOT),
        (OLD.replace("finance", "finance-2"), BOT),
        *[("Looks good", "octocat")] * 100,
    ]
    for body, login in [*others, (OLD, BOT)]:
        github.add_comment(7, body, login)
    # As if it was deleted meanwhile: the comments are then listed again.
    github.fail("PATCH", "/comments", 404)
    assert "Comment updated" in run().log
    *untouched, ours = (comment.body for comment in github.comments)
    assert untouched == [body for body, _ in others]
    assert ours.startswith(MARKER)
    assert "turn 3" in ours


def test_a_personal_token_edits_its_own_comment(run, github):
    github.add_comment(7, OLD, BOT)
    github.add_comment(7, OLD, "octocat")
    run(token=PERSONAL_TOKEN)
    assert ["turn 3" in comment.body for comment in github.comments] == [False, True]


def test_an_apps_token_is_told_which_author_to_set(run):
    assert "Set `comment-author: evals[bot]`" in run(token=APP_TOKEN).annotations("warning")[0]
    assert "Comment updated" in run(token=APP_TOKEN, comment_author="evals[bot]").log


@pytest.mark.parametrize(("first", "second"), [(0, 502), (502, 0)])
def test_a_lost_answer_never_posts_twice(run, runner, github, first, second):
    github.fail("POST", "/comments", first)
    github.fail("POST", "/comments", second, after_acting=True)
    run()
    assert "turn 3" in runner.comment
    assert [call.method for call in github.writes] == ["POST", "POST", "PATCH"]


def spent_until(seconds):
    return {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}


def test_rate_limits_are_waited_out(run, runner, github, waits):
    github.fail("GET", "/user", 403, spent_until(60), "API rate limit exceeded")
    github.fail("GET", "/comments", 429, {"Retry-After": "17"}, "Slow down", times=2)
    github.fail("GET", "/pulls", 403, {"Retry-After": "3", **spent_until(99)}, "Slow down")
    github.fail("POST", "/comments", 403, {}, "You have exceeded a secondary rate limit", times=2)
    run()
    assert waits == [pytest.approx(41, abs=21), 17, 17, 3, 60, 120]
    assert "turn 3" in runner.comment


def test_a_job_does_not_idle_for_an_hour(run, github, waits):
    github.fail("GET", "/user", 403, spent_until(3600), "API rate limit exceeded", times=2)
    (warning,) = run().annotations("warning")
    assert "asks to wait" in warning
    assert "pull-requests: write" not in warning
    assert (waits, github.writes) == ([], [])


def test_github_being_down_changes_neither_results_nor_verdict(base, run, github, waits):
    github.fail("*", "/", 503, times=99)
    step = run(commit_status="true")
    assert step.result == (1, "regressed")
    assert "turn 3" in step.file("comment").read_text()
    assert "turn 3" in step.summary
    assert len(step.annotations("warning")) == 2
    # Once it is plainly down, each request gets one try.
    assert (waits, len(github.calls)) == ([0.5, 1, 2], 6)


def test_the_token_does_not_follow_a_page_to_another_server(run, github):
    with FakeGitHub() as other:
        page = github._page
        link = {"Link": f'<{other.api_url}/more>; rel="next"'}
        github._page = lambda *args: (*page(*args)[:2], link)
        assert "outside GITHUB_API_URL" in run().annotations("warning")[0]
        assert other.calls == []


def test_a_run_for_an_outdated_head_leaves_the_comment_alone(run, runner, github):
    github.add_comment(7, OLD, BOT)
    runner.pull_request(project.HEALTHY)
    step = run()
    assert (step.code, runner.comment) == (1, OLD)
    assert "newer commit" in step.annotations("notice")[0]


@pytest.mark.slow
def test_on_failure_comments_only_once_there_is_something_to_fix(base, runner, github):
    runner.run(runner.pull_request({}), comment="on-failure")
    assert github.comments == []
    runner.run(runner.pull_request(BROKEN), comment="on-failure")
    assert "❌" in runner.comment
    runner.run(runner.pull_request(project.HEALTHY), comment="on-failure")
    assert "✅" in runner.comment


@pytest.mark.slow
def test_a_step_that_cannot_run_replaces_its_own_earlier_verdict(base, runner, github):
    older = runner.pull_request({"other.json": project.echo_suite("other", 1)})
    runner.run(older)
    runner.run(older, suite="other.json")
    ours, other = github.comments
    others_verdict = other.body

    for files, cause in [
        ({"turngate.yaml": "test_cases: ["}, "turngate.yaml:"),
        ({**project.PYTHON_FILES, "agent.py": "import gone"}, "gone"),
    ]:
        assert runner.run(runner.pull_request(files)).code == 2
        assert "<h3>⚠️ Turngate could not run" in rendered(ours.body)
        assert cause in ours.body
    assert other.body == others_verdict

    runner.run(runner.pull_request(project.FILES))
    assert runner.run(older, template="none.j2").code == 2
    assert "<h3>✅" in rendered(ours.body)
    assert len(github.comments) == 2
