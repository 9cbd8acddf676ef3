"""Shows where user code failed or is stuck, without the frames of the worker and of libraries."""

# pathlib would slow down the start of every worker.
# ruff: noqa: PTH120

from __future__ import annotations

import os
import re
import traceback
from types import FrameType
from typing import Any

from .plain import attribute

_HERE = os.path.dirname(__file__)
_MAX_CAUSES = 20
_TRACEBACK_CHARACTERS = 8_000


def print_stack(frame: FrameType | None, coroutine: Any) -> None:
    """A suspended coroutine is on no thread's stack, so it is followed by what it awaits."""
    suspended = []
    while attribute(coroutine, "cr_frame") is not None and not coroutine.cr_running:
        suspended.append((coroutine.cr_frame, coroutine.cr_frame.f_lineno))
        coroutine = coroutine.cr_await
    stack = traceback.StackSummary.extract(suspended) or traceback.extract_stack(frame)
    lines = traceback.format_list(_users_frames(stack))
    # Not through sys.stderr, which the interrupted code may be in the middle of using.
    os.write(2, "".join(["\nStill running at:\n", *lines]).encode("utf-8", "replace"))


def format_traceback(error: BaseException) -> str | None:
    try:
        report = traceback.TracebackException.from_exception(error)
        _trim(report, _MAX_CAUSES)
        text = "".join(report.format()).rstrip()
    except Exception:
        return None
    if len(text) > _TRACEBACK_CHARACTERS:
        # Whole lines only, again for the sake of redaction.
        half = _TRACEBACK_CHARACTERS // 2
        start, end = text[:half].rpartition("\n")[0], text[-half:].partition("\n")[2]
        text = f"{start}\n  …\n{end}".rstrip()
    return text


def _trim(report: traceback.TracebackException | None, depth: int) -> None:
    if report is None or depth == 0:
        return
    report.stack[:] = _users_frames(report.stack)
    for other in (report.__cause__, report.__context__, *(attribute(report, "exceptions") or ())):
        _trim(other, depth - 1)


def _users_frames(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    """With the innermost, whoever's it is. An installed agent has none, and gets the last few."""
    frames = [frame for frame in stack if not _is_machinery(frame.filename)]
    if not frames:
        return []
    own = [frame for frame in frames[:-1] if not is_library(frame.filename)]
    return own + frames[-1:] if own or not is_library(frames[-1].filename) else frames[-5:]


def _is_machinery(filename: str) -> bool:
    importing = filename.startswith("<frozen") or f"{os.sep}importlib{os.sep}" in filename
    return importing or os.path.dirname(filename) == _HERE


def is_library(filename: str) -> bool:
    standard = os.path.dirname(traceback.__file__) + os.sep
    return filename.startswith(standard) or re.search(r"(site|dist)-packages", filename) is not None
