"""What user code prints. It never reaches our own output, where it could be a workflow command."""

from contextlib import suppress
from pathlib import Path

from turngate.model.errors import UsageError
from turngate.model.protocols import Runtime

LOG_VARIABLE = "TURNGATE_AGENT_LOG"
TAIL_BYTES = 4096


def log_file(runtime: Runtime) -> Path | None:
    """The file that takes a copy of everything printed, if the user has named one."""
    name = runtime.env.get(LOG_VARIABLE)
    if not name:
        return None
    path = runtime.cwd / name
    try:
        path.open("ab").close()
    except OSError as error:
        raise UsageError(f"{LOG_VARIABLE}: cannot write to {name}: {error.strerror}") from None
    return path


class Output:
    """Keeps the last lines, for the detail of a fault."""

    def __init__(self, log: Path | None) -> None:
        self._log = log
        self._tail = b""
        self._cut = False

    def add(self, data: bytes) -> None:
        self._cut = self._cut or len(self._tail) + len(data) > TAIL_BYTES
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        if self._log is not None:
            # A full disk must not cost the conversation.
            with suppress(OSError), self._log.open("ab") as log:
                log.write(data)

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
