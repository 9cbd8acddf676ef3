"""The guides that need no framework, each followed from top to bottom."""

import shutil

import pytest
import yaml

from tests.docs.guide import Guide
from tests.docs.hosted import Hosted
from tests.docs.pages import blocks
from tests.fakes.model_server import fail
from tests.fakes.rule_model import RuleModel
from tests.places import ROOT

WORKFLOWS = ROOT / "examples" / "workflows"
MONOREPO, PLACEHOLDER = blocks("yml", [ROOT / "docs" / "guides" / "forks-and-monorepos.md"])


@pytest.fixture
def guide(tmp_path):
    (tmp_path / "project").mkdir()
    return Guide(tmp_path / "project")


def publish(guide, branch="main"):
    guide.run(f"git checkout -B {branch}")
    guide.run("git add --all")
    guide.run("git commit -m Change")
    guide.run("git push")


@pytest.mark.slow
def test_a_renamed_tool_is_accepted_and_a_known_failure_does_not_block(guide):
    guide.run("turngate init")
    guide.follow("accepting.md")

    agent = guide.folder / "turngate_agent.py"
    agent.write_text(agent.read_text().replace("It is too late", "I am going"))
    guide.run("turngate run")


@pytest.mark.slow
def test_a_flaky_turn_does_not_block_and_its_break_does(guide):
    guide.run("turngate init")
    guide.follow("flaky.md")


@pytest.mark.slow
def test_a_monorepo_runs_only_the_service_that_a_pull_request_touches(guide, tmp_path):
    guide.run("git init -b main")
    guide.follow("forks-and-monorepos.md")
    shutil.copy(WORKFLOWS / "monorepo.yml", guide.folder / ".github/workflows/turngate.yml")
    guide.write("libs/shared.py", "")
    steps = yaml.safe_load((WORKFLOWS / "monorepo.yml").read_text())["jobs"]["turngate"]["steps"]
    assert yaml.safe_load(MONOREPO.text)["with"] == steps[-1]["with"]

    with Hosted(guide, tmp_path / "github") as hosted:
        guide.run("git remote add origin")
        publish(guide)
        agent = guide.folder / "services/billing/turngate_agent.py"
        agent.write_text(agent.read_text().replace("42.50", "24.50"))
        publish(guide, "cheaper")

    assert [step.result for step in hosted.steps[-1]] == [(1, "regressed"), (0, "skipped")]
    assert len(hosted.comments[-1]) == 1


class Provider(RuleModel):
    def respond(self, received):
        if "no-openai-key" in received.headers["authorization"]:
            return fail(401, "Incorrect API key provided", "invalid_request_error")
        return super().respond(received)


@pytest.mark.slow
def test_a_fork_gets_a_verdict_with_no_key_unless_the_model_would_see_its_change(tmp_path):
    (tmp_path / "project").mkdir()
    with Provider(lambda prompt: "42") as model:
        guide = Guide(tmp_path / "project", model=model)
        guide.write(
            "turngate.yaml",
            "agent: {type: openai, model: big, instructions: Be brief.}\n"
            "test_cases: [{input: 'Six sevens?', ground_truth: 42}]\n",
        )
        guide.run("git init -b main")
        guide.run("turngate init")
        shutil.copy(WORKFLOWS / "forks.yml", guide.folder / ".github/workflows")
        file = guide.folder / ".github/workflows/turngate.yml"
        workflow = yaml.safe_load(file.read_text())
        workflow["jobs"]["turngate"]["steps"][2] |= yaml.safe_load(PLACEHOLDER.text)
        file.write_text(yaml.safe_dump(workflow))
        reworded = (guide.folder / "turngate.yaml").read_text().replace("brief", "kind")

        with Hosted(guide, tmp_path / "github") as hosted:
            guide.run("git remote add origin")
            publish(guide)
            event, unchanged = hosted.from_a_fork({"notes.txt": "Typo."})
            assert (unchanged.result, hosted.github.comments) == ((0, "pass"), [])

            [settings] = hosted.settings("forks.yml")
            assert settings.pop("results") == "artifact"
            runner = hosted.runner
            runner.with_artifact(runner.after(event), unchanged, **settings).as_process()
            assert "no regressions" in runner.comment

            _, changed = hosted.from_a_fork({"turngate.yaml": reworded})
            assert changed.result == (3, "inconclusive")
