"""Reads server-sent events, as the WHATWG HTML standard defines them."""

import codecs
import re

from msgspec import Struct

_LINE_END = re.compile(r"\r\n|\r|\n")


class ServerEvent(Struct, frozen=True):
    name: str
    data: str


class EventParser:
    """Turns bytes into events. How the bytes are cut into chunks makes no difference."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line: list[str] = []
        self._after_carriage_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        return self._read(self._decoder.decode(chunk))

    def finish(self) -> list[ServerEvent]:
        """Returns the last event of a body that ended without its closing blank line.

        The standard drops it. Many small servers write one, and it is often the answer.
        """
        return self._read(self._decoder.decode(b"", final=True)) + self._read("\r\r")

    def _read(self, text: str) -> list[ServerEvent]:
        if not text:
            return []
        if self._after_carriage_return:
            text = text.removeprefix("\n")
        self._after_carriage_return = text.endswith("\r")
        *lines, rest = _LINE_END.split(text)
        if lines:
            lines[0] = "".join(self._line) + lines[0]
            self._line.clear()
        self._line.append(rest)
        return [event for line in lines if (event := self._read_line(line))]

    def _read_line(self, line: str) -> ServerEvent | None:
        if not line:
            name, data = self._name or "message", self._data
            self._name, self._data = "", []
            return ServerEvent(name, "\n".join(data)) if data else None
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.removeprefix(" ")
        return None
