"""Collects what user code prints. Only `run -s` shows it, as it could be a workflow command."""

import asyncio
import re
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress

from turngate.errors import LAST_OUTPUT, UsageError
from turngate.processes.runtime import Runtime
from turngate.secrets.redaction import without_passwords

LOG_VARIABLE = "TURNGATE_AGENT_LOG"
TAIL_BYTES = 4096
PRINTED_BYTES = 8192
_LONGEST_LINE = 1 << 20
# An unfinished line that nothing follows for this long is a prompt, and must be shown.
_PROMPT_SECONDS = 0.05
_CUT = "…"


class _RedactedCopy:
    """Redacts and writes a process's output by whole lines, since a chunk may split a secret."""

    def __init__(self, write: Callable[[bytes], object], redact: Callable[[str], str]) -> None:
        self._write, self._redact = write, redact
        self._line = bytearray()
        self._after_cut = False

    def add(self, data: bytes) -> None:
        finished = data.rfind(b"\n") + 1
        if finished:
            self._line += data[:finished]
            self.flush()
        self._line += data[finished:]
        if len(self._line) > _LONGEST_LINE:
            self.flush()

    def flush(self) -> None:
        if not self._line:
            return
        text = self._line.decode(errors="surrogateescape")
        self._line.clear()
        # The redactor masks a piece of a secret that stands beside the sign of a cut.
        before, after = _CUT * self._after_cut, _CUT * (not text.endswith("\n"))
        self._after_cut = bool(after)
        text = self._redact(before + text + after).removeprefix(before).removesuffix(after)
        text = without_passwords(text)
        # A full disk must not cost the conversation.
        with suppress(OSError):
            self._write(text.encode(errors="surrogateescape"))


def _log_writer(name: str, runtime: Runtime) -> Callable[[bytes], None]:
    def append(data: bytes) -> None:
        with (runtime.cwd / name).open("ab") as log:
            log.write(data)

    try:
        append(b"")
    except OSError as error:
        raise UsageError(f"{LOG_VARIABLE}: cannot write to {name}: {error.strerror}") from None
    return append


def _show(data: bytes) -> None:
    """Writes to standard error, since standard output may hold a report for another program."""
    sys.stderr.write(data.decode(errors="replace"))
    sys.stderr.flush()


class Printed:
    """Keeps the start and the end of what one conversation printed since the last `take`."""

    __slots__ = ("_data", "_is_cut")
    _START = PRINTED_BYTES // 4

    def __init__(self) -> None:
        self._data = bytearray()
        self._is_cut = False

    def add(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > PRINTED_BYTES:
            del self._data[self._START : self._START - PRINTED_BYTES]
            self._is_cut = True

    def take(self) -> str | None:
        data, is_cut = self._data, self._is_cut
        if not data:
            return None
        self._data, self._is_cut = bytearray(), False
        if is_cut:
            # Only whole words are kept, since half a secret would escape redaction.
            start = re.sub(rb"(?s)(.*\s)?\S*", rb"\1", data[: self._START], count=1)
            end = re.sub(rb"^\S*", b"", data[self._START :])
            data = bytearray(start + _CUT.encode() + end)
        return data.decode("utf-8", "replace").rstrip().strip("\n") or None


class Output:
    """Keeps a process's last lines for a fault, and copies its output to the log and terminal."""

    def __init__(self, runtime: Runtime) -> None:
        name = runtime.env.get(LOG_VARIABLE)
        self._copies = [_RedactedCopy(_log_writer(name, runtime), runtime.redact)] if name else []
        self._prompt: asyncio.TimerHandle | None = None
        self._shows_prompts = runtime.show_output and not runtime.env.get("GITHUB_ACTIONS")
        if runtime.show_output:
            self._copies.append(_RedactedCopy(_show, runtime.redact))
        for copy in self._copies:
            # The last line may never be ended.
            weakref.finalize(self, copy.flush)
        # This belongs to the conversation that is using the process.
        self.listener: Printed | None = None
        self._tail = b""
        self._cut = False

    def add(self, data: bytes) -> None:
        self._cut = self._cut or len(self._tail) + len(data) > TAIL_BYTES
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        for copy in self._copies:
            copy.add(data)
        if self._shows_prompts:
            if self._prompt is not None:
                self._prompt.cancel()
            loop = asyncio.get_running_loop()
            self._prompt = loop.call_later(_PROMPT_SECONDS, self._copies[-1].flush)
        if self.listener is not None:
            self.listener.add(data)

    def clear(self) -> None:
        self._tail, self._cut = b"", False

    def after(self, detail: str | None) -> str | None:
        """Returns a fault's detail, followed by the last lines printed."""
        tail = self._tail.decode("utf-8", "replace").rstrip()
        if self._cut:
            # The first line is incomplete, and half a secret would escape redaction.
            tail = "…\n" + tail.partition("\n")[2]
        tail = tail.strip("\n")
        return "\n\n".join(filter(None, (detail, tail and LAST_OUTPUT + tail))) or None
