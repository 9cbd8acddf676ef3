"""actionlint and check-jsonschema, on both actions and on every workflow that we ship or show."""

import re
import shutil
import subprocess

import pytest

from tests.places import ROOT

pytestmark = pytest.mark.heavy

ACTIONS = ("action.yml", "host/action.yml")
EXAMPLE = (ROOT / "examples/workflows/turngate.yml").read_text()


def workflows():
    found = {}
    for folder in (".github/workflows", "examples/workflows"):
        found |= {f"{folder}/{path.name}": path.read_text() for path in (ROOT / folder).iterdir()}
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        text = page.read_text()
        for block in re.finditer(r"^```yaml\n(.*?)^```", text, re.M | re.S):
            if re.search(r"^jobs:", block[1], re.M):
                line = text.count("\n", 0, block.start()) + 1
                found[f"{page.relative_to(ROOT)}:{line}"] = block[1]
    return dict(sorted(found.items()))


WORKFLOWS = workflows()


def complaints(*argv, cwd=ROOT):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    return f"exit {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""


@pytest.fixture
def check(tmp_path):
    """In a repository that holds both actions, so that inputs and outputs are checked too."""
    (tmp_path / ".git").mkdir()
    for folder in (".github", "host"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(ROOT / name, tmp_path)

    def check(text):
        path = tmp_path / ".github/workflows/under-test.yml"
        path.write_text(re.sub(r"(?<=uses: )OWNER/turngate/?(\w*)@\w+", r"./\1", text))
        return (
            complaints("actionlint", path, cwd=tmp_path),
            complaints("check-jsonschema", "--builtin-schema", "vendor.github-workflows", path),
        )

    return check


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_workflow_is_valid(check, name):
    assert check(WORKFLOWS[name]) == ("", "")


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_is_valid(name):
    assert complaints("check-jsonschema", "--builtin-schema", "vendor.github-actions", name) == ""


def test_the_host_actions_script_passes_shellcheck():
    if shutil.which("shellcheck") is None:
        pytest.skip("shellcheck is not on PATH")
    assert complaints("shellcheck", "host/install.sh") == ""


def test_the_checks_notice_mistakes(check):
    assert any(name.startswith("README.md") for name in WORKFLOWS)
    for action in ("OWNER/turngate@main", "OWNER/turngate/host@main"):
        misspelt = EXAMPLE.replace("suite:", "suit:").replace("OWNER/turngate@main", action)
        assert 'input "suit" is not defined' in check(misspelt)[0]
    assert all(check(EXAMPLE.replace("runs-on", "run-on")))
