"""The worker's loop: one JSON request a line, and one answer to each.

The first line holds the settings. After it, `{"op": NAME, ...}` calls a method of `Calls`, and is
answered with `value`, `fault` or `oversized`.
"""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import time
from typing import IO, Any

from .calls import Calls
from .failures import describe_failure
from .loading import Misuse
from .plain import Flattener, Oversized
from .tracebacks import print_stack
from .wire import MARK


def serve() -> None:
    requests, answers = _take_standard_streams()
    pid = os.getpid()
    settings = json.loads(requests.readline() or b"null")
    if settings is None:
        return
    calls = Calls(settings["folders"], settings["budget"])
    if sys.platform != "win32":
        # Turngate sends it just before a timeout, to learn where the code is stuck.
        signal.signal(signal.SIGURG, lambda _, frame: print_stack(frame, calls.awaiting))
    for line in requests:
        request = json.loads(line)
        if request["op"] == "quit":
            return
        answer = _answer(calls, request, settings["budget"])
        # A fork of this process that returns here would answer a second time.
        if os.getpid() != pid:
            os._exit(0)
        try:
            answers.write(b"\n" + MARK + json.dumps(answer).encode() + b"\n")
            answers.flush()
        except OSError:
            break
    _end_as_orphan()


def _answer(calls: Calls, request: dict[str, Any], budget: int) -> dict[str, Any]:
    try:
        value = getattr(calls, request.pop("op"))(**request)
        return {"value": Flattener(budget).flatten(value)}
    except Oversized:
        return {"oversized": True}
    except Misuse as error:
        return {"fault": {"kind": "crash", "message": str(error), "detail": None}}
    except BaseException as error:
        return {"fault": describe_failure(error)}


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the protocol to private descriptors, out of reach of user code and its children."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    faulthandler.enable(2, all_threads=False)
    return requests, answers


def _end_as_orphan() -> None:
    """Turngate is gone. Its reaper comes first, since it finds children through this process."""
    time.sleep(1)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
