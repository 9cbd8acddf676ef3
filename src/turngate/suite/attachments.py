"""Files sent with a turn: where they are, what they are, and a digest of what they hold."""

import os
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from turngate import limits
from turngate.suite.document import Document
from turngate.suite.nodes import Node, Unreadable
from turngate.suite.text import read_bytes
from turngate.suite.wording import quote

_TYPES = {".pdf": "pdf", **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), "image")}
_TEXT_ENDINGS = (".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xml", ".html")
_WEB = ("http://", "https://")


def complete_attachment(values: dict[str, Any], node: Node, document: Document) -> str | None:
    if "url" not in values and values.get("path", "").startswith(_WEB):
        values["url"] = values.pop("path")
    if ("path" in values) == ("url" in values):
        return "needs `path` or `url`, and only one of them"
    try:
        if "url" in values:
            _complete_address(values)
        else:
            _complete_file(values, document)
    except Unreadable as error:
        return f"{quote(values.get('url') or values['path'])}: {error.cause}"
    return None


def _complete_address(values: dict[str, Any]) -> None:
    try:
        address = urlsplit(values["url"])
    except ValueError as error:
        raise Unreadable(None, f"is not an address: {error}") from None
    if address.scheme not in ("http", "https") or not address.netloc:
        raise Unreadable(None, "is not an http or https address")
    ending = PurePosixPath(address.path).suffix.lower()
    if "type" not in values and ending not in (*_TYPES, *_TEXT_ENDINGS):
        raise Unreadable(None, "its ending does not tell its type; add `type`: text, image or pdf")
    values.setdefault("type", _TYPES.get(ending, "text"))


def _complete_file(values: dict[str, Any], document: Document) -> None:
    reading = document.reading
    path = document.attachment_folder / values["path"]
    kind = values.setdefault("type", _TYPES.get(path.suffix.lower(), "text"))
    if (path, kind) not in reading.digests:
        reading.digests[path, kind] = _digest(path, kind)
    values["digest"] = reading.digests[path, kind]
    # An included file names its attachments from its own folder; a run starts from the suite's.
    if document.attachment_folder != reading.folder and not Path(values["path"]).is_absolute():
        real = os.path.relpath(path.parent.resolve() / path.name, reading.folder.resolve())
        values["path"] = Path(real).as_posix()


def _digest(path: Path, kind: str) -> str:
    import hashlib

    data = read_bytes(path, limits.ATTACHMENT_BYTES)
    if kind == "text":
        if b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
            known = "text, a PDF, or a PNG, JPEG, GIF or WebP image"
            raise Unreadable(None, f"is not text; a turn can carry {known}")
        # Git changes line endings on checkout, which must not look like an edited turn.
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()
