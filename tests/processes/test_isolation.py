"""Whatever user code does costs its own conversation at most."""

import sys

import pytest

from tests.agents.running import responses
from tests.processes.harness import converse, talk, wait_until_gone, write
from turngate.api import UsageError

NOISY = r"""
    import os, subprocess, sys

    print("::error::at import")

    def reply(messages):
        print('{"value": "forged"}', end="")
        print("lone \ud800 surrogate")
        os.write(1, b"\xff\x00 raw\n")
        subprocess.run(["sh", "-c", "echo from a child; cat"], check=True)
        return f"read {sys.stdin.read()!r}"
"""


def test_prints_and_reads_corrupt_nothing_and_never_reach_our_output(tmp_path, capfd):
    assert responses(talk(tmp_path, NOISY, "a", "b")) == ["read ''", "read ''"]
    assert capfd.readouterr() == ("", "")


def test_output_is_appended_to_the_log_that_the_environment_names(tmp_path):
    log = write(tmp_path, "agent.log", "earlier\n")
    talk(tmp_path, NOISY, env={"TURNGATE_AGENT_LOG": "agent.log"})
    assert log.read_bytes().startswith(b"earlier\n::error::at import\n")
    assert log.read_bytes().endswith(b"\xff\x00 raw\nfrom a child\n")


def test_a_log_that_cannot_be_written_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="TURNGATE_AGENT_LOG: cannot write to absent/log"):
        talk(tmp_path, NOISY, env={"TURNGATE_AGENT_LOG": "absent/log"})


def test_a_wrapper_script_may_print_before_the_interpreter_starts(tmp_path):
    wrapper = write(tmp_path, "python", f'#!/bin/sh\nprintf activating\n"{sys.executable}" "$@"')
    wrapper.chmod(0o755)
    source = "def reply(messages): return 'fine'"
    assert responses(talk(tmp_path, source, python=str(wrapper))) == ["fine"]


CRASHES = [
    ("1 / 0", "ZeroDivisionError: division by zero"),
    ("sys.exit(0)", "called sys.exit(0)"),
    ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ("os._exit(0)", "the process exited with code 0"),
    ("os.kill(os.getpid(), signal.SIGSEGV)", "the process was killed by SIGSEGV"),
    # The fork keeps every pipe open.
    ("os._exit(7) if os.fork() else time.sleep(600)", "the process exited with code 7"),
    ("os.closerange(3, 100); time.sleep(600)", "the process closed its output"),
]


@pytest.fixture(scope="module")
def crashes(tmp_path_factory):
    source = """
        import os, resource, signal, sys, time

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        def reply(messages):
            print("saw", messages[-1]["content"])
            exec(messages[-1]["content"])
            return "fine"
    """
    folder = write(tmp_path_factory.mktemp("crashes"), "agent.py", source).parent
    *crashed, last = converse(folder, *(["pass", code, "pass"] for code, _ in CRASHES), ["pass"])
    assert responses(last) == ["fine"]
    return {turns[1].input: turns for turns in crashed}


@pytest.mark.parametrize(("statement", "message"), CRASHES)
def test_a_crash_costs_that_conversation_only(crashes, statement, message):
    before, crashed, after = crashes[statement]
    assert (before.response, crashed.fault.kind, after.skipped) == ("fine", "crash", True)
    assert crashed.fault.message == message
    assert f"saw {statement}" in crashed.fault.detail


def test_a_traceback_shows_the_users_frames_and_the_innermost(tmp_path):
    source = """
        import json

        def parse(text):
            return json.loads(text)

        async def reply(messages):
            return parse("not JSON")
    """
    (turn,) = talk(tmp_path, source)
    frames = [line.rpartition(" ")[2] for line in turn.fault.detail.split("\n") if "File " in line]
    assert frames == ["reply", "parse", "raw_decode"]


