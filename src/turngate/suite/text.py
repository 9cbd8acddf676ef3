"""A file's bytes as text, however an editor or a spreadsheet saved them."""

import codecs
import stat
from pathlib import Path

from turngate import limits
from turngate.suite.document import Document
from turngate.suite.nodes import Unreadable
from turngate.suite.wording import closest, mebibytes

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LFS_POINTER = b"version https://git-lfs."


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            raise Unreadable(None, "is a folder, not a file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise Unreadable(None, f"no such file{_neighbour(path)}") from None
    except (OSError, ValueError) as error:
        raise Unreadable(None, f"cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > limit:
        raise Unreadable(None, f"is larger than the limit of {mebibytes(limit)}")
    if data.startswith(_LFS_POINTER):
        raise Unreadable(None, "is a Git LFS pointer; fetch the file with `git lfs pull`")
    return data


def read_text(document: Document, *, from_spreadsheet: bool = False) -> str:
    """The text, with no byte-order mark and every line ending in `\\n`."""
    data = read_bytes(document.path, limits.SUITE_FILE_BYTES)
    if data.startswith(_WORKBOOK_STARTS):
        raise Unreadable(None, 'is a workbook or an archive, not text; save it as "CSV UTF-8"')
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        if not (from_spreadsheet and encoding == "utf-8"):
            raise Unreadable(line, f"is not {encoding.upper()} text; save it as UTF-8") from None
        text = _windows_text(data, line)
        advice = 'if letters look wrong, save it as "CSV UTF-8"'
        document.notice(None, f"is not UTF-8, so it was read as Windows-1252; {advice}", line)
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if text.startswith("```"):
        raise Unreadable(1, "starts with a Markdown code fence; remove the ``` lines")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of its first character.
    if len(data) >= 2 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def _windows_text(data: bytes, line: int) -> str:
    # Text that is partly UTF-8 would be garbled, whichever way it were read.
    if data.decode("utf-8", "ignore").isascii():
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    raise Unreadable(line, 'is not UTF-8 text; save it as "CSV UTF-8"')


def _neighbour(path: Path) -> str:
    try:
        guess = closest(path.name, [entry.name for entry in path.parent.iterdir()])
    except OSError:
        return ""
    return f'; did you mean "{guess}"?' if guess and guess != path.name else ""
