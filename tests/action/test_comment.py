"""The one comment, and the client under it, against the fake GitHub."""

import time
from dataclasses import replace

import pytest

from tests.fakes.github import (
    APP_TOKEN,
    BOT,
    PERSONAL_TOKEN,
    READ_TOKEN,
    REPOSITORY,
    WRITE_TOKEN,
    FakeGitHub,
    Pull,
)
from turngate.action.github.api import GitHub
from turngate.action.github.client import GitHubClient, GitHubError, Refused
from turngate.action.github.comment import Draft, marker, post_comment

HEAD = "a" * 40
DRAFT = Draft("Turn 3 newly fails.", ["finance"], 7, HEAD)
OLD = f"{marker('finance')}\nAll pass."


@pytest.fixture
def fake():
    with FakeGitHub() as fake:
        fake.pulls[7] = Pull(7, HEAD)
        yield fake


@pytest.fixture
def waits():
    return []


@pytest.fixture
def connect(fake, waits):
    def connect(token=WRITE_TOKEN):
        return GitHub(GitHubClient(fake.api_url, token, {}, waits.append), REPOSITORY)

    return connect


def bodies(fake):
    return [comment.body for comment in fake.comments]


def test_it_is_found_by_marker_and_author_on_any_page(fake, connect):
    others = [
        (OLD, "octocat"),
        (OLD, None),
        (f"> {OLD}", BOT),
        (f"{marker('finance-2')}\nAll pass.", BOT),
        *[("Looks good", "octocat")] * 200,
    ]
    for body, login in [*others, (OLD, BOT)]:
        fake.add_comment(7, body, login)
    assert post_comment(connect(), DRAFT).outcome == "updated"
    assert bodies(fake) == [*(body for body, _ in others), DRAFT.body]


def test_a_personal_token_edits_its_own_comment(fake, connect):
    fake.add_comment(7, OLD, BOT)
    fake.add_comment(7, OLD, "octocat")
    post_comment(connect(PERSONAL_TOKEN), DRAFT)
    assert bodies(fake) == [OLD, DRAFT.body]


def test_an_apps_token_is_told_which_author_to_set(fake, connect):
    login = post_comment(connect(APP_TOKEN), DRAFT).unexpected_author
    assert post_comment(connect(APP_TOKEN), replace(DRAFT, author=login)).outcome == "updated"


@pytest.mark.parametrize("status", [0, 502])
@pytest.mark.parametrize("after_acting", [True, False])
def test_a_lost_answer_never_posts_twice(fake, connect, status, after_acting):
    fake.fail("POST", "/comments", status, after_acting=after_acting)
    post_comment(connect(), DRAFT)
    assert bodies(fake) == [DRAFT.body]


def test_a_comment_deleted_meanwhile_is_looked_for_again(fake, connect):
    fake.add_comment(7, OLD, BOT)
    fake.fail("PATCH", "/comments", 404)
    assert post_comment(connect(), DRAFT).outcome == "updated"


@pytest.mark.parametrize(
    ("status", "headers", "message", "expected"),
    [
        (429, {"Retry-After": "17"}, "Slow down", [17, 17]),
        (403, {"Retry-After": "3", "X-RateLimit-Remaining": "0"}, "Slow down", [3, 3]),
        (403, {}, "You have exceeded a secondary rate limit", [60, 120]),
    ],
)
def test_rate_limits_are_waited_out(fake, connect, waits, status, headers, message, expected):
    fake.fail("POST", "/comments", status, headers, message, times=2)
    post_comment(connect(), DRAFT)
    assert (waits, bodies(fake)) == (expected, [DRAFT.body])


def spent_until(seconds):
    return {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}


def test_a_spent_limit_is_waited_out_until_its_reset(fake, connect, waits):
    fake.fail("GET", "/pulls", 403, spent_until(200), "API rate limit exceeded")
    connect().pull_request(7)
    assert waits == [pytest.approx(190, abs=12)]


def test_a_job_does_not_idle_for_an_hour(fake, connect, waits):
    fake.fail("GET", "/user", 403, spent_until(3600), "API rate limit exceeded")
    with pytest.raises(GitHubError, match="asks to wait"):
        post_comment(connect(), DRAFT)
    assert (waits, fake.writes) == ([], [])


def test_a_refusal_is_not_retried(fake, connect, waits):
    with pytest.raises(Refused, match="not accessible"):
        post_comment(connect(READ_TOKEN), DRAFT)
    assert (waits, len(fake.writes)) == ([], 1)


def test_once_github_is_plainly_down_each_request_gets_one_try(fake, connect, waits):
    fake.fail("*", "/", 503, times=99)
    github = connect()
    for _ in range(2):
        with pytest.raises(GitHubError, match="503"):
            github.pull_request(7)
    assert (waits, len(fake.calls)) == ([0.5, 1, 2], 5)


def test_the_token_does_not_follow_a_page_to_another_server(fake, connect):
    with FakeGitHub() as other:
        page = fake._page
        link = {"Link": f'<{other.api_url}/more>; rel="next"'}
        fake._page = lambda *args: (*page(*args)[:2], link)
        with pytest.raises(GitHubError, match="outside GITHUB_API_URL"):
            connect().comments(7)
        assert other.calls == []


def test_a_status_is_cut_to_what_github_accepts(fake, connect):
    connect().set_status(HEAD, "turngate/finance", "failure", "🔥 " + "long " * 50, None)
    assert len(fake.statuses[0]["description"]) == 140
