"""Says where a guilty hunk stands, and takes its first lines for the reports."""

from collections.abc import Sequence
from contextlib import suppress

from turngate.baselines.git import GitError
from turngate.control.bisect.hunks import Hunk, Version
from turngate.control.bisect.setting import SearchSetting
from turngate.results.searches import GuiltyEdit
from turngate.secrets.redaction import Redactor
from turngate.text import counted, shorten

_SHOWN_LINES, _LINE_CHARACTERS = 3, 200


def excerpt_of(hunk: Hunk, setting: SearchSetting, redactor: Redactor) -> GuiltyEdit:
    shown = None
    if setting.shown_commit is not None:
        with suppress(GitError):
            data = setting.base.repository.read_file(setting.shown_commit, hunk.file.name)
            shown = None if data is None else Version(data, "file")
    first, last = hunk.place(shown)
    diff = (*_lines("-", hunk.removed, redactor), *_lines("+", hunk.added, redactor))
    name = hunk.file.name.encode(errors="replace").decode()
    return GuiltyEdit(file=name, line=first, end_line=last, diff=diff)


def _lines(sign: str, lines: Sequence[bytes], redactor: Redactor) -> list[str]:
    # Secrets are masked first, since a part of one would no longer be found.
    texts = redactor.text(b"".join(lines).decode(errors="replace")).splitlines()
    shown = [sign + shorten(text, _LINE_CHARACTERS) for text in texts[:_SHOWN_LINES]]
    more = len(texts) - _SHOWN_LINES
    return [*shown, f"{sign}… and {counted(more, 'more line')}"] if more > 0 else shown
