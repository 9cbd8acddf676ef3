"""The base runs its own code, has what the workspace has, and writes nothing into it."""

import io
import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.control.project import (
    AGENT,
    BRAIN,
    BROKEN,
    DRIFT,
    FILES,
    IN_LIB,
    SERVER,
    assert_blocked,
    assert_excused,
    suite,
)
from tests.fakes.http_server import unused_port
from tests.fakes.repository import git
from turngate.control import copying

pytestmark = pytest.mark.slow


def environment(workspace, files):
    """A virtual environment in the workspace, with these files installed."""
    venv.create(workspace / ".venv", symlinks=True)
    (site,) = (workspace / ".venv").glob("lib/*/site-packages")
    for name, text in files.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text.replace("WORKSPACE", str(workspace)))


EDITABLE_FINDER = """\
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "brain":
            return importlib.util.spec_from_file_location(name, "WORKSPACE/lib/brain.py")
sys.meta_path.append(Finder)
"""


def pip_installed(folder, files):
    """The files as pip leaves them, when it has installed them from a folder of the workspace."""
    source = json.dumps({"dir_info": {}, "url": f"file://WORKSPACE{folder}"})
    about = {"direct_url.json": source, "RECORD": "".join(f"{name},,\n" for name in files)}
    return {**files, **{f"brain-1.dist-info/{name}": text for name, text in about.items()}}


@pytest.mark.parametrize(
    "installed",
    [
        {"brain.pth": "WORKSPACE/lib"},
        {"finder.py": EDITABLE_FINDER, "editable.pth": "import finder"},
        pip_installed("/lib", {"brain.py": BROKEN}),
        pip_installed("", {"brain.py": BROKEN}),
    ],
    ids=["pth", "editable", "pip install", "pip install from another layout"],
)
def test_an_installed_pr_does_not_answer_for_the_base(runner, given, installed):
    given(IN_LIB)
    step = runner.prepare(runner.pull_request({"lib/brain.py": BROKEN}))
    environment(step.workspace, installed)
    assert_blocked(step.in_process())


BY_SYS_PATH = f"import sys; sys.path.insert(0, 'WORKSPACE/lib')\n{AGENT}"
WITH_ENV = {"type": "python", "callable": "agent:reply", "env": {"PYTHONPATH": "WORKSPACE/lib"}}


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({}, {"PYTHONPATH": "WORKSPACE/lib"}),
        (suite(**WITH_ENV), {}),
        ({"brain.py": Path("WORKSPACE/lib/brain.py")}, {}),
        ({"agent.py": BY_SYS_PATH}, {}),
    ],
    ids=["PYTHONPATH", "its own env", "link", "sys.path"],
)
def test_a_path_into_the_workspace_does_not_either(runner, given, tmp_path, files, env):
    workspace = tmp_path / "workspace"

    def placed(value):
        return type(value)(str(value).replace("WORKSPACE", str(workspace)))

    given({name: placed(content) for name, content in {**IN_LIB, **files}.items()})
    event = runner.pull_request({"lib/brain.py": BROKEN})
    runner.checkout(event.sha).rename(workspace)
    step = runner.prepare(event, workspace=workspace, env={k: placed(v) for k, v in env.items()})
    assert_blocked(step.in_process())


@pytest.mark.parametrize("port_is", ["in the command", "in the code"])
def test_a_service_that_the_suite_starts_gets_a_port_of_its_own(runner, given, port_is):
    port = unused_port()
    server = SERVER.replace("PORT", str(port) if port_is == "in the code" else "int(sys.argv[1])")
    command = [sys.executable, "server.py", *[str(port)] * (port_is == "in the command")]
    agent = suite(type="http", url=f"http://127.0.0.1:{port}/", start={"command": command})
    given({**FILES, **agent, "server.py": server})
    assert_excused(runner.run(runner.pull_request({"notes.txt": ""}), env=DRIFT))
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))


