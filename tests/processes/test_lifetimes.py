"""No process outlives the run, however the run ends."""

import os
import signal
import subprocess
import sys

import pytest

from tests.processes.harness import wait_until_gone
from tests.project import is_running, saying, wait_until

AGENT = """
    import os, pathlib, signal, subprocess, time

    def reply(messages):
        signal.signal(signal.SIGINT, lambda *_: pathlib.Path("interrupted").touch())
        stubborn = ["sh", "-c", "trap '' TERM; sleep 600"]
        children = [subprocess.Popen(stubborn, start_new_session=s) for s in (False, True)]
        pids = [os.getpid(), *(child.pid for child in children)]
        pathlib.Path("pids.part").write_text(" ".join(map(str, pids)))
        os.rename("pids.part", "pids")
        time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "Ctrl-C"])
def test_the_agent_and_its_children_end_with_the_run_and_get_no_ctrl_c(project, ending):
    project.agent(AGENT)
    project.suite(saying("a", ("1", "1")))
    with project.start("run", start_new_session=True) as run:
        try:
            wait_until((project.folder / "pids").exists, "the first request")
            pids = list(map(int, (project.folder / "pids").read_text().split()))
            assert all(map(is_running, pids))
            os.killpg(run.pid, ending)
            # Elsewhere, a child that leaves its group cannot be traced.
            wait_until_gone(pids if sys.platform == "linux" else pids[:-1])
        finally:
            run.kill()
    assert not (project.folder / "interrupted").exists()


# It inherits orphans, as process 1 of a container does.
STOPPING_A_SHELL = """
import asyncio, ctypes, os, pathlib, subprocess
from turngate.processes.children import spawn, stop

async def main():
    ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
    argv = ["sh", "-c", "sleep 600 & echo started; wait"]
    shell = await spawn(argv, cwd=pathlib.Path(), env=os.environ, stdout=subprocess.PIPE)
    await shell.stdout.readline()
    await stop(shell, grace=600)

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
def test_as_process_1_a_stop_does_not_wait_for_orphans_that_have_ended():
    subprocess.run([sys.executable, "-c", STOPPING_A_SHELL], check=True, timeout=120)
