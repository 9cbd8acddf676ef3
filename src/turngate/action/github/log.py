"""The step's log, where the runner takes some lines for commands."""

import os
import secrets
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# The runner keeps no more than these from one step.
ANNOTATIONS_PER_LEVEL = 10
ANNOTATION_CHARACTERS = 4_000


class Log:
    def __init__(self, clean_line: Callable[[str], str], redact: Callable[[str], str]) -> None:
        """`clean_line` makes any text one line that holds no command."""
        self._clean_line = clean_line
        self._redact = redact
        self._annotations: Counter[str] = Counter()

    def say(self, text: str) -> None:
        for line in self._redact(text).split("\n"):
            indent = " " * (len(line) - len(line.lstrip(" ")))
            _print(indent + self._clean_line(line))

    def notice(self, message: str) -> None:
        self.annotate("notice", message)

    def warn(self, message: str) -> None:
        self.annotate("warning", message)

    def error(self, message: str) -> None:
        self.annotate("error", message)

    def room(self, level: str) -> int:
        return ANNOTATIONS_PER_LEVEL - self._annotations[level]

    def annotate(
        self,
        level: str,
        message: str,
        *,
        title: str = "Turngate",
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        self._annotations[level] += 1
        place = {"file": file, "line": line if file else None, "title": title}
        properties = ",".join(
            f"{name}={_escape_property(self._clean_line(self._redact(str(value))))}"
            for name, value in place.items()
            if value is not None
        )
        text = "\n".join(map(self._clean_line, self._redact(message).split("\n")))
        _print(f"::{level} {properties}::{_escape(text[:ANNOTATION_CHARACTERS])}")

    @contextmanager
    def commands_off(self) -> Iterator[None]:
        """For while other people's code can print.

        The runner reads the two streams in no fixed order, so for this while they are one.
        """
        token = secrets.token_hex(16)
        sys.stderr.flush()
        _print(f"::stop-commands::{token}")
        standard_error = os.dup(2)
        os.dup2(1, 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(standard_error, 2)
            os.close(standard_error)
            # What was printed last may not have ended its line.
            _print(f"\n::{token}::")


def _print(line: str) -> None:
    print(line, flush=True)


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
