"""What user code prints. It never reaches our own output, where it could be a workflow command."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from turngate.errors import UsageError
from turngate.processes.runtime import Runtime

LOG_VARIABLE = "TURNGATE_AGENT_LOG"
TAIL_BYTES = 4096
_LONGEST_HELD_LINE = 1 << 20
_CUT = "…"


class LogFile:
    """One process's way into the log. It writes whole lines, as a secret may come in two parts."""

    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self._path, self._redact = path, redact
        self._line = bytearray()
        self._after_cut = False

    def add(self, data: bytes) -> None:
        finished = data.rfind(b"\n") + 1
        if finished:
            self._line += data[:finished]
            self.flush()
        self._line += data[finished:]
        if len(self._line) > _LONGEST_HELD_LINE:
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
        # A full disk must not cost the conversation.
        with suppress(OSError), self._path.open("ab") as log:
            log.write(text.encode(errors="surrogateescape"))


def log_file(runtime: Runtime) -> LogFile | None:
    """The file that takes a copy of everything printed, if the user has named one."""
    name = runtime.env.get(LOG_VARIABLE)
    if not name:
        return None
    path = runtime.cwd / name
    try:
        path.open("ab").close()
    except OSError as error:
        raise UsageError(f"{LOG_VARIABLE}: cannot write to {name}: {error.strerror}") from None
    return LogFile(path, runtime.redact)


class Output:
    """Keeps the last lines, for the detail of a fault."""

    def __init__(self, log: LogFile | None) -> None:
        self._log = log
        if log is not None:
            # The last line may never be ended.
            weakref.finalize(self, log.flush)
        self._tail = b""
        self._cut = False

    def add(self, data: bytes) -> None:
        self._cut = self._cut or len(self._tail) + len(data) > TAIL_BYTES
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        if self._log is not None:
            self._log.add(data)

    def clear(self) -> None:
        self._tail, self._cut = b"", False

    def tail(self) -> str:
        text = self._tail.decode("utf-8", "replace").rstrip()
        if self._cut:
            # The first line is incomplete, and half a secret would escape redaction.
            text = "…\n" + text.partition("\n")[2]
        return text.strip("\n")

    def after(self, detail: str | None) -> str | None:
        """A fault's detail, followed by the last lines printed."""
        tail = self.tail()
        parts = (detail, f"Last output:\n{tail}" if tail else None)
        return "\n\n".join(part for part in parts if part) or None
