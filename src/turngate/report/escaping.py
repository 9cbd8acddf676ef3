"""Keeps other people's text from acting on a terminal, a log or a reader's eye."""

import re

# Controls, lone surrogates, bidi controls, and characters that hide text or that XML forbids.
# The two joiners stay: emoji and Persian need them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufdd0-\ufdef\ufeff\ufff9-\ufffb\ufffe\uffff]"
)
_BREAKS = re.compile(r"[\t\n\r]+")
# The Actions runner compares by culture, and so may read past a character of no width.
_NO_WIDTH = "[\u034f\u200b-\u200d\ufe00-\ufe0f\U000e0000-\U000e01ef]*"
_LEGACY_COMMAND = re.compile(f"(#{_NO_WIDTH}#)(?={_NO_WIDTH}\\[)")
_COMMAND = re.compile(f"^([^\\S\\n]*{_NO_WIDTH}:)(?={_NO_WIDTH}:)", re.MULTILINE)


def _spell(match: re.Match[str]) -> str:
    point = ord(match[0])
    return f"\\x{point:02x}" if point < 0x100 else f"\\u{point:04x}"


def visible(text: str) -> str:
    """Spells out what would not show, as `\\x1b`. Tabs and line feeds stay."""
    return _HIDDEN.sub(_spell, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return visible(_BREAKS.sub(" ", text))


def without_commands(text: str) -> str:
    """Breaks up `::command::` at the start of a line and `##[command]` anywhere."""
    return _COMMAND.sub(r"\1 ", _LEGACY_COMMAND.sub(r"\1 ", text))


def plain_line(text: str) -> str:
    """One line that is safe for a terminal and for an Actions log."""
    return without_commands(one_line(text))


def inert_json(document: str) -> str:
    """The same JSON value, written so that it is safe to print or to put in a script element."""
    document = _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", document)
    return _LEGACY_COMMAND.sub(lambda match: match[0][:-1] + "\\u0023", document).replace(
        "<", "\\u003c"
    )
