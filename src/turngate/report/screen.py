"""Lines for a terminal: wrapped by the width that characters take, and coloured if wanted."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal

from turngate.report.escaping import one_line, visible, without_commands
from turngate.report.wording import spans

Style = Literal["", "bold", "dim", "red", "green", "yellow", "value"]
Piece = tuple[str, Style]

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33", "value": "36"}
_WORDS = re.compile(r" +|[^ ]+")
_NARROWEST = 20
_DOT: Piece = (" · ", "dim")


def _character_width(character: str) -> int:
    if character == "\ufe0f":
        # It turns the narrow character before it into a wide emoji.
        return 1
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def text_width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _cut(word: str, room: int) -> Iterator[str]:
    start = used = 0
    for index, character in enumerate(word):
        width = 1 if character.isascii() else _character_width(character)
        if used + width > room:
            yield word[start:index]
            start, used = index, 0
        used += width
    yield word[start:]


def _words(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Runs of spaces, and the words between them. A word may change style midway."""
    word: list[Piece] = []
    for text, style in pieces:
        for token in _WORDS.findall(text):
            if token[0] != " ":
                word.append((token, style))
                continue
            if word:
                yield word
                word = []
            yield [(token, style)]
    if word:
        yield word


def _wrap(pieces: list[Piece], room: int) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    used = 0
    for word in _words(pieces):
        width = sum(text_width(text) for text, _ in word)
        is_space = word[0][0][0] == " "
        if used + width > room and line and not is_space:
            yield line
            line, used = [], 0
        if is_space or width <= room:
            line += word
            used += width
            continue
        for text, style in word:
            for part in _cut(text, room):
                if used + text_width(part) > room:
                    yield line
                    line, used = [], 0
                line.append((part, style))
                used += text_width(part)
    yield line


class Screen:
    def __init__(self, width: int, color: bool) -> None:
        # One column is kept for the space that breaks up a workflow command.
        self.width = max(width, _NARROWEST) - 1
        self._color = color
        self._lines: list[str] = []

    def sentence(self, sentence: str, style: Style = "") -> list[Piece]:
        """Values are coloured, or keep their marks where there is no colour."""
        if not self._color:
            return [(sentence, style)]
        return [(text, "value" if is_value else style) for text, is_value in spans(sentence)]

    def line(self, indent: int, *pieces: Piece, lead: Piece = ("", "")) -> None:
        """Further lines hang under the end of `lead`."""
        lead = (one_line(lead[0]), lead[1])
        if self.width < 50:
            indent //= 2
        hang = indent + text_width(lead[0])
        body = [(without_commands(one_line(text)), style) for text, style in pieces if text]
        if hang > self.width // 2:
            body, lead, hang = [lead, *body], ("", ""), indent
        room = self.width - hang
        fits = sum(text_width(text) for text, _ in body) <= room
        for number, line in enumerate([body] if fits else _wrap(body, room)):
            start: list[Piece] = [(" " * hang, "")] if number else [(" " * indent, ""), lead]
            self._lines.append(self._paint([*start, *line]))

    def series(self, indent: int, sentences: Iterable[str]) -> None:
        """Short sentences with dots between them. Lines break at the dots where they can."""
        line: list[Piece] = []
        for pieces in map(self.sentence, sentences):
            joined = [*line, _DOT, *pieces] if line else pieces
            if line and indent + sum(text_width(text) for text, _ in joined) > self.width:
                self.line(indent, *line)
                joined = pieces
            line = joined
        if line:
            self.line(indent, *line)

    def block(self, indent: int, text: str, style: Style = "", lead: Piece = ("", "")) -> None:
        """Text whose own line breaks are kept."""
        for line in visible(text).expandtabs(4).split("\n"):
            self.line(indent, (line, style), lead=lead)
            lead = (" " * text_width(one_line(lead[0])), "")

    def unwrapped(self, text: str, style: Style = "") -> None:
        """For a command, which must paste as one line."""
        self._lines.append(self._paint([(one_line(text), style)]))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def _paint(self, pieces: list[Piece]) -> str:
        while pieces and not pieces[-1][0].strip(" "):
            pieces.pop()
        if not self._color:
            return "".join(text for text, _ in pieces).rstrip(" ")
        merged: list[Piece] = []
        for text, style in pieces:
            if merged and merged[-1][1] == style:
                text = merged.pop()[0] + text
            merged.append((text, style))
        return "".join(
            f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and text else text
            for text, style in merged
        )

    def text(self) -> str:
        return without_commands("\n".join(self._lines).rstrip("\n")) + "\n"
