"""Who is told when a base branch breaks, or the merge queue rejects an entry."""

import pytest

from tests.action.project import BROKEN, HEALTHY, PYTHON_SUITE

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _default_inputs(runner):
    runner.inputs.clear()


@pytest.mark.slow
def test_the_merge_that_breaks_main_is_red_once_and_its_pr_is_told(runner, repository, github):
    runner.given_baseline()
    runner.pull_request(BROKEN)
    merge = runner.merge()

    step = runner.run(merge)

    assert step.result == (1, "regressed"), step.log
    assert repository.stored_results(repository.stored()[-1])["controls"] == []
    assert repository.stored_commits()[-1] == merge.sha
    assert [comment.number for comment in github.comments] == [7]
    for text in (runner.comment, step.summary):
        assert f"may come from commit `{merge.sha[:7]}`" in text
        assert "turn 3" in text

    later = runner.run(runner.push())
    assert (later.result, later.kinds) == ((0, "pass"), {"cash-flow": "still_failing"})
    assert "cash-flow" in later.summary
    assert len(github.writes) == 1


@slow
def test_a_break_whose_own_run_was_cancelled_is_told_by_the_next(runner, github):
    runner.given_baseline()
    runner.pull_request(BROKEN, number=1, branch="breaks")
    runner.pull_request({"notes.txt": ""}, number=2, branch="harmless")
    cancelled, latest = runner.merge(1), runner.merge(2)

    step = runner.run(latest)

    assert step.result == (1, "regressed"), step.log
    assert f"`{latest.sha[:7]}`, `{cancelled.sha[:7]}`" in step.summary
    assert sorted(comment.number for comment in github.comments) == [1, 2]


@slow
def test_the_news_is_a_new_comment_which_a_second_attempt_can_take_back(runner, github):
    runner.given_baseline()
    runner.run(runner.pull_request({"notes.txt": ""}))
    merge = runner.merge()
    assert runner.run(merge, files=BROKEN, control="off").code == 1
    assert ["❌" in comment.body for comment in github.comments] == [False, True]
    assert runner.run(merge, env={"GITHUB_RUN_ATTEMPT": "2"}).code == 0
    assert ["❌" in comment.body for comment in github.comments] == [False, False]


@slow
@pytest.mark.parametrize("obstacle", ["direct push", "comment: false", "no permission"])
def test_with_nobody_to_tell_it_still_stores_and_fails(runner, repository, github, obstacle):
    runner.given_baseline()
    runner.pull_request(BROKEN)
    event = runner.push(BROKEN) if obstacle == "direct push" else runner.merge()
    if obstacle == "no permission":
        github.fail("GET", "/commits/", 403)
    step = runner.run(event, comment=obstacle != "comment: false")
    assert (step.result, github.comments) == ((1, "regressed"), [])
    assert repository.stored_commits()[-1] == event.sha


@pytest.mark.slow
def test_a_rejected_queue_entry_tells_its_pr_and_stores_nothing(runner, repository, github):
    base = runner.given_baseline()
    runner.pull_request(BROKEN)
    entry = runner.queued()

    step = runner.run(entry, base_branches="*", commit_status="true")

    assert (step.result, repository.stored_commits()) == ((1, "regressed"), [base])
    assert "merge queue rejected" in runner.comment
    assert "turn 3" in runner.comment
    assert [(each["sha"], each["state"]) for each in github.statuses] == [(entry.sha, "failure")]

    runner.pull_request(HEALTHY)
    assert runner.run(runner.queued()).code == 0
    assert "rejected" not in runner.comment


@slow
def test_so_does_an_entry_whose_suite_no_longer_loads(runner):
    runner.given_baseline()
    runner.pull_request({})
    for _ in range(2):
        assert runner.run(runner.queued(), files={"turngate.yaml": "agent: 1"}).code == 2
        assert "merge queue rejected" in runner.comment
    assert runner.run(runner.queued()).code == 0
    assert "rejected" not in runner.comment


@slow
def test_a_run_that_spent_its_budget_is_not_stored(runner, repository):
    agent = "def reply(messages): return {'text': 'Hello', 'usage': {'prompt_tokens': 9}}"
    suite = f"{PYTHON_SUITE}execution: {{max_tokens: 5, concurrency: 1}}"
    step = runner.run(runner.push({"turngate.yaml": suite, "agent.py": agent}))
    assert (step.code, repository.stored()) == (3, [])
    assert "the run spent its budget" in step.summary
