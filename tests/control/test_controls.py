"""Control trials: the base commit's agent excuses a failure only when it surely is the base's."""

import io
import json
import shutil
import socket
import subprocess
import sys
import venv
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.action.runner import IN_WORKFLOW, WORKFLOW
from tests.fakes.repository import git

slow = pytest.mark.slow
needs_node = pytest.mark.skipif(shutil.which("node") is None, reason="needs Node.js")

# The provider has changed, for every commit alike.
DRIFT = {"DRIFT": "1"}
BRAIN = """\
import os
def answer(asked):
    return "wrong" if asked == "sum" and os.environ.get("DRIFT") else asked
"""
BROKEN = BRAIN.replace(' and os.environ.get("DRIFT")', "")
AGENT = "from brain import answer\ndef reply(messages): return answer(messages[-1]['content'])\n"
PROGRAM = """\
import json, sys
from brain import answer
for line in sys.stdin:
    print(json.dumps({"text": answer(json.loads(line)["messages"][-1]["content"])}), flush=True)
"""
SERVER = """\
import http.server, json, sys
from brain import answer
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": answer(sent["messages"][-1]["content"])}).encode())
server = http.server.HTTPServer(("127.0.0.1", PORT), Handler)
print("listening", flush=True)
server.serve_forever()
"""
CLIENT = """\
import json, os, urllib.request
def reply(messages):
    body = json.dumps({"messages": messages}).encode()
    return json.load(urllib.request.urlopen(os.environ["SERVICE"], body))["text"]
"""
NODE_BRAIN = (
    """exports.answer = (asked) => (asked === "sum" && process.env.DRIFT ? "no" : asked);"""
)
NODE_BROKEN = NODE_BRAIN.replace(" && process.env.DRIFT", "")
NODE_PROGRAM = """\
const { answer } = require("brain");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify({ text: answer(JSON.parse(line).messages.at(-1).content) }));
});
"""


def suite(**agent):
    cases = [{"name": word, "input": word, "ground_truth": word} for word in ("sum", "a", "b")]
    agent = agent or {"type": "python", "callable": "agent:reply"}
    fields = {"name": "shop", "agent": agent, "execution": {"concurrency": 1}}
    fields["control"] = {"trust": True}
    return {"turngate.yaml": json.dumps({**fields, "test_cases": cases})}


FILES = {**suite(), "agent.py": AGENT, "brain.py": BRAIN}
IN_LIB = {**suite(), "agent.py": AGENT, "lib/brain.py": BRAIN}


@pytest.fixture(autouse=True)
def _default_inputs(runner):
    runner.inputs.clear()


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def given(runner, repository):
    """Commits files to main, and stores a baseline in which every case passes."""

    def given(files):
        plain = runner.given_baseline(FILES)
        commit = repository.commit({"brain.py": None, **files})
        (entry,) = repository.stored()
        index = {"format": 1, "baselines": [{**entry, "carried_to": [commit]}]}
        assert entry["commit"] == plain
        repository.commit({"turngate-index.json": json.dumps(index)}, "turngate-baselines")

    return given


def assert_excused(step):
    assert (step.result, step.kinds) == ((0, "pass"), {"sum": "fails_on_base"}), step.log


def assert_blocked(step, refusal=None):
    """By a control that passed, or else from history, saying why there was none."""
    assert (step.result, step.kinds) == ((1, "regressed"), {"sum": "newly_failing"}), step.log
    problem = step.results["run"]["control"]["problem"]
    if refusal is None:
        rate = step.diff["changes"][0]["control_rate"]
        assert problem is None
        assert rate["passes"] == rate["trials"] > 0
    else:
        assert refusal in (problem or "")
        assert "turngate-" not in problem, "it names our own output, or a temporary folder"
        assert refusal in step.summary.replace("\\", "")


def test_drift_is_not_blamed_on_a_pr_and_a_break_is(runner):
    runner.given_baseline(FILES)
    step = runner.run(runner.pull_request({"agent.py": f"{AGENT}# Tidied."}), env=DRIFT)
    assert_excused(step)
    assert (step.outputs["fails-on-base"], step.outputs["newly-failing"]) == ("1", "0")
    assert git(step.workspace, "status", "--porcelain") == "?? turngate-results/"
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))


def test_a_pr_that_turns_trust_on_makes_the_suite_check_less(runner):
    trusting = suite()
    plain = {"turngate.yaml": trusting["turngate.yaml"].replace('"trust": true', '"trust": false')}
    runner.given_baseline({**FILES, **plain})
    step = runner.run(runner.pull_request(trusting), env=DRIFT, fail_on="weakened")
    assert (step.code, step.diff["weakened"]) == (1, ["The suite loosens `control.trust`."])
    assert step.results["run"]["control"]["trusted"]

    runner.store(trusting)
    for files in ({"notes.txt": ""}, plain):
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


