"""Finding the user's function, under the user's interpreter."""

import ast
import json
import os
import subprocess
import sys

import pytest

from tests.agents.running import responses
from tests.places import ROOT
from tests.processes.harness import AGENT, PYTHON, converse, talk, write
from turngate.api import UsageError

WORKER = ROOT / "src" / "turngate" / "processes" / "worker"


def named(reference):
    return {**AGENT, "callable": reference}


def saying(text):
    return f"def reply(messages): return {text!r}\n"


def test_the_suites_folder_comes_before_the_working_directory(tmp_path):
    write(tmp_path, "agent.py", saying("working directory"))
    write(tmp_path, "other.py", saying("working directory"))
    suite = write(tmp_path, "evals/agent.py", saying("suite")).parent

    assert responses(converse(suite, ["a"], cwd=tmp_path)[0]) == ["suite"]
    (found,) = converse(suite, ["a"], cwd=tmp_path, agent=named("other:reply"))
    assert responses(found) == ["working directory"]


@pytest.mark.parametrize("reference", ["app.bot:Bot.reply", "app/bot.py:Bot.reply"])
def test_a_module_in_a_package_is_found_by_name_or_by_path(tmp_path, reference):
    write(tmp_path, "app/__init__.py", "")
    write(tmp_path, "app/words.py", "WORD = 'relative'")
    write(
        tmp_path,
        "app/bot.py",
        "from .words import WORD\nclass Bot:\n    reply = staticmethod(lambda messages: WORD)",
    )
    assert responses(converse(tmp_path, ["a"], agent=named(reference))[0]) == ["relative"]


def test_a_file_can_import_the_files_beside_it(tmp_path):
    write(tmp_path, "my-bots/words.py", "WORD = 'beside'")
    write(tmp_path, "my-bots/bot.v2.py", "import words\ndef reply(messages): return words.WORD")
    (transcript,) = converse(tmp_path, ["a"], agent=named("my-bots/bot.v2.py:reply"))
    assert responses(transcript) == ["beside"]


@pytest.mark.parametrize(
    ("source", "reference", "cause"),
    [
        (saying("a"), "agnet:reply", 'no module "agnet" in '),
        (saying("a"), "bots/a.py:reply", 'no file "bots/a.py" in '),
        (saying("a"), "agent:replu", 'has no "replu"; did you mean "reply"?'),
        (saying("a"), "agent:main", 'has no "main"; its functions are reply'),
        ("reply = 3", "agent:reply", '"reply" is not a function, but of type int'),
        ("def reply(): pass", "agent:reply", "(messages, conversation), but takes ()"),
        ("def reply(a, b, c): pass", "agent:reply", "but takes (a, b, c)"),
        ("import absent_package", "agent:reply", "No module named 'absent_package'\nInstall it"),
        ("def reply(:", "agent:reply", 'agent.py", line 1'),
        ("\n\nx = 1\nx.y", "agent:reply", 'agent.py", line 2, in <module>'),
        ("import sys; sys.exit(4)", "agent:reply", "called sys.exit(4)"),
        ("import os; print('bye'); os._exit(5)", "agent:reply", "code 5\nLast output:\nbye"),
    ],
)
def test_code_that_cannot_be_loaded_is_a_usage_error(tmp_path, source, reference, cause):
    with pytest.raises(UsageError) as refusal:
        talk(tmp_path, source, agent=named(reference))

    message = str(refusal.value)
    assert message.startswith(f'cannot load the agent "{reference}" with {PYTHON}: ')
    assert cause in message
    assert "importlib" not in message and str(WORKER) not in message


def test_a_program_that_is_no_interpreter_is_a_usage_error(tmp_path):
    other = write(tmp_path, "other", "#!/bin/sh\necho unknown option >&2; exit 2")
    other.chmod(0o755)
    with pytest.raises(UsageError, match="exited with code 2\nLast output:\nunknown option"):
        talk(tmp_path, saying("a"), python=str(other))


def test_an_interpreter_that_cannot_start_is_a_usage_error(tmp_path):
    python = write(tmp_path, "python", "#!/no/such/shell")
    python.chmod(0o755)
    with pytest.raises(UsageError, match=r"cannot run the interpreter .*python: No such file"):
        talk(tmp_path, saying("a"), python=str(python))


def test_a_key_that_is_missing_at_import_is_an_outage_in_every_conversation(tmp_path):
    write(tmp_path, "agent.py", "import os\nKEY = os.environ['ACME_API_KEY']")
    faults = [turn.fault for (turn,) in converse(tmp_path, ["a"], ["b"])]
    assert [(fault.kind, fault.message) for fault in faults] == [
        ("outage", "KeyError: 'ACME_API_KEY'")
    ] * 2


@pytest.mark.slow
def test_import_time_is_not_charged_to_the_timeout(tmp_path):
    write(tmp_path, "agent.py", "import time\ntime.sleep(0.6)\n" + saying("in time"))
    assert responses(converse(tmp_path, ["a"], timeout=0.5)[0]) == ["in time"]


def test_nothing_of_turngate_is_importable_under_another_interpreter(tmp_path):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    source = """
        import json
        from importlib.util import find_spec

        def reply(messages):
            names = ["turngate", "pydantic", "worker", "server", "wire", "model", "boot"]
            return json.dumps([name for name in names if find_spec(name)])
    """
    python = str(tmp_path / "venv" / "bin" / "python")
    (found,) = responses(talk(tmp_path, source, python=python, env={"PYTHONPATH": ""}))
    assert json.loads(found) == []


@pytest.mark.parametrize("on_pythonpath", [False, True])
def test_files_named_like_standard_modules_do_not_break_the_worker(tmp_path, on_pythonpath):
    for name in ("json", "inspect", "traceback", "signal", "logging", "socket", "token", "typing"):
        write(tmp_path, f"{name}.py", "raise RuntimeError('the user\\'s own module')")
    env = {"PYTHONPATH": str(tmp_path)} if on_pythonpath else {}
    source = "async def reply(messages): return 'fine'"
    assert responses(talk(tmp_path, source, env=env)) == ["fine"]


@pytest.mark.parametrize("reference", ["types:reply", "json.py:reply", "time:reply"])
def test_the_agents_own_file_may_be_named_like_a_standard_module(tmp_path, reference):
    write(tmp_path, reference.partition(":")[0].removesuffix(".py") + ".py", saying("mine"))
    assert responses(converse(tmp_path, ["a"], agent=named(reference))[0]) == ["mine"]


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(tmp_path):
    write(tmp_path, "agent.py", "from sums import reply")
    sums = write(tmp_path, "sums.py", saying("3 - 1"))
    before = sums.stat()
    subprocess.run([PYTHON, "-m", "py_compile", sums], check=True)
    write(tmp_path, "sums.py", saying("3 + 1"))
    os.utime(sums, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert responses(converse(tmp_path, ["a"])[0]) == ["3 + 1"]


def test_only_installed_packages_get_bytecode(tmp_path):
    packages = write(tmp_path, "venv/site-packages/library.py", saying("a")).parent
    env = {"PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
    talk(tmp_path, "from library import reply", env=env)
    assert [path.name.partition(".")[0] for path in tmp_path.rglob("*.pyc")] == ["library"]


@pytest.mark.parametrize("path", sorted(WORKER.rglob("*.py")), ids=lambda path: path.name)
def test_the_worker_needs_only_the_standard_library_and_the_syntax_of_python_3_8(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 8))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