def test_the_base_gets_its_own_requirements(runner, given):
    def wheel(version, brain):
        about, data = f"brain-{version}.dist-info", io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            metadata = f"Metadata-Version: 2.1\nName: brain\nVersion: {version}\n"
            archive.writestr("brain.py", brain)
            archive.writestr(f"{about}/METADATA", metadata)
            archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{about}/RECORD", "")
        return {f"wheels/brain-{version}-py3-none-any.whl": data.getvalue()}

    def needing(version):
        return {"requirements.txt": f"./wheels/brain-{version}-py3-none-any.whl"}

    given({**wheel(1, BRAIN), **wheel(2, BROKEN), **needing(1)})
    env = {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    step = runner.run(runner.pull_request(needing(2)), requirements="requirements.txt", env=env)
    assert_blocked(step)
    assert "Installing the base commit's requirements.txt" in step.log


def right_if(condition):
    """An agent that is right only where the condition holds."""
    brain = BRAIN.replace('os.environ.get("DRIFT")', f"not ({condition})")
    return {**FILES, "brain.py": f"import glob, importlib.util, subprocess\n{brain}"}


@pytest.mark.parametrize(
    ("condition", "made"),
    [
        ("os.path.exists('prices.db')", "prices.db"),
        ("glob.glob('index/*/*.csv')", "index/2026/prices.csv"),
        ("importlib.util.find_spec('generated')", "generated.py"),
        ("open('settings.txt').read()", "settings.txt"),
    ],
    ids=["untracked", "a folder", "a generated module", "edited by a step"],
)
def test_the_base_has_what_an_earlier_step_made(runner, given, condition, made):
    given({**right_if(condition), "settings.txt": "", ".gitignore": "*.db"})
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN}), files={made: "1"}))


def test_the_base_has_a_file_as_its_filter_gave_it(runner, given):
    stored = {"prices.bin": "POINTER", ".gitattributes": "*.bin filter=large"}
    given({**right_if("open('prices.bin').read() == 'pointer'"), **stored})
    step = runner.prepare(runner.pull_request({"brain.py": BROKEN}))
    git(step.workspace, "config", "filter.large.clean", "tr a-z A-Z")
    (step.workspace / "prices.bin").write_text("pointer")
    git(step.workspace, "add", "prices.bin")
    assert git(step.workspace, "status", "--porcelain") == ""
    assert_blocked(step.in_process())


def test_the_base_has_a_second_checkout_of_the_job(runner, given, tmp_path):
    given(right_if("os.path.exists('../data/prices.csv')"))
    event, job = runner.pull_request({"brain.py": BROKEN}), tmp_path / "job"
    (job / "data").mkdir(parents=True)
    (job / "data/prices.csv").touch()
    runner.checkout(event.sha).rename(job / "app")
    assert_blocked(runner.run(event, workspace=job, working_directory="app"))


def test_a_copy_that_a_step_made_of_a_changed_file_is_the_bases_own(runner, given):
    given({**right_if("'big' in open('.env').read()"), "ci.env": "MODEL=big"})
    event = runner.pull_request({"ci.env": "MODEL=small"})
    assert_blocked(runner.run(event, files={".env": "MODEL=small"}))


def test_a_path_in_a_file_that_a_step_wrote_leads_to_the_base(runner, given):
    given({**right_if("open(open('.env').read()).read() == 'good'"), "prompt.txt": "good"})
    step = runner.prepare(runner.pull_request({"prompt.txt": "bad"}))
    (step.workspace / ".env").write_text(str(step.workspace / "prompt.txt"))
    assert_blocked(step.in_process())


def test_what_the_prs_agent_built_for_itself_is_not_given_to_the_base(runner, given):
    builds = "import os\nos.path.exists('index') or os.system('cat kb kb >index')\n"
    files = right_if("open('index').read() == 'goodgood'")
    given({**files, "agent.py": builds + AGENT, "kb": "good"})
    assert_blocked(runner.run(runner.pull_request({"kb": "bad"})))


def test_the_base_writes_nothing_into_the_workspace(runner, given):
    writes = """\
import os
for name in ("calls.log", "logs/calls.log", "link/more.log", os.environ["STATE"]):
    with open(name, "a") as log:
        log.write("base\\n")
"""
    given({**FILES, "agent.py": writes + AGENT})
    step = runner.prepare(
        runner.pull_request({"agent.py": AGENT, "brain.py": BROKEN}), files={"calls.log": ""}
    )
    (step.workspace / "logs").mkdir()
    (step.workspace / "link").symlink_to(step.workspace / "logs")
    step.env["STATE"] = str(step.workspace / "state.db")
    environment(step.workspace, {})

    def contents():
        paths = (path for path in step.workspace.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if "turngate-results" not in path.parts}

    before = contents()
    assert_blocked(step.in_process())
    assert contents() == before


