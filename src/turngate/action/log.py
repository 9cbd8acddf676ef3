"""Writes a step's log lines, annotations, summary and outputs for GitHub's runner."""

import os
import secrets
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from turngate.report.escaping import plain_line
from turngate.secrets.redaction import Redactor

# The runner keeps no more than these from one step.
ANNOTATIONS_PER_LEVEL = 10
ANNOTATION_CHARACTERS = 4_000
# Past 1 MiB the runner drops the whole summary.
SUMMARY_BYTES = 1_000_000


class StepLog:
    """The runner obeys lines such as `::error::`, so no text is printed as it came."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.redactor = Redactor.from_environment(env)
        self._env = env
        self._annotations: Counter[str] = Counter()

    def say(self, text: str) -> None:
        for line in self.redactor.text(text).split("\n"):
            indent = " " * (len(line) - len(line.lstrip(" ")))
            print(indent + plain_line(line), flush=True)

    def notice(self, message: str) -> None:
        self.annotate("notice", message)

    def warn(self, message: str) -> None:
        self.annotate("warning", message)

    def error(self, message: str) -> None:
        self.annotate("error", message)

    def annotations_left(self, level: str) -> int:
        return ANNOTATIONS_PER_LEVEL - self._annotations[level]

    def annotate(
        self,
        level: str,
        message: str,
        *,
        title: str = "Turngate",
        file: str | None = None,
        line: int | None = None,
        end_line: int | None = None,
    ) -> None:
        self._annotations[level] += 1
        lines = {"line": line, "endLine": None if end_line == line else end_line} if file else {}
        place = {"file": file, **lines, "title": title}
        properties = ",".join(
            f"{name}={_escape_property(plain_line(self.redactor.text(str(value))))}"
            for name, value in place.items()
            if value is not None
        )
        text = "\n".join(map(plain_line, self.redactor.text(message).split("\n")))
        print(f"::{level} {properties}::{_escape(text[:ANNOTATION_CHARACTERS])}", flush=True)

    @contextmanager
    def commands_off(self) -> Iterator[None]:
        """Has the runner ignore commands while other people's code can print.

        The runner reads stdout and stderr in no fixed order, so they are joined meanwhile.
        """
        token = secrets.token_hex(16)
        sys.stderr.flush()
        print(f"::stop-commands::{token}", flush=True)
        standard_error = os.dup(2)
        os.dup2(1, 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(standard_error, 2)
            os.close(standard_error)
            # What was printed last may not have ended its line.
            print(f"\n::{token}::", flush=True)

    def add_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown.rstrip("\n") + "\n\n")

    def set_output(self, name: str, value: str) -> None:
        if "\n" in value or "\r" in value:
            delimiter = f"turngate-{secrets.token_hex(16)}"
            self._append("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{value}\n{delimiter}\n")
        else:
            self._append("GITHUB_OUTPUT", f"{name}={value}\n")

    def _append(self, variable: str, text: str) -> None:
        if path := self._env.get(variable):
            with Path(path).open("a", encoding="utf-8", errors="replace", newline="") as file:
                file.write(text)


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
