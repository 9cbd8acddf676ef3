"""Lines for a terminal, which rich measures, wraps and colours.

rich takes 30 ms to import, so each part of it is imported by the first line that needs it.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from turngate.report.escaping import one_line, visible, without_commands
from turngate.report.sentences import spans

if TYPE_CHECKING:
    from rich.console import Console

# A text, and its style as rich spells it. The text is never read as markup.
Piece = tuple[str, str]

VALUE = "cyan"
_NARROWEST = 20
_DOT = (" · ", "dim")


def _cells(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def _fits(pieces: Iterable[Piece], room: int) -> bool:
    text = "".join(text for text, _ in pieces)
    # No character takes more columns than bytes.
    return len(text.encode(errors="replace")) <= room or _cells(text) <= room


class Screen:
    def __init__(self, width: int, color: bool) -> None:
        # One column is kept for the space that breaks up a workflow command.
        self.width = max(width, _NARROWEST) - 1
        self._color = color
        self._lines: list[str] = []

    def line(self, indent: int, *pieces: Piece, lead: Piece = ("", "")) -> None:
        """Adds a line. If it wraps, the rest hangs under the end of `lead`."""
        margin = " " * (indent // 2 if self.width < 50 else indent)
        start = [(margin, ""), (one_line(lead[0]), lead[1])]
        body = [(without_commands(one_line(text)), style) for text, style in pieces]
        if _fits(start + body, self.width):
            self._add(start + body)
            return
        if not _fits(start, self.width // 2):
            body.insert(0, start.pop())
        hang = sum(_cells(text) for text, _ in start)
        for line in self._wrap(body, self.width - hang):
            self._add(start + line)
            start = [(" " * hang, "")]

    def sentence(self, indent: int, text: str, style: str = "", lead: Piece = ("", "")) -> None:
        self.line(indent, *self._marked(text, style), lead=lead)

    def series(self, indent: int, sentences: Iterable[str]) -> None:
        """Adds short sentences with dots between them. Lines break at the dots where they can."""
        line: list[Piece] = []
        for pieces in map(self._marked, sentences):
            joined = [*line, _DOT, *pieces] if line else pieces
            if line and not _fits(joined, self.width - indent):
                self.line(indent, *line)
                joined = pieces
            line = joined
        if line:
            self.line(indent, *line)

    def block(self, indent: int, text: str, style: str = "", lead: Piece = ("", "")) -> None:
        """Adds text whose own line breaks are kept."""
        for line in visible(text).expandtabs(4).split("\n"):
            self.line(indent, (line, style), lead=lead)
            lead = (" " * _cells(one_line(lead[0])), "")

    def unwrapped(self, text: str) -> None:
        """Adds a command, which must paste as one line."""
        self._lines.append(one_line(text))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def text(self) -> str:
        return without_commands("\n".join(self._lines).rstrip("\n")) + "\n"

    def _marked(self, sentence: str, style: str = "") -> list[Piece]:
        """Values are coloured, or keep their backticks where there is no colour."""
        if not self._color:
            return [(sentence, style)]
        return [(text, VALUE if is_value else style) for text, is_value in spans(sentence)]

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console()

    def _wrap(self, pieces: list[Piece], room: int) -> Iterator[list[Piece]]:
        from rich.text import Text

        for line in Text.assemble(*pieces).wrap(self._console, room):
            line.rstrip()
            if line:
                yield [(part.text, str(part.style or "")) for part in line.render(self._console)]

    def _add(self, pieces: list[Piece]) -> None:
        while pieces and not pieces[-1][0].strip(" "):
            pieces.pop()
        texts = (text for text, _ in pieces)
        if self._color:
            from rich.style import Style

            texts = (Style.parse(style).render(text) for text, style in pieces)
        self._lines.append("".join(texts).rstrip(" "))
