"""Runs the `turngate` command as a process, without paying for Python's start each time."""

import atexit
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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
    with _Forked(args, cwd, env, stdin) as process:
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)


def start_turngate(*args, cwd):
    """A fork as above, to be signalled while it runs. Leaving its `with` block kills it."""
    return _Forked(list(args), cwd, dict(os.environ), "")


class _Forked:
    """A running command, with as much of `Popen` as the tests need."""

    def __init__(self, args, cwd, env, stdin):
        self.args, self.returncode = args, None
        try:
            self._server = _idle_servers.pop()
        except IndexError:
            self._server = _ForkServer()
        (its_in, our_in), (our_out, its_out), (our_err, its_err) = os.pipe(), os.pipe(), os.pipe()
        self.pid = self._server.fork(args, cwd, env, [its_in, its_out, its_err])
        self._threads = ThreadPoolExecutor(3)
        self._threads.submit(_write_all, our_in, stdin)
        self._output = [self._threads.submit(_read_all, end) for end in (our_out, our_err)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.send_signal(signal.SIGKILL)
        self.communicate()
        self._threads.shutdown()

    def send_signal(self, number):
        if self.returncode is None and not self._server.requests.poll():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def communicate(self):
        if self.returncode is None:
            if not self._server.requests.poll(_TIMEOUT):
                raise subprocess.TimeoutExpired(self.args, _TIMEOUT)
            self.returncode = self._server.requests.recv()
            _idle_servers.append(self._server)
        return tuple(each.result() for each in self._output)


class _ForkServer:
    """Runs one command at a time. It ends when its connection does."""

    def __init__(self):
        self.requests, requests = Pipe()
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

    def fork(self, args, cwd, env, streams):
        """Returns the process's id. Its exit code is the next thing that `requests` receives."""
        socket.send_fds(self._descriptors, [b"."], streams)
        for stream in streams:
            os.close(stream)
        self.requests.send((args, str(Path(cwd).absolute()), env))
        return self.requests.recv()

    def _close(self):
        self._descriptors.close()
        self.requests.close()
        self._process.wait()


def _write_all(descriptor, text):
    with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
        stream.write(text)


def _read_all(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as stream:
        return stream.read()
