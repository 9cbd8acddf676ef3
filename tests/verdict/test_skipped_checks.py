"""`require_context: false` spares a turn that never retrieves, but not one that has stopped."""

import pytest

from tests.judge import Judge
from tests.project import Project

pytestmark = pytest.mark.slow

AGENT = """
def reply(messages, conversation):
    with open("calls.log", "a") as log:
        print(conversation["case"], file=log)
    asks = messages[-1]["content"].endswith("?")
    passages = ["We open at nine."] if asks and (RETRIEVES) else []
    return {"text": "At nine.", "retrieval_context": passages}
"""
GROUNDED = {"metrics": [{"metric": "groundedness", "require_context": False}]}
TURNS = [{"input": "Hello."}, {"input": "When do you open?"}]


@pytest.fixture
def change(tmp_path, turngate):
    def change(retrieves, turns=TURNS, score=1, before="True"):
        def run(retrieves, turns, *args):
            project.agent(AGENT.replace("RETRIEVES", retrieves))
            project.suite(*({"name": name, "turns": turns} for name in ("a", "b", "c")))
            project.write("calls.log", "")
            return turngate("run", *args, cwd=tmp_path)

        with Judge(lambda _: score) as judge:
            project = Project(tmp_path, evaluations=GROUNDED, **judge.suite_keys())
            run(before, TURNS, "-o", "base.json")
            done = run(retrieves, turns, "--baseline", "base.json")
        for form in ("markdown", "html", "junit"):
            saved = turngate("diff", "base.json", "results.json", "--format", form, cwd=tmp_path)
            assert saved.returncode == done.returncode, saved.stderr
            assert ("no longer retrieves" in saved.stdout) == (done.returncode == 3), saved.stdout
        return done, len(project.calls()) // len(turns)

    return change


@pytest.mark.parametrize("score", [1, 0], ids=["it passed", "it failed"])
def test_an_agent_that_stops_retrieving_does_not_pass(change, score):
    done, trials = change("False", score=score)

    assert done.returncode == 3, done.stdout
    assert "no longer retrieves anything in this turn" in " ".join(done.stdout.split())
    assert "3 turns could not be graded" in done.stdout
    # One case that never retrieves settles the verdict, so the others are not rerun.
    assert trials == 8 + 2


def test_an_agent_that_retrieves_as_before_is_not_rerun(change):
    done, trials = change("True")

    assert (done.returncode, trials) == (0, 3), done.stdout


def test_an_agent_that_retrieves_in_a_rerun_passes(change):
    done, trials = change('conversation["trial"] == 2')

    assert (done.returncode, trials) == (0, 5), done.stdout


def test_an_agent_that_retrieves_in_other_cases_than_before_is_unsteady(change):
    done, trials = change('conversation["case"] != "a"', before='conversation["case"] != "b"')

    assert (done.returncode, trials) == (0, 3), done.stdout


def test_a_turn_that_is_no_longer_checked_for_passages_passes(change):
    own = {"evaluations": [{"metric": "contains", "value": "nine"}]}

    done, trials = change("False", [TURNS[0], TURNS[1] | own])

    assert (done.returncode, trials) == (0, 3), done.stdout