def test_what_is_too_large_to_copy_is_left_out_and_named(runner, given, monkeypatch):
    monkeypatch.setattr(copying, "MOST_BYTES", 1_000_000)
    given({**FILES, "agent.py": f"open('.env'), open('data/dump')\n{AGENT}"})
    made = {".env": "", "data/dump": "x" * 1_000_000}
    step = runner.run(runner.pull_request({"brain.py": BROKEN}), files=made)
    assert_blocked(step, "data/dump")
    assert "too large to copy: `data`" in step.results["run"]["control"]["problem"]


def test_the_base_has_its_commit_and_the_workspaces_tags(runner, given, repository):
    describe = "subprocess.getoutput('git describe --tags --dirty') == 'v1.2'"
    given(right_if(describe))
    git(repository.bare, "tag", "v1.2", "main")
    event = runner.pull_request({"notes.txt": ""})
    clone = repository.clone()
    git(clone, "fetch", "-q", "origin", event.ref)
    git(clone, "checkout", "-q", "--detach", event.sha)
    assert_blocked(runner.run(event, workspace=clone))


def test_only_the_files_that_differ_are_fetched(runner, given, github, repository):
    given({**FILES, "large.bin": os.urandom(1_000_000)})
    large = git(repository.bare, "rev-parse", "main:large.bin").encode()
    own = git(repository.bare, "rev-parse", "main:brain.py").encode()
    runner.origin = runner.http_origin
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))
    fetches = [call.body for call in github.git_calls if b"want " in call.body]
    assert any(own in body for body in fetches)
    assert all(b"filter " in body and large not in body for body in fetches)


def test_a_sparse_checkout_stays_sparse(runner, given):
    given({**right_if("not os.path.exists('other')"), "other/large.bin": ""})
    step = runner.prepare(runner.pull_request({"brain.py": BROKEN}))
    git(step.workspace, "sparse-checkout", "set", "evals")
    assert_blocked(step.in_process())


def test_a_laptop_gives_the_base_ignored_files_but_not_new_ones(
    runner, given, repository, turngate
):
    given({**right_if("glob.glob('*.env') and not glob.glob('*.plugin')"), ".gitignore": "*.env"})
    clone = repository.clone()
    (clone / "local.env").touch()
    (clone / "new.plugin").touch()
    done = turngate("run", "--base", "main", "--diff-output=d.json", cwd=clone)
    (change,) = json.loads((clone / "d.json").read_text())["changes"]
    assert (done.returncode, change["kind"]) == (1, "newly_failing")
    assert change["control_rate"]["passes"] == change["control_rate"]["trials"]


def test_setup_builds_the_bases_own_and_the_prs_command_counts(runner, given):
    given({**right_if("open('index').read() == 'GOOD'"), "kb": "good"})
    build = suite({"setup": 'test -z "$GITHUB_TOKEN" && tr a-z A-Z <kb >index'})
    event = runner.pull_request({**build, "kb": "bad"})
    step = runner.run(event, files={"index": "BAD"}, env={"GITHUB_TOKEN": "made-up-token"})
    assert_blocked(step)
    assert (step.workspace / "index").read_text() == "BAD"


@pytest.mark.parametrize("place", ["in the workspace", "outside it"])
def test_what_setup_installs_does_not_reach_the_prs_agent(runner, given, tmp_path, place):
    install = """\
import pathlib, shutil, sysconfig
shutil.copy("lib/brain.py", sysconfig.get_path("purelib"))
"""
    agent = f"import shared\n{AGENT}"
    given({**IN_LIB, "agent.py": agent, **suite({"setup": "installer"})})
    step = runner.prepare(runner.pull_request({"notes.txt": ""}))
    parent = step.workspace if place == "in the workspace" else tmp_path
    environment(parent, {"brain.py": BROKEN, "shared.py": ""})
    script = parent / ".venv/bin/installer"
    script.write_text(f"#!{parent}/.venv/bin/python\n{install}")
    script.chmod(0o755)
    step.env.update(VIRTUAL_ENV=str(parent / ".venv"), PATH=f"{script.parent}:{step.env['PATH']}")
    assert_blocked(step.in_process())
    assert next(parent.glob(".venv/lib/*/site-packages/brain.py")).read_text() == BROKEN


