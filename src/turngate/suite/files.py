"""Reads the bytes or the text of a file that a suite is made of or names."""

import io
import json
import stat
from pathlib import Path

from turngate import limits
from turngate.suite.messages import closest, in_quotes
from turngate.suite.syntax.nodes import Unreadable

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LFS_POINTER = b"version https://git-lfs."


def read_bytes(path: Path, limit: int = limits.SUITE_FILE_BYTES) -> bytes:
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            raise Unreadable(None, "is a folder, not a file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise Unreadable(None, f"no such file{_similar_name(path)}") from None
    except (OSError, ValueError) as error:
        raise Unreadable(None, f"cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > limit:
        raise Unreadable(None, f"is larger than the limit of {limit / limits.MIB:g} MiB")
    if data.startswith(_LFS_POINTER):
        raise Unreadable(None, "is a Git LFS pointer; fetch the file with `git lfs pull`")
    return data


def read_text(path: Path, *, is_sheet: bool = False) -> str:
    """Returns a file's text, with every line ending in `\\n`."""
    data = read_bytes(path)
    if data.startswith(_WORKBOOK_STARTS):
        raise Unreadable(None, 'is a workbook or an archive, not text; save it as "CSV UTF-8"')
    # As `json.loads` decodes bytes. YAML's specification has the same rule.
    encoding = "utf-8-sig" if is_sheet else json.detect_encoding(data)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        form = '"CSV UTF-8"' if is_sheet else "UTF-8"
        raise Unreadable(line, f"is not UTF-8 text; save it as {form}") from None
    if text.startswith("```"):
        raise Unreadable(1, "starts with a Markdown code fence; remove the ``` lines")
    return text


def file_problem(name: str, folder: Path) -> str | None:
    """Says why a file that the agent needs is unreadable, if that can be known before a run."""
    try:
        if "${" not in name:
            read_bytes(folder / name)
    except Unreadable as error:
        return f"{in_quotes(name)}: {error.cause}"
    return None


def _similar_name(path: Path) -> str:
    try:
        guess = closest(path.name, [entry.name for entry in path.parent.iterdir()])
    except OSError:
        return ""
    return f'; did you mean "{guess}"?' if guess and guess != path.name else ""
