"""When the base commit's agent is run, and what a trusted one excuses."""

import json

import pytest

from tests.control.project import (
    AGENT,
    BRAIN,
    BROKEN,
    DRIFT,
    FILES,
    assert_blocked,
    assert_excused,
    suite,
)
from tests.fakes.repository import git

slow = pytest.mark.slow


@pytest.mark.slow
def test_drift_is_not_blamed_on_a_pr_and_a_break_is(runner):
    runner.given_baseline(FILES)
    step = runner.run(runner.pull_request({"agent.py": f"{AGENT}# Tidied."}), env=DRIFT)
    assert_excused(step)
    assert (step.outputs["fails-on-base"], step.outputs["newly-failing"]) == ("1", "0")
    assert git(step.workspace, "status", "--porcelain") == "?? turngate-results/"
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))


@pytest.mark.slow
def test_a_pr_that_turns_trust_on_makes_the_suite_check_less(runner):
    trusting, wary = suite(), suite({"trust": False})
    runner.given_baseline({**FILES, **wary})
    step = runner.run(runner.pull_request(trusting), env=DRIFT, fail_on="weakened")
    assert (step.code, step.diff["weakened"]) == (1, ["The suite loosens `control.trust`."])
    assert step.results["run"]["control"]["trusted"]

    runner.store(trusting)
    for files in ({"notes.txt": ""}, wary):
        assert runner.run(runner.pull_request(files, 8, "later")).diff["weakened"] == []


@slow
@pytest.mark.parametrize(("luck", "kind"), [(4, "fails_on_base"), (99, "newly_failing")])
def test_amid_drift_a_lucky_streak_of_the_base_blames_nobody(runner, luck, kind):
    def brain(passes):
        return f"""\
import itertools, os
calls = itertools.count()
def answer(asked):
    fails = asked == "sum" or (asked == "a" and next(calls) >= {passes})
    return "wrong" if fails and os.environ.get("DRIFT") else asked
"""

    runner.given_baseline({**FILES, "brain.py": brain(luck)})
    step = runner.run(runner.pull_request({"brain.py": brain(0)}), env=DRIFT)
    assert step.kinds == {"sum": "fails_on_base", "a": kind}, step.log


@slow
def test_a_green_pr_pays_nothing_and_off_makes_no_control(runner, github):
    base = runner.given_baseline(FILES)
    runner.origin = runner.http_origin
    step = runner.run(runner.pull_request({"notes.txt": ""}))
    assert (step.result, step.results["run"]["control"]) == ((0, "pass"), None)
    fetches = [call.body for call in github.git_calls if base.encode() in call.body]
    assert all(b"filter " in body for body in fetches)

    step = runner.run(runner.pull_request({}), env=DRIFT, control="off")
    assert (step.result, step.results["controls"]) == ((1, "regressed"), [])


@slow
def test_a_break_that_main_has_not_stored_is_not_blamed_on_a_pr(runner, repository):
    runner.given_baseline(FILES)
    repository.commit({"brain.py": BROKEN})
    assert_excused(runner.run(runner.pull_request({"other.py": ""})))


@slow
def test_a_queue_entry_that_breaks_what_the_one_ahead_fixed_is_rejected(runner, github):
    runner.given_baseline({**FILES, "brain.py": BROKEN})
    runner.pull_request({"brain.py": BRAIN}, number=1, branch="fix")
    undo = AGENT.replace("return ", "return 'no' if messages[-1]['content'] == 'sum' else ")
    runner.pull_request({"agent.py": undo}, number=2, branch="undo")
    ahead = runner.queued(1)
    assert runner.run(ahead).result == (0, "pass")
    assert_blocked(runner.run(runner.queued(2, behind=ahead)))
    assert [comment.number for comment in github.comments] == [2]


@slow
def test_drift_is_told_once_by_the_first_run_of_main_that_meets_it(runner, github, repository):
    runner.given_baseline(FILES)
    before = repository.saved()
    runner.pull_request({"notes.txt": ""})
    step = runner.run(runner.merge(), env=DRIFT)
    assert step.result == (1, "regressed")
    assert "look to the model or a service" in step.summary
    assert runner.run(runner.dispatch("main", "schedule"), env=DRIFT).result == (0, "pass")

    repository.restore(before)
    step = runner.run(runner.dispatch("main", "schedule"), env=DRIFT)
    assert step.result == (1, "regressed")
    assert "No commit was added" in step.summary
    assert github.comments == []


@slow
def test_with_no_baseline_the_base_commit_still_tells_old_failures_from_new(runner, repository):
    repository.commit(FILES)
    assert runner.run(runner.pull_request({}), env=DRIFT).kinds == {"sum": "fails_on_base"}
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))


@slow
def test_a_laptop_runs_the_base_beside_its_uncommitted_work(runner, repository, turngate):
    runner.given_baseline(FILES)
    clone = repository.clone()

    def run(*flags, **env):
        done = turngate("run", "--base", "main", "--diff-output=d.json", *flags, cwd=clone, env=env)
        (change,) = json.loads((clone / "d.json").read_text())["changes"]
        return done.returncode, change["kind"]

    assert run(**DRIFT) == (0, "fails_on_base")
    (clone / "other.py").write_text(BROKEN + AGENT.partition("\n")[2])
    assert run("--agent", "other:reply") == (1, "newly_failing")
    (clone / "brain.py").write_text(BROKEN)
    assert run() == (1, "newly_failing")
    assert git(clone, "status", "--porcelain", "-uno") == "M brain.py"


@slow
def test_the_base_runs_its_own_hooks_and_simulator_on_this_runs_attachment(runner):
    fields = json.loads(FILES["turngate.yaml"])
    fields |= {
        "hooks": {"setup": "cast:setup"},
        "simulator": {"type": "python", "callable": "cast:user"},
    }
    turn = {"input": "sum", "ground_truth": "sum", "goal": {"user": "Ask."}, "files": ["order.txt"]}
    fields["test_cases"][0] = {"name": "sum", "turns": [turn]}
    cast = "import os\ndef user(messages, conversation): pass\ndef setup(conversation): "
    agent = AGENT.replace("['content']", "['content'].split()[0]")
    files = {"turngate.yaml": json.dumps(fields), "agent.py": agent, "order.txt": "1042"}
    runner.store({**FILES, **files, "cast.py": f"{cast}pass"})
    assert_excused(runner.run(runner.pull_request({}), env=DRIFT))
    assert_blocked(runner.run(runner.pull_request({"cast.py": f"{cast}os.environ['DRIFT'] = '1'"})))