def test_a_setup_that_fails_is_quoted_without_its_secrets(runner, given):
    given({**FILES, **suite({"setup": 'echo "no access with $SHOP_API_KEY" >&2; false; true'})})
    event = runner.pull_request({"brain.py": BROKEN})
    step = runner.run(event, env={"SHOP_API_KEY": "made-up-key-1234"})
    assert_blocked(step, "`control.setup` exited with code 1: `no access with ")
    assert "made-up-key-1234" not in step.summary + step.log


def test_a_failed_install_is_quoted_down_to_its_cause(runner, given):
    given({**FILES, "requirements.txt": "./gone-1-py3-none-any.whl"})
    event = runner.pull_request({"brain.py": BROKEN, "requirements.txt": ""})
    env = {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    step = runner.run(event, requirements="requirements.txt", env=env)
    assert_blocked(step, "gone-1-py3-none-any.whl")


def test_a_service_that_the_suite_does_not_start_gives_no_control(runner, given):
    port = unused_port()
    agent = suite(type="http", url=f"http://127.0.0.1:{port}/")
    given({**FILES, **agent, "server.py": SERVER.replace("PORT", str(port))})
    step = runner.prepare(runner.pull_request({"brain.py": BROKEN}))
    command = [sys.executable, "server.py"]
    with subprocess.Popen(command, cwd=step.workspace, stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        try:
            assert_blocked(step.in_process(), "has no `start`")
        finally:
            service.terminate()


def test_the_suites_of_one_step_share_the_checkout_and_its_setup(runner, tmp_path):
    site = "$(python -c \"import sysconfig; print(sysconfig.get_path('purelib'))\")"
    setup = f'echo once >>"$SETUPS" && cp lib/brain.py "{site}"'
    fields = json.loads(suite({"setup": setup})["turngate.yaml"])
    # The search for a guilty edit would set the checkout up again.
    fields["execution"] |= {"concurrency": 2, "bisect": 0}
    fields["test_cases"].append({**fields["test_cases"][0], "name": "sum again"})
    suites = {f"{name}.yaml": json.dumps({**fields, "name": name}) for name in ("one", "two")}
    environment(tmp_path, {"brain.py": BRAIN})
    env = {"VIRTUAL_ENV": str(tmp_path / ".venv"), "SETUPS": str(tmp_path / "setups")}
    runner.inputs["suite"] = "one.yaml\ntwo.yaml"
    runner.store({**IN_LIB, **suites}, env=env)

    next(tmp_path.glob(".venv/lib/*/site-packages/brain.py")).write_text(BROKEN)
    step = runner.run(runner.pull_request({"notes.txt": ""}), env=env)
    assert (step.code, step.outputs["newly-failing"]) == (1, "4"), step.log
    assert (tmp_path / "setups").read_text() == "once\n"


def test_an_installed_copy_gives_the_base_generated_modules_but_shows_it_no_others(runner, given):
    finds_plugins = "len(list(pkgutil.iter_modules(__path__)))"
    package = BRAIN.replace('os.environ.get("DRIFT")', finds_plugins)
    package = f"import pkgutil, brain._version\n{package}"
    given({**suite(), "agent.py": AGENT, "src/brain/__init__.py": package})
    step = runner.prepare(runner.pull_request({"src/brain/plugin.py": ""}))
    copies = {"brain/__init__.py": package, "brain/_version.py": "", "brain/plugin.py": ""}
    environment(step.workspace, pip_installed("", copies))
    assert_blocked(step.in_process())


def test_a_setup_that_fails_in_the_fallback_gives_no_secret_away(runner, repository):
    repository.commit({**FILES, **suite({"setup": 'echo "refused $SHOP_API_KEY"; false'})})
    event, env = runner.pull_request({"notes.txt": ""}), {"SHOP_API_KEY": "made-up-key-1234"}
    step = runner.run(event, env=env, baseline_fallback="run")
    assert "refused" in step.summary
    assert "made-up-key-1234" not in step.summary + step.log + runner.comment
