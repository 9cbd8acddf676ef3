"""Runs the `turngate` command as a process, without paying for Python's start each time."""

import atexit
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe
from pathlib import Path

COMMAND = [sys.executable, "-I", "-m", "turngate"]
_TIMEOUT = 300
_idle_servers = []


def run_turngate(*args, cwd, env=None, stdin="", fresh=False, **options):
    """Returns a `CompletedProcess`. `env` is added to ours, and None in it unsets a variable.

    The process is a fork of one that has imported everything. Where start-up, imports, the locale
    or the exit are the point, `fresh` or any option of `subprocess.run` starts a new interpreter.
    """
    args = [str(arg) for arg in args]
    env = {k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    if fresh or options:
        options = {"capture_output": True, "encoding": "utf-8", "timeout": _TIMEOUT, **options}
        return subprocess.run(
            [*COMMAND, *args], cwd=cwd, env=env, input=stdin, check=False, **options
        )
    try:
        server = _idle_servers.pop()
    except IndexError:
        server = _ForkServer()
    done = server.run(args, Path(cwd).absolute(), env, stdin)
    _idle_servers.append(server)
    return done


class _ForkServer:
    """Runs one command at a time. It ends when its connection does."""

    def __init__(self):
        self._requests, requests = Pipe()
        self._descriptors, descriptors = socket.socketpair()
        with requests, descriptors:
            ends = [requests.fileno(), descriptors.fileno()]
            script = Path(__file__).with_name("fork_server.py")
            self._process = subprocess.Popen(
                [sys.executable, "-I", script, *map(str, ends)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=ends,
            )
        atexit.register(self._close)

    def run(self, args, cwd, env, stdin):
        (its_in, our_in), (our_out, its_out), (our_err, its_err) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self._descriptors, [b"."], [its_in, its_out, its_err])
        for end in (its_in, its_out, its_err):
            os.close(end)
        self._requests.send((args, str(cwd), env))
        pid = self._requests.recv()
        with ThreadPoolExecutor(3) as threads:
            threads.submit(_write_all, our_in, stdin)
            output = [threads.submit(_read_all, end) for end in (our_out, our_err)]
            ended = False
            try:
                ended = self._requests.poll(_TIMEOUT)
            finally:
                if not ended:
                    os.kill(pid, signal.SIGKILL)
        if not ended:
            raise subprocess.TimeoutExpired(args, _TIMEOUT)
        stdout, stderr = (each.result() for each in output)
        return subprocess.CompletedProcess(args, self._requests.recv(), stdout, stderr)

    def _close(self):
        self._descriptors.close()
        self._requests.close()
        self._process.wait()


def _write_all(descriptor, text):
    with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
        stream.write(text)


def _read_all(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as stream:
        return stream.read()