def pip_installed(folder):
    source = json.dumps({"dir_info": {}, "url": f"file://WORKSPACE{folder}"})
    about = {"direct_url.json": source, "RECORD": "brain.py,,\n"}
    return {"brain.py": BROKEN, **{f"brain-1.dist-info/{k}": v for k, v in about.items()}}


@slow
@pytest.mark.parametrize(
    ("installed", "refusal"),
    [
        ({"brain.pth": "WORKSPACE/lib"}, None),
        ({"finder.py": EDITABLE_FINDER, "editable.pth": "import finder"}, None),
        (pip_installed("/lib"), None),
        (pip_installed(""), "`brain`, which was installed from this change"),
        ({"brain.py": BROKEN}, "a copy of this change's `lib/brain.py`"),
    ],
    ids=["pth", "editable", "pip install", "built elsewhere", "copied"],
)
def test_an_installed_pr_does_not_answer_for_the_base(runner, given, installed, refusal):
    given(IN_LIB)
    step = runner.prepare(runner.pull_request({"lib/brain.py": BROKEN}))
    environment(step.workspace, installed)
    assert_blocked(step.in_process(), refusal)


RUN_BY_PATH = "import runpy\nanswer = runpy.run_path('WORKSPACE/lib/brain.py')['answer']\n"
BY_PATH = AGENT.replace("from brain import answer\n", RUN_BY_PATH)
BY_SYS_PATH = f"import sys; sys.path.insert(0, 'WORKSPACE/lib')\n{AGENT}"
WITH_ENV = {"type": "python", "callable": "agent:reply", "env": {"PYTHONPATH": "WORKSPACE/lib"}}
ISOLATED = [sys.executable, "-I", "WORKSPACE/../start.py"]


@slow
@pytest.mark.parametrize(
    ("files", "env", "refusal"),
    [
        ({}, {"PYTHONPATH": "WORKSPACE/lib"}, None),
        (suite(**WITH_ENV), {}, None),
        ({"brain.py": Path("WORKSPACE/lib/brain.py")}, {}, None),
        ({"agent.py": BY_SYS_PATH}, {}, None),
        ({"agent.py": BY_PATH}, {}, "used `lib/brain.py` from this change's checkout"),
        (suite(type="command", command=ISOLATED), {}, "used this change's `lib/brain.py`"),
        (suite(type="command", command="shop"), {}, "through `shop`"),
    ],
    ids=["PYTHONPATH", "its own env", "link", "sys.path", "run by path", "isolated", "on PATH"],
)
def test_a_path_into_the_workspace_does_not_either(runner, given, tmp_path, files, env, refusal):
    workspace = tmp_path / "workspace"

    def placed(value):
        return type(value)(str(value).replace("WORKSPACE", str(workspace)))

    (tmp_path / "start.py").write_text(placed(BY_SYS_PATH.replace(AGENT, PROGRAM)))
    (tmp_path / "shop").write_text(f"#!/bin/sh\nenv -i {placed(' '.join(ISOLATED))}\n")
    (tmp_path / "shop").chmod(0o755)
    given({name: placed(content) for name, content in {**IN_LIB, **files}.items()})
    event = runner.pull_request({"lib/brain.py": BROKEN})
    runner.checkout(event.sha).rename(workspace)
    step = runner.prepare(event, workspace=workspace, env={k: placed(v) for k, v in env.items()})
    step.env["PATH"] += f":{tmp_path}"
    assert_blocked(step.in_process(), refusal)


@slow
@needs_node
@pytest.mark.parametrize("way", ["NODE_PATH", "workspace package", "copied", "lock file"])
def test_nor_does_what_node_resolves(runner, given, way):
    program = {**suite(type="command", command="node main.js"), "main.js": NODE_PROGRAM}
    given({**program, "lib/brain/index.js": NODE_BRAIN, "package-lock.json": "{}"})
    changed = "package-lock.json" if way == "lock file" else "lib/brain/index.js"
    step = runner.prepare(runner.pull_request({changed: NODE_BROKEN + "\n" * (way == "lock file")}))
    installed = step.workspace / "node_modules/brain"
    installed.parent.mkdir()
    if way == "NODE_PATH":
        step.env["NODE_PATH"] = str(step.workspace / "lib")
    elif way == "workspace package":
        installed.symlink_to("../lib/brain")
    else:
        installed.mkdir()
        (installed / "index.js").write_text(NODE_BROKEN)
    refusals = {"copied": "a copy of this change's", "lock file": "`package-lock.json` installed"}
    assert_blocked(step.in_process(), refusals.get(way))


