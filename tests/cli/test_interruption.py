import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.command import start_turngate
from tests.fakes.repository import git
from tests.project import Project, is_running, saying, wait_until

# Hangs on the case "stuck" for as long as the file `hold` exists.
STICKING = """
import os, time

def reply(messages, conversation):
    with open("calls.log", "a") as log:
        print(conversation["case"], file=log)
    if conversation["case"] == "stuck" and os.path.exists("hold"):
        with open("pid.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.rename("pid.tmp", "pid")
        time.sleep(600)
    return "1"
"""
NAMES = ["first", "second", "stuck", "last"]


@contextmanager
def stuck_run(project):
    project.agent(STICKING)
    project.suite(*(saying(name, (name, "1")) for name in NAMES))
    project.write("hold", "")
    with start_turngate("run", "--concurrency", "1", cwd=project.folder) as process:
        wait_until((project.folder / "pid").exists, "the third conversation")
        (project.folder / "hold").unlink()
        yield process


def worker_is_gone(project):
    return not is_running(int((project.folder / "pid").read_text()))


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("killed"))
    with stuck_run(project) as process:
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: worker_is_gone(project), "the worker to end")
    return project.folder


@pytest.fixture
def journal(project, killed):
    """That of a run which was killed in its third conversation."""
    shutil.copytree(killed, project.folder, dirs_exist_ok=True)
    return project.folder / "results.json.journal"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_partial_results_and_exit_3(project, turngate, number):
    with stuck_run(project) as process:
        process.send_signal(number)
        _, errors = process.communicate()

    assert process.returncode == 3
    assert "--resume" in errors
    assert "Traceback" not in errors
    results = project.json()
    assert results["partial"] is True
    assert [(r["test_name"], r["passed"]) for r in results["results"]] == [
        (name, name in ("first", "second")) for name in NAMES
    ]
    wait_until(lambda: worker_is_gone(project), "the worker to end")
    assert turngate("diff", "results.json", "results.json").returncode == 3


def test_resume_after_a_kill_repeats_only_what_was_in_flight(project, turngate, journal):
    with journal.open("a") as file:
        file.write('{"case":"stuck","tur')

    assert turngate("run", "--resume", "--concurrency", "1").returncode == 0

    assert project.calls() == ["first", "second", "stuck", "stuck", "last"]
    assert project.names() == NAMES
    assert project.json()["partial"] is False
    assert not journal.exists()


SETTINGS = {"type": "python", "callable": "agent:reply", "env": {"MODEL": "${SIZE}"}}
COSTLY = """
def reply(messages, conversation):
    with open("calls.log", "a") as log:
        print(conversation["case"], file=log)
    return {"text": "1", "usage": {"prompt_tokens": 10, "completion_tokens": 0}}
"""
FIRST_ENV = {"SIZE": "big", "API_KEY": "rejected-key", "DB": "db://app:old@db", "REGION": "eu"}


def two_cases(project, truth="1", **keys):
    cases = (saying(name, ("a", "1"), ("b", truth)) for name in NAMES[:2])
    project.suite(*cases, **{"agent": SETTINGS, **keys})


@pytest.fixture
def stop_early(project, turngate):
    """Stops a run by its budget, after the first of two conversations."""
    project.agent(COSTLY)
    two_cases(project)
    project.write("prompt.txt", "Be brief.")
    project.write("tools.py", "")
    project.write(".env", "TONE=dry\nOTHER_KEY=old")
    git(project.folder, "init", "-q", "--template=")
    git(project.folder, "add", "prompt.txt", "turngate.yaml")

    def stop(*flags):
        done = turngate("run", "--max-tokens", 1, "--concurrency", 1, *flags, env=FIRST_ENV)
        assert done.returncode == 3, done.stderr

    return stop


@pytest.mark.parametrize(
    ("named", "change"),
    [
        ("the cases", {"suite": {"truth": "2"}}),
        ("`agent`", {"suite": {"agent": {**SETTINGS, "env": {"MODEL": "small"}}}}),
        ("`agent`, $SIZE", {"env": {"SIZE": "small"}}),
        ("`execution.timeout`", {"suite": {"execution": {"timeout": 5}}}),
        ("--timeout", {"flags": ["--timeout", 5]}),
        ("agent.py", {"files": {"agent.py": COSTLY + "# edited"}}),
        ("tools.py", {"files": {"tools.py": "LIMIT = 2"}}),
        ("a file that git tracks", {"files": {"prompt.txt": "Be rude."}}),
        ("$TONE", {"files": {".env": "TONE=warm"}}),
        ("$REGION", {"env": {"REGION": None}}),
    ],
)
def test_resume_refuses_a_change_that_shapes_a_trial(project, turngate, stop_early, named, change):
    stop_early()
    journal = project.folder / "results.json.journal"
    before = journal.read_bytes()
    two_cases(project, **change.get("suite", {}))
    for name, text in change.get("files", {}).items():
        project.write(name, text)

    env = {**FIRST_ENV, **change.get("env", {})}
    done = turngate("run", "--resume", *change.get("flags", ()), env=env)

    assert done.returncode == 2
    assert f"changed since the interrupted run: {named}." in " ".join(done.stderr.split())
    assert (project.calls(), journal.read_bytes()) == (["first"] * 2, before)


