"""Writes that leave either the old file or the new one, never a part."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from turngate.errors import UsageError


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    chunks = (data,) if isinstance(data, bytes) else data
    try:
        if is_stream(path):
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(_target(path), chunks)
    except OSError as error:
        raise cannot_write(path, error) from error


def check_writable(path: Path) -> None:
    """Finds a bad output path before any money is spent. It makes the missing folders."""
    try:
        if path.is_dir():
            raise UsageError(f"{path}: cannot write: it is a folder; name a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"{path}: cannot write: the file is read-only")
        if not is_stream(path):
            probe = _draft_of(_target(path))
            try:
                probe.write_bytes(b"\n")
            finally:
                probe.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error


def is_stream(path: Path) -> bool:
    """Tells whether it is a device or pipe, such as /dev/stdout, which a rename would destroy."""
    return path.exists() and not path.is_file() and not path.is_dir()


def cannot_write(path: Path, error: OSError) -> UsageError:
    cause = error.strerror or str(error)
    if isinstance(error, FileExistsError | NotADirectoryError):
        cause = "a part of its path is a file, not a folder"
    return UsageError(f"{path}: cannot write: {cause}")


def _target(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")


def _replace(target: Path, chunks: Iterable[bytes]) -> None:
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