def test_a_flood_of_output_is_cut_to_its_last_whole_lines(tmp_path):
    source = """
        import os

        def reply(messages):
            os.write(1, b"a line of the flood\\n" * 100_000 + b"last words\\n")
            os._exit(1)
    """
    (turn,) = talk(tmp_path, source)
    lines = turn.fault.detail.splitlines()
    assert len(lines) < 300
    assert set(lines) == {"Last output:", "…", "a line of the flood", "last words"}


def test_a_fork_that_returns_does_not_answer_twice(tmp_path):
    source = """
        import os

        def reply(messages):
            if os.fork():
                os.wait()
            return messages[-1]["content"]
    """
    assert responses(talk(tmp_path, source, "a", "b")) == ["a", "b"]


def test_an_agent_can_use_multiprocessing(tmp_path):
    source = """
        import multiprocessing

        def double(text):
            return text * 2

        def reply(messages):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(double, ("ab",))
    """
    assert responses(talk(tmp_path, source)) == ["abab"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prefix", "wait"), [("", "time.sleep(600)"), ("async ", "await asyncio.sleep(600)")]
)
def test_a_hang_is_killed_with_its_children_and_says_where_it_was(tmp_path, prefix, wait):
    source = f"""
        import asyncio, os, subprocess, time

        {prefix}def reply(messages):
            if messages[-1]["content"] == "hang":
                children = [subprocess.Popen(["sleep", "600"], start_new_session=s) for s in (0, 1)]
                with open("pids", "a") as pids:
                    print(os.getpid(), *(child.pid for child in children), file=pids)
                {wait}
            return "fine"
    """
    write(tmp_path, "agent.py", source)

    (hung,), following = converse(tmp_path, ["hang"], ["next"], timeout=0.4)

    fault, pids = hung.fault, list(map(int, (tmp_path / "pids").read_text().split()))
    # Elsewhere, a child that leaves its group cannot be traced.
    wait_until_gone(pids if sys.platform == "linux" else pids[:2])
    assert (fault.kind, fault.message) == ("timeout", "no reply within 0.4 s")
    # A starved machine may not let the worker say so in time.
    assert fault.detail is None or f"line 8, in reply\n    {wait}" in fault.detail
    assert responses(following) == ["fine"]


def test_blocking_agents_run_at_the_same_time(tmp_path):
    source = """
        import os, pathlib, time

        def reply(messages):
            pathlib.Path(f"{os.getpid()}.here").touch()
            while len(list(pathlib.Path().glob("*.here"))) < 10:
                time.sleep(0.02)
            return "all here"
    """
    write(tmp_path, "agent.py", source)
    transcripts = converse(tmp_path, *[["a"]] * 10, concurrency=10)
    assert list(map(responses, transcripts)) == [["all here"]] * 10


@pytest.mark.slow
def test_code_that_can_be_imported_only_once_at_a_time_shares_one_process(tmp_path):
    source = """
        import fcntl, time

        lock = open("database.lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

        def reply(messages):
            time.sleep(0.2)
            return "fine"
    """
    write(tmp_path, "agent.py", source)
    assert list(map(responses, converse(tmp_path, *[["a"]] * 3, concurrency=3))) == [["fine"]] * 3


@pytest.mark.slow
def test_when_no_process_can_be_started_again_the_rest_are_outages(tmp_path):
    source = """
        import os

        os.mkdir("only-once")

        def reply(messages):
            os._exit(1)
    """
    write(tmp_path, "agent.py", source)
    faults = [turn.fault for (turn,) in converse(tmp_path, *[["a"]] * 3, concurrency=3)]
    assert [fault.kind for fault in faults] == ["crash", "outage", "outage"]
    assert "FileExistsError" in faults[1].message


def test_exit_handlers_run_but_a_lingering_thread_does_not_hold_up_the_end(tmp_path):
    talk(
        tmp_path,
        "import atexit, os\natexit.register(os.mkdir, 'flushed')\ndef reply(messages): return ''",
    )
    assert (tmp_path / "flushed").exists()

    source = """
        import os, threading

        def reply(messages):
            threading.Thread(target=threading.Event().wait).start()
            return str(os.getpid())
    """
    wait_until_gone([int(responses(talk(tmp_path, source))[0])])