@pytest.mark.slow
def test_turns_that_came_from_a_baseline_are_resumed_only_as_such(project, turngate, stop_early):
    for name in ("base.json", "other.json"):
        turngate("run", "-o", name, env=FIRST_ENV)
    stop_early("--baseline", "base.json", "--from-turn", 2)

    def resume(*flags):
        return turngate("run", "--resume", "--baseline", *flags, env=FIRST_ENV)

    assert "--from-turn" in resume("base.json").stderr
    assert "the baseline that" in resume("other.json", "--from-turn", 2).stderr
    assert resume("base.json", "--from-turn", 2).returncode == 0


def test_resume_allows_new_keys_a_new_terminal_and_a_larger_budget(project, turngate, stop_early):
    stop_early()
    two_cases(project, execution={"max_tokens": 1000, "concurrency": 2})
    project.write(".env", "TONE=dry\nOTHER_KEY=new")
    git(project.folder, "add", "agent.py")
    git(project.folder, "commit", "-qm", "Save")
    env = {**FIRST_ENV, "API_KEY": "another-key", "DB": "db://app:new@db", "REGION": "us"}
    env |= {"TERM_SESSION_ID": "2", "SHLVL": "9", "TURNGATE_RESUME_IGNORE": "REGION"}

    done = turngate("run", "--resume", env=env)

    assert (done.returncode, project.calls()) == (0, ["first"] * 2 + ["second"] * 2), done.stderr


def test_a_run_without_resume_sets_the_journal_aside(project, turngate, journal):
    before = journal.read_bytes()

    done = turngate("run")

    assert "results.json.old.journal" in done.stderr
    assert (project.folder / "results.json.old.journal").read_bytes() == before


@pytest.mark.slow
def test_a_second_run_to_the_same_output_is_refused(project, turngate):
    with stuck_run(project):
        done = turngate("run", fresh=True)

    assert done.returncode == 2
    assert "another run is writing these results" in done.stderr


def cap_files_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("room", "full"), [(1_000, "results.json.journal"), (6_000, "results.json")]
)
def test_no_room_gives_a_clear_error_and_keeps_what_there_was(project, turngate, room, full):
    project.suite(*(saying(f"case-{n}", (n, str(n))) for n in range(20)))
    earlier = project.write("results.json", "earlier results")

    done = turngate("run", "--concurrency", "1", preexec_fn=cap_files_at(room))

    assert done.returncode == 2
    assert f"{full}: cannot write: File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert earlier.read_text() == "earlier results"
    assert not list(project.folder.glob("*.tmp"))
    assert turngate("run", "--resume").returncode == 0
    assert len(project.calls()) <= 22


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named(project, turngate):
    project.suite(saying("one", ("1", "1")))

    done = turngate("run", "-o", "/dev/full")

    assert done.returncode == 2
    assert "/dev/full: cannot write: No space left on device" in done.stderr
    assert Path("/dev/full").is_char_device()


@pytest.mark.slow
def test_interrupted_runs_keep_the_finished_results_and_can_be_resumed(project, turngate):
    project.agent(STICKING)
    project.suite(*(saying(name, (name, "1")) for name in NAMES))
    turngate("run")
    finished, pid = project.json(), project.folder / "pid"
    project.write("hold", "")
    for _ in range(2):
        with start_turngate("run", "--concurrency", "1", cwd=project.folder) as process:
            wait_until(pid.exists, "the third conversation")
            pid.unlink()
            process.send_signal(signal.SIGTERM)
            assert "kept in results.previous.json" in process.communicate()[1]
        assert project.json()["partial"] is True
    (project.folder / "hold").unlink()

    assert turngate("run", "--resume").returncode == 0
    assert project.calls()[-3:-2] == ["stuck"]
    assert project.json("results.previous.json") == finished
