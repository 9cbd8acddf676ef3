import json
import subprocess

import jsonschema
import pytest
import yaml


@pytest.mark.slow
def test_what_init_writes_passes_and_fits_its_linked_schema(tmp_path, turngate):
    done = turngate("init")

    assert done.stdout.endswith("Next: turngate run\n")
    assert turngate("run").returncode == 0
    suite = (tmp_path / "turngate.yaml").read_text()
    schema = json.loads((tmp_path / suite.splitlines()[0].partition("$schema=")[2]).read_text())
    jsonschema.validate(yaml.safe_load(suite), schema)
    assert schema == json.loads(turngate("schema").stdout)


def test_init_overwrites_nothing(tmp_path, turngate):
    turngate("init")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 5
    for path in files:
        path.write_text("mine")

    done = turngate("init")

    assert (done.returncode, "wrote" in done.stdout) == (0, False)
    assert {path.read_text() for path in files} == {"mine"}


@pytest.mark.slow
def test_init_says_how_to_use_an_action_that_a_kept_workflow_did_not_get(tmp_path, turngate):
    workflow = ".github/workflows/turngate.yml"
    turngate("init")

    assert f"delete {workflow}" in turngate("init", "--action", "team/turngate@v1").stdout

    (tmp_path / workflow).unlink()
    assert "delete" not in turngate("init", "--action", "team/turngate@v1").stdout
    assert "uses: team/turngate@v1" in (tmp_path / workflow).read_text()


def test_init_keeps_what_a_run_writes_out_of_git_and_adds_to_a_gitignore(tmp_path, turngate):
    mine = b"caf\xe9\r\n!turngate-demo/\r\n__pycache__\r\n.env"
    (tmp_path / ".gitignore").write_bytes(mine)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)

    assert "added .gitignore" in turngate("init").stdout

    assert (tmp_path / ".gitignore").read_bytes().startswith(mine + b"\r\n")
    ignored = [".env", "results.json", "results.json.journal", "results.json.old.journal"]
    ignored += ["results.previous-2.json", "turngate-results/a/report.html"]
    ignored += ["baseline.json", "baseline.previous.json", "results.new.json", "a/b.json.journal"]
    others = ["turngate.yaml", "data/results.json", "turngate-demo/report.html"]
    said = subprocess.check_output(["git", "check-ignore", *ignored, *others], cwd=tmp_path)
    assert said.decode().split() == ignored


def test_init_in_a_subfolder_puts_the_workflow_where_github_looks(tmp_path, turngate):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=master", tmp_path], check=True)
    (tmp_path / "evals").mkdir()

    turngate("init", "--action", "team/turngate@v1", cwd=tmp_path / "evals")

    workflow = yaml.safe_load((tmp_path / ".github/workflows/turngate.yml").read_text())
    [step] = [s for s in workflow["jobs"]["turngate"]["steps"] if s["uses"] == "team/turngate@v1"]
    assert step["with"]["suite"] == "evals/turngate.yaml"
    assert workflow[True]["push"]["branches"] == ["master"]


def test_init_has_the_workflow_install_the_requirements_beside_a_suite(project, turngate):
    subprocess.run(["git", "init", "--quiet", project.folder], check=True)
    project.write("evals/turngate.yaml", "test_cases: []")
    project.write("evals/requirements.txt", "langchain")

    done = turngate("init", "evals", "--action", "team/turngate@v1")

    workflow = yaml.safe_load((project.folder / ".github/workflows/turngate.yml").read_text())
    [step] = [s for s in workflow["jobs"]["turngate"]["steps"] if s["uses"] == "team/turngate@v1"]
    assert step["with"]["requirements"] == "evals/requirements.txt"
    assert "Next: add the agent's keys" in done.stdout


@pytest.mark.slow
def test_the_demo_finds_both_bugs_leaves_an_edited_copy_alone_and_can_be_run_again(
    project, turngate
):
    mine = project.write("turngate-demo/finance_agent.py", "mine")
    for _ in range(2):
        done = turngate("demo")

        assert done.returncode == 0
        assert "5 of 5 conversations pass" in done.stdout
        assert "turngate-demo-2/comment.md" in done.stdout
        comment = (project.folder / "turngate-demo-2/comment.md").read_text()
        for words in ("turn 3", "387,589", "subtract", "draft_document", "without asking"):
            assert words in comment
    assert mine.read_text() == "mine"
