"""A run's paid-for work, saved as it finishes, so that a killed run can be resumed."""

import json
import sys
from collections.abc import Collection, Mapping
from io import FileIO
from pathlib import Path

import msgspec
from msgspec import Struct, field

from turngate.errors import UsageError
from turngate.results.atomic import cannot_write
from turngate.results.evidence import Evidence
from turngate.results.recording import Recording, Replay
from turngate.results.transcript import TurnTranscript
from turngate.suite.fields import Record
from turngate.text import first_few
from turngate.version import SCHEMA_VERSION

# Names the variables that the user knows to have no bearing on the agent.
IGNORE_VARIABLE = "TURNGATE_RESUME_IGNORE"


class JournalEntry(Struct, frozen=True, omit_defaults=True):
    """One line: a finished conversation, its recording, or a judge's verdict."""

    case: str = ""
    trial: int = 0
    confirming: bool = False
    turns: tuple[TurnTranscript, ...] = ()
    replay: Replay | None = None
    evidence: Evidence | None = None
    recording: Recording | None = None
    redactions: dict[str, tuple[str, ...]] = field(default_factory=dict)


class Journal(Struct):
    path: Path
    file: FileIO
    # What the run being resumed had finished.
    earlier: list[JournalEntry] = field(default_factory=list)
    # Where an interrupted run's journal went, when this run does not resume it.
    set_aside: Path | None = None

    @classmethod
    def open(
        cls,
        output: Path,
        conditions: Mapping[str, str],
        *,
        resume: bool,
        ignored: Collection[str] = (),
    ) -> "Journal":
        """Opens the journal beside `output`. To resume, it must have these named digests."""
        path = output.with_name(output.name + ".journal")
        try:
            journal = cls(path, _open_alone(path))
            try:
                journal._begin(conditions, ignored, resume)
            except BaseException:
                journal.close()
                raise
        except OSError as error:
            raise cannot_write(path, error) from error
        return journal

    def append(self, entry: JournalEntry) -> None:
        try:
            self._write(msgspec.json.encode(entry, enc_hook=_model_as_json))
        except OSError as error:
            raise UsageError(
                f"{cannot_write(self.path, error)}. The run has stopped; make room, and "
                "--resume keeps the conversations that had finished"
            ) from error

    def close(self, *, finished: bool = False) -> None:
        """Closes the journal, and deletes it unless it has work that no results file has."""
        if self.file.closed:
            return
        self.file.seek(0)
        self.file.readline()
        has_work = bool(self.file.read(1))
        self.file.close()
        if finished or not has_work:
            self.path.unlink(missing_ok=True)

    def _begin(self, conditions: Mapping[str, str], ignored: Collection[str], resume: bool) -> None:
        self.file.seek(0)
        # A kill can cut the last line short; that conversation counts as in flight.
        *lines, _ = self.file.readall().split(b"\n")
        if resume and lines:
            self._check_header(lines[0], conditions, ignored)
            self.earlier = [self._entry(line, number) for number, line in enumerate(lines[1:], 2)]
            self.file.truncate(sum(len(line) + 1 for line in lines))
            return
        if len(lines) > 1:
            self.file.close()
            self.set_aside = self.path.replace(self.path.with_suffix(".old.journal"))
            self.file = _open_alone(self.path)
        self.file.truncate(0)
        self._write(json.dumps({"journal": SCHEMA_VERSION, "conditions": conditions}).encode())

    def _check_header(self, line: bytes, now: Mapping[str, str], ignored: Collection[str]) -> None:
        try:
            header = dict(json.loads(line))
            then = dict(header.get("conditions", {}))
        except (ValueError, TypeError):
            raise self._cannot_resume("this is not a journal") from None
        if header.get("journal") != SCHEMA_VERSION or not then:
            raise self._cannot_resume("another version of Turngate wrote this journal")
        names = (name for name in {**now, **then} if name not in ignored)
        if changed := [name for name in names if now.get(name) != then.get(name)]:
            cause = f"changed since the interrupted run: {first_few(changed)}"
            # A dollar sign marks a variable of the environment.
            if all(name.startswith("$") for name in changed):
                listed = ",".join(name[1:] for name in changed)
                cause += f". If the agent does not depend on that, set {IGNORE_VARIABLE}={listed}"
            raise self._cannot_resume(cause)

    def _entry(self, line: bytes, number: int) -> JournalEntry:
        try:
            return msgspec.json.decode(line, type=JournalEntry, dec_hook=_model_from_json)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._cannot_resume(f"line {number} is damaged; delete it") from None

    def _cannot_resume(self, cause: str) -> UsageError:
        return UsageError(f"{self.path}: cannot resume: {cause}. Without --resume, all runs anew")

    def _write(self, line: bytes) -> None:
        # Unbuffered: once the kernel has the line, it survives our being killed.
        rest = memoryview(line + b"\n")
        while rest:
            rest = rest[self.file.write(rest) :]


def _model_as_json(model: Record) -> msgspec.Raw:
    return msgspec.Raw(model.model_dump_json(exclude_defaults=True))


def _model_from_json(kind: type[Record], fields: object) -> Record:
    return kind.model_validate(fields)


def _open_alone(path: Path) -> FileIO:
    file = FileIO(path, "a+")
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise UsageError(
                f"{path}: another run is writing these results; give this one its own -o FILE"
            ) from None
        except OSError:
            pass  # Some network file systems have no locks.
    return file
