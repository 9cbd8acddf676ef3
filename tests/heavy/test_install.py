"""Turngate as a new user gets it, in an empty folder outside the checkout."""

import subprocess
import sys
import zipfile

import pytest

from tests.places import ROOT

pytestmark = pytest.mark.heavy


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", requirement], check=True)

    def turngate(*arguments, cwd):
        command = [folder / "bin" / "turngate", *arguments]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)

    return turngate


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
    [wheel] = folder.glob("turngate-*.whl")
    return wheel


@pytest.fixture(scope="module")
def from_wheel(wheel):
    return install(wheel.parent / "env", wheel)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    return install(tmp_path_factory.mktemp("git"), f"git+{ROOT.as_uri()}")


def test_the_wheel_holds_the_licence_and_every_template(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        [metadata] = [archive.read(name) for name in names if name.endswith("/METADATA")]
    templates = [path for path in (ROOT / "templates").rglob("*") if path.is_file()]
    assert {f"turngate/{path.relative_to(ROOT)}" for path in templates} <= set(names)
    assert any(name.endswith("/licenses/LICENSE") for name in names)
    assert b"License-Expression: MIT" in metadata


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_the_demo_runs(source, request, tmp_path):
    done = request.getfixturevalue(source)("demo", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert "turn 3" in done.stdout
    assert "turn 3" in (tmp_path / "turngate-demo" / "comment.md").read_text()


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_init_run_break_and_compare(source, request, tmp_path):
    turngate = request.getfixturevalue(source)
    assert turngate("init", cwd=tmp_path).returncode == 0
    assert (tmp_path / ".github" / "workflows" / "turngate.yml").is_file()
    assert turngate("run", "-o", "base.json", cwd=tmp_path).returncode == 0
    agent = tmp_path / "turngate_agent.py"
    agent.write_text(agent.read_text().replace("42.50", "24.50"))

    done = turngate("run", "--baseline", "base.json", cwd=tmp_path)

    assert done.returncode == 1
    assert all(words in done.stdout for words in ("order-status", "turn 3", "24.50"))