@slow
@pytest.mark.parametrize(
    ("changed", "refusal"),
    [
        ("requirements.txt", "what this change's `requirements.txt` installed"),
        ("uv.lock", "what this change's `uv.lock` installed"),
        (WORKFLOW, f"as this change's `{WORKFLOW}` sets it up"),
        ("model.cfg", "sets up both sides from this change's `model.cfg`"),
    ],
)
def test_what_the_job_set_up_for_both_sides_excuses_nothing(runner, given, changed, refusal):
    given({**FILES, WORKFLOW: 'run: cat model.cfg >>"$GITHUB_ENV"'})
    step = runner.run(runner.pull_request({changed: "# new"}), env=DRIFT | IN_WORKFLOW)
    assert_blocked(step, refusal)


@slow
@pytest.mark.parametrize(
    ("has_it", "untracked"),
    [
        ("os.path.exists('prices' + '.db')", "prices.db"),
        ("glob.glob('*.csv')", "prices.csv"),
        ("os.system('test -e index/prices') == 0", "index"),
        ("importlib.util.find_spec('generated')", "generated.py"),
        ("open('settings.txt').read()", "settings.txt"),
    ],
    ids=["looked for", "listed", "named", "imported", "edited by a step"],
)
def test_a_base_that_lacks_what_git_does_not_hold_excuses_nothing(runner, given, has_it, untracked):
    needs = BRAIN.replace('os.environ.get("DRIFT")', f"not ({has_it})")
    given({**FILES, "brain.py": f"import glob, importlib.util\n{needs}", "settings.txt": ""})
    made = {"index/prices" if untracked == "index" else untracked: "1"}
    step = runner.run(runner.pull_request({"brain.py": BROKEN}), files=made)
    assert_blocked(step, f"may need `{untracked}`")


@slow
def test_files_that_the_agent_writes_for_itself_are_no_lack(runner, given):
    writes = "import os\nos.makedirs('logs', exist_ok=True)\nopen('logs/calls.log', 'a').close()\n"
    given({**FILES, "agent.py": writes + AGENT, "sitecustomize.py": "import os"})
    assert_excused(runner.run(runner.pull_request({}), env=DRIFT, files={"build/x": "", "y": ""}))


@slow
@pytest.mark.parametrize("port_is", ["in the command", "in the code"])
def test_a_service_that_the_suite_starts_gets_a_port_of_its_own(runner, given, port, port_is):
    server = SERVER.replace("PORT", str(port) if port_is == "in the code" else "int(sys.argv[1])")
    command = [sys.executable, "server.py", *[str(port)] * (port_is == "in the command")]
    agent = suite(type="http", url=f"http://127.0.0.1:{port}/", start={"command": command})
    given({**FILES, **agent, "server.py": server})
    assert_excused(runner.run(runner.pull_request({"notes.txt": ""}), env=DRIFT))
    assert_blocked(runner.run(runner.pull_request({"brain.py": BROKEN})))


@contextmanager
def serving(folder, **env):
    command = [sys.executable, "server.py"]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.terminate()


@slow
@pytest.mark.parametrize(
    ("agent", "started_in", "refusal"),
    [
        ("http", "workspace", "has no `start`"),
        (CLIENT, "elsewhere", "which may run this change's `brain.py`"),
        (f"import brain\n{CLIENT}", "workspace", "which may run this change's `brain.py`"),
    ],
    ids=["http", "behind a function", "with code in common"],
)
def test_a_service_that_both_sides_call_excuses_nothing(
    runner, given, port, agent, started_in, refusal
):
    url = f"http://127.0.0.1:{port}/"
    own = suite(type="http", url=url) if agent == "http" else {"agent.py": agent}
    given({**FILES, **own, "server.py": SERVER.replace("PORT", str(port))})
    event = runner.pull_request({"brain.py": BROKEN})
    step = runner.prepare(event, env={"SERVICE": url})
    with serving(step.workspace if started_in == "workspace" else runner.checkout(event.sha)):
        assert_blocked(step.in_process(), refusal)


@slow
def test_a_model_server_that_the_pr_did_not_touch_is_no_reason_to_refuse(runner, given, port):
    given({**FILES, "agent.py": CLIENT, "server.py": SERVER.replace("PORT", str(port))})
    provider = runner.checkout(runner.repository.tip())
    event = runner.pull_request({"agent.py": f"{CLIENT}# Tidied.", "docs/notes.md": "Words."})
    with serving(provider, **DRIFT):
        assert_excused(runner.run(event, env={"SERVICE": f"http://127.0.0.1:{port}/"}))


@slow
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
