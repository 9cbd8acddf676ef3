"""Defines the errors that reach a user, and the fault that ends a conversation."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

# `stale` means that a regrade found no saved reply to the turn's present input.
FaultKind = Literal["crash", "timeout", "outage", "interrupted", "stale"]
# In a fault's detail, this line comes between the traceback and what the process last printed.
LAST_OUTPUT = "Last output:\n"


def without_last_output(detail: str | None) -> str | None:
    """Drops what was printed, which may not be meant for every reader of the repository."""
    return (detail or "").partition(LAST_OUTPUT)[0].rstrip() or None


class TurngateError(Exception):
    """An error whose message is meant for the user, with no traceback."""


class UsageError(TurngateError):
    """Bad input or usage. The message names the place and the cause; the exit code is 2."""


class MockBypassed(UsageError):
    """A tool that must not run has run, or cannot be kept from running. It stops the whole run."""


class Problem(Struct, frozen=True):
    """One thing wrong in a suite file."""

    file: str
    line: int | None
    cause: str
    case: str | None = None
    field: str | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return ": ".join(part for part in (place, self.case, self.field, self.cause) if part)


class SuiteError(UsageError):
    """Everything wrong in a suite, reported together."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class NoReply(Exception):
    """An agent, judge or other user code gave no answer.

    A `crash` is that code's own failure. Every other kind means "could not tell".
    It is `lasting` when trying again now is pointless, or has been done already.
    `status` is that of the HTTP response which caused it, if one did.
    """

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        detail: str | None = None,
        *,
        lasting: bool = False,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.detail = detail
        self.lasting = lasting
        self.status = status
