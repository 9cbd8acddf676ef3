"""Imports Turngate once, then forks a copy of itself for each command that it is asked to run."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import socket
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from pydantic import BaseModel

import turngate
from turngate import api
from turngate.cli.main import main
from turngate.language.english.grammar import Phrase

_NEVER_IMPORTED = ("__main__", "pytest_plugin", "worker")


def warm_up():
    gc.disable()
    for module in pkgutil.walk_packages(turngate.__path__, "turngate."):
        if not any(word in module.name for word in _NEVER_IMPORTED):
            with suppress(ImportError):
                importlib.import_module(module.name)
    # A small run builds the validators and templates that nearly every command needs.
    sys.path.insert(0, str(Path(__file__).parent.parent))
    builders = importlib.import_module("tests.builders")
    del sys.path[0]
    case = builders.make_case("warm", ("Ready?", "1"))
    base, head = (builders.make_results((case, [reply])) for reply in ("It is 1.", "It is 2."))
    for subject in (head, api.compare(base, head)):
        for form in ("terminal", "markdown", "json", "html"):
            api.render(subject, form)
    # The patterns for English are compiled on first use, which takes longer than most commands.
    for phrase in [each for each in gc.get_objects() if type(each) is Phrase]:
        _ = phrase.pattern
    models = BaseModel.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("turngate."):
            model.model_rebuild(raise_errors=False)
    tempfile.tempdir = None
    gc.freeze()
    gc.enable()


def serve(requests, descriptors):
    while streams := socket.recv_fds(descriptors, 1, 3)[1]:
        request = requests.recv()
        if not (pid := os.fork()):
            requests.close()
            descriptors.close()
            become_command(streams, *request)
        for stream in streams:
            os.close(stream)
        requests.send(pid)
        requests.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def become_command(streams, args, cwd, env):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = sys.__stdin__ = _text_stream(0, "rb", sys.stdin.errors)
    sys.stdout = sys.__stdout__ = _text_stream(1, "wb", sys.stdout.errors)
    sys.stderr = sys.__stderr__ = _text_stream(2, "wb", sys.stderr.errors)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["turngate", *args]
    try:
        main()
    except SystemExit as stop:
        # Taking the interpreter apart would cost more than most commands do.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(stop.code or 0)


def _text_stream(number, mode, errors):
    file = os.fdopen(number, mode, closefd=False)
    return io.TextIOWrapper(file, "utf-8", errors, "\n", line_buffering=number == 2)


if __name__ == "__main__":
    warm_up()
    serve(Connection(int(sys.argv[1])), socket.socket(fileno=int(sys.argv[2])))
