import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.command import start_turngate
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


@pytest.mark.parametrize("edited", ["suite", "agent"])
def test_resume_refuses_another_suite_or_agent(project, turngate, journal, edited):
    before = journal.read_bytes()
    if edited == "suite":
        project.suite(*(saying(name, (name, "2")) for name in NAMES))
    else:
        project.agent(STICKING.replace('"1"', '"2"'))

    done = turngate("run", "--resume")

    assert done.returncode == 2
    assert f"from a different {edited}" in done.stderr
    assert project.calls() == ["first", "second", "stuck"]
    assert journal.read_bytes() == before


def test_a_run_without_resume_sets_the_journal_aside(project, turngate, journal):
    before = journal.read_bytes()

    done = turngate("run")

    assert "results.json.old.journal" in done.stderr
    assert (project.folder / "results.json.old.journal").read_bytes() == before


def test_a_second_run_to_the_same_output_is_refused(project, turngate):
    with stuck_run(project):
        done = turngate("run", fresh=True)

    assert done.returncode == 2
    assert "another run is writing these results" in done.stderr


def cap_files_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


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
