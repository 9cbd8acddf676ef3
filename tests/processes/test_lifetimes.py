"""No process outlives the run, however the run ends."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.places import ROOT
from tests.processes.harness import is_running, wait_until, wait_until_gone, write
from turngate.processes.children import spawn, stop

AGENT = """
    import os, pathlib, subprocess, time

    def reply(messages):
        children = [subprocess.Popen(["sleep", "600"], start_new_session=s) for s in (False, True)]
        pids = [os.getpid(), *(child.pid for child in children)]
        pathlib.Path("pids.part").write_text(" ".join(map(str, pids)))
        os.rename("pids.part", "pids")
        while not os.path.exists("go-on"):
            time.sleep(0.01)
        return "finished"
"""
RUN = """
    import asyncio, os, pathlib, signal

    from tests.processes.harness import AGENT, case_of, runtime_in, started
    from turngate.processes.children import spawn

    async def main():
        signal.signal(signal.SIGINT, lambda *_: pathlib.Path("go-on").touch())
        here = pathlib.Path.cwd()
        server = await spawn(["sh", "-c", "trap '' TERM; sleep 600"], cwd=here, env=os.environ)
        print(server.pid, flush=True)
        async with started(AGENT, runtime_in(here)) as hold:
            (turn,) = await hold(case_of("a"))
            print(turn.response or turn.fault.message)

    asyncio.run(main())
"""


@contextmanager
def run_in_mid_request(folder):
    write(folder, "agent.py", AGENT)
    with subprocess.Popen(
        [sys.executable, write(folder, "run.py", RUN)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as run:
        try:
            server = int(run.stdout.readline())
            wait_until((folder / "pids").exists)
            pids = [server, *map(int, (folder / "pids").read_text().split())]
            # Elsewhere, a child that leaves its group cannot be traced.
            yield run, pids if sys.platform == "linux" else pids[:-1]
        finally:
            run.kill()


def test_workers_servers_and_their_children_die_when_the_run_is_killed(tmp_path):
    with run_in_mid_request(tmp_path) as (run, pids):
        assert all(map(is_running, pids))
        os.killpg(run.pid, signal.SIGKILL)
        wait_until_gone(pids)


def test_ctrl_c_does_not_reach_the_agent_and_nothing_is_left_afterwards(tmp_path):
    with run_in_mid_request(tmp_path) as (run, pids):
        os.killpg(run.pid, signal.SIGINT)
        assert run.stdout.read() == "finished\n"
        wait_until_gone(pids)


def stop_script(folder, script, grace):
    """Stops a shell script once it has printed a process id. Returns that, and the exit code."""

    async def run():
        process = await spawn(
            ["sh", "-c", script], cwd=folder, env=os.environ, stdout=subprocess.PIPE
        )
        pid = int(await process.stdout.readline())
        await stop(process, grace)
        await stop(process, grace)
        return pid, process.returncode

    return asyncio.run(run())


def test_stop_lets_a_server_behind_a_shell_shut_down_cleanly(tmp_path):
    server = "trap 'sleep 0.1; touch clean; exit' TERM; echo $$; while :; do sleep 0.01; done"
    write(tmp_path, "server.sh", server)
    stop_script(tmp_path, "sh server.sh; echo done", grace=20)
    assert (tmp_path / "clean").exists()


def test_stop_kills_a_process_that_ignores_the_request(tmp_path):
    pid, code = stop_script(tmp_path, "trap '' TERM; sleep 600 & echo $!; wait", grace=0.05)
    assert code == -signal.SIGKILL
    wait_until_gone([pid])


def test_an_exit_is_seen_while_a_child_holds_the_pipe_and_stop_ends_that_child(tmp_path):
    async def run():
        argv = ["sh", "-c", "sleep 600 & echo $!; exit 3"]
        process = await spawn(argv, cwd=tmp_path, env=os.environ, stdout=subprocess.PIPE)
        code, pid = await process.wait(), int(await process.stdout.readline())
        await stop(process, 0)
        return code, pid

    code, pid = asyncio.run(run())
    assert code == 3
    wait_until_gone([pid])


def test_a_missing_program_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        asyncio.run(spawn([str(tmp_path / "absent")], cwd=tmp_path, env={}))
