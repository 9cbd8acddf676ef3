"""A file of a suite, edited so that every byte outside the edits stays as it was."""

import codecs
import difflib
import json
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from turngate.accept.spelling import Splice
from turngate.suite.syntax.nodes import Cell

_LINE_END = re.compile(r"\r\n?|\n")


class FileEdit(Struct, frozen=True):
    file: "SuiteFile"
    # The splice counts from the start of this cell's text, if there is one.
    cell: Cell | None
    splice: Splice
    line: int

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.line}"


class SuiteFile:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.data = path.read_bytes()
        # A codec of a stated byte order keeps the byte order mark as the text's first character.
        self._encoding = json.detect_encoding(self.data).removesuffix("-sig")
        if self._encoding in ("utf-16", "utf-32"):
            self._encoding += "-le" if self.data.startswith(codecs.BOM_LE) else "-be"
        self._raw = self.data.decode(self._encoding)
        self._mark = self._raw[: self._raw.startswith("\ufeff")]
        # The text as the loader reads it, which is what spans count in.
        self.text = _LINE_END.sub("\n", self._raw.removeprefix(self._mark))

    def text_of(self, cell: Cell | None) -> str:
        return self.text if cell is None else self._read(cell)[1].strip()

    def line_at(self, index: int) -> int:
        return bisect_left(self._line_starts, index + 1)

    def draft(self, edits: Iterable[FileEdit]) -> str:
        return _spliced(self.text, self._splices(edits))

    def edited(self, edits: Iterable[FileEdit]) -> bytes:
        return self._edited_raw(edits).encode(self._encoding)

    def diff(self, edits: Iterable[FileEdit]) -> str:
        """Returns a unified diff that `git apply` and `patch -p1` take."""
        old, new = (re.findall(r".*\n|.+", raw) for raw in (self._raw, self._edited_raw(edits)))
        lines = difflib.unified_diff(old, new, f"a/{self.name}", f"b/{self.name}")
        ending = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + ending for line in lines)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self.text))]

    def _edited_raw(self, edits: Iterable[FileEdit]) -> str:
        ends = _LINE_END.findall(self._raw) or ["\n"]
        starts = [len(self._mark), *(end.end() for end in _LINE_END.finditer(self._raw))]

        def in_raw(index: int) -> int:
            line = self.line_at(index) - 1
            return starts[line] + index - self._line_starts[line]

        def moved(splice: Splice) -> Splice:
            end = ends[min(self.line_at(splice.start), len(ends)) - 1]
            return Splice(in_raw(splice.start), in_raw(splice.end), splice.text.replace("\n", end))

        return _spliced(self._raw, map(moved, self._splices(edits)))

    def _splices(self, edits: Iterable[FileEdit]) -> list[Splice]:
        by_cell: dict[Cell | None, list[Splice]] = {}
        for edit in edits:
            by_cell.setdefault(edit.cell, []).append(edit.splice)
        in_text = by_cell.pop(None, [])
        for cell, splices in by_cell.items():
            in_text += self._in_cell(cell, splices) if cell else ()
        return in_text

    def _in_cell(self, cell: Cell, splices: list[Splice]) -> list[Splice]:
        """Turns splices of a cell's text into splices of the file, adding quotes where needed."""
        field, content = self._read(cell)
        lead = len(content) - len(content.lstrip())
        is_quoted = field["quoted"] is not None
        start, end = field.span("quoted" if is_quoted else "bare")
        needs_quotes = not is_quoted and any({*s.text} & {cell.separator, '"'} for s in splices)
        if needs_quotes:
            text = content[:lead] + _spliced(content[lead:], splices)
            return [Splice(start, end, '"' + text.replace('"', '""') + '"')]

        def in_file(index: int) -> int:
            return start + lead + index + is_quoted * content.count('"', 0, lead + index)

        return [
            Splice(in_file(s.start), in_file(s.end), s.text.replace('"', '""')) for s in splices
        ]

    def _read(self, cell: Cell) -> tuple[re.Match[str], str]:
        """Finds a cell as it is written, which the `csv` module does not tell, and its content."""
        bare = f"[^{re.escape(cell.separator)}\\n]*"
        fields = re.compile(f' *+(?:"(?P<quoted>(?:[^"]|"")*+)"|(?P<bare>{bare}))')
        position = self._line_starts[cell.line - 1]
        for _ in range(cell.column + 1):
            field = fields.match(self.text, position)
            assert field is not None
            position = field.end() + 1
        assert field is not None
        return field, field["bare"] or (field["quoted"] or "").replace('""', '"')


def _spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, reached = [], 0
    for splice in sorted(splices, key=lambda each: (each.start, each.end, each.text)):
        parts += [text[reached : splice.start], splice.text]
        reached = splice.end
    return "".join([*parts, text[reached:]])
