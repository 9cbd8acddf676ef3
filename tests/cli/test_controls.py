"""`run --base` runs the base commit's own agent before it blames the checkout."""

import pytest

from tests.fakes.repository import git
from tests.project import saying

# WRONG is what the code gets wrong, and the variable DRIFT what the model behind it does.
AGENT = """
import os

WRONG = {wrong!r}

def reply(messages, conversation):
    if conversation["case"] in (WRONG, os.environ.get("DRIFT")) or {lacking}:
        return "no idea"
    return messages[-1]["content"].removeprefix("say ")
"""


@pytest.fixture
def run_after(project, turngate):
    """Commits the agent to main, edits it, and runs with no stored baseline."""

    def run(before, after, *flags, lacking="False", trust=False, **env):
        project.suite(
            *(saying(name, ("4", "4")) for name in ("refund", "greet", "track")),
            control={"trust": trust},
        )
        project.agent(AGENT.format(wrong=before, lacking=lacking))
        project.write(".gitignore", "*.json\n__pycache__\n")
        git(project.folder, "init", "--initial-branch", "main")
        git(project.folder, "add", ".")
        git(project.folder, "commit", "--message", "Base")
        git(project.folder, "remote", "add", "origin", project.folder)
        git(project.folder, "fetch", "origin")
        project.agent(AGENT.format(wrong=after, lacking="False"))
        done = turngate("run", "--base", "main", "--diff-output", "diff.json", *flags, env=env)
        comparison = project.json("diff.json")
        return done.returncode, [(c["case"], c["kind"]) for c in comparison["changes"]]

    return run


@pytest.mark.slow
def test_what_the_base_passes_is_newly_failing(run_after):
    assert run_after("", "refund") == (1, [("refund", "newly_failing")])


@pytest.mark.slow
@pytest.mark.parametrize(("wrong", "env"), [("refund", {}), ("", {"DRIFT": "refund"})])
def test_what_a_trusted_base_fails_too_does_not_block(run_after, wrong, env):
    assert run_after(wrong, wrong, trust=True, **env) == (0, [("refund", "fails_on_base")])


@pytest.mark.slow
def test_a_base_that_nothing_proves_excuses_nothing(run_after, project):
    assert run_after("", "refund", lacking="True") == (3, [("refund", "suspect")])
    comparison = project.json("diff.json")
    assert "no baseline is stored" in comparison["changes"][0]["note"]
    assert "control.trust" in comparison["notes"][0]


@pytest.mark.parametrize(("wrong", "flags", "code"), [("", [], 0), ("refund", ["--no-control"], 1)])
def test_a_green_run_and_no_control_never_run_the_base(run_after, project, wrong, flags, code):
    assert run_after(wrong, wrong, *flags) == (code, [])
    assert (project.json()["controls"], project.json()["run"]["control"]) == ([], None)
