"""Puts other people's text into GitHub Markdown so that it stays text."""

import re
from urllib.parse import quote as percent_encode

from turngate.report.escaping import one_line, visible, without_commands
from turngate.report.sentences import code_span, longest_ticks, spans

# Stands for `|` in a code span until `finish` sees whether its line is a table row.
# `visible` spells this character out, so that no input can hold it.
_PIPE = "\ufdd0"
_ZERO_WIDTH_SPACE = "\u200b"

# GitHub finds these in the rendered text, where entities no longer hide them.
_LINKED = re.compile(
    r"""
      @                                     # a mention, an address, a commit
    | \#(?=\w)                              # an issue
    | :(?=//|[\w+-]{1,50}:)                 # a URL, an emoji
    | www(?=\.)
    | (?<=[a-z])-(?=\d)                     # GH-1, and a repository's own ticket prefixes
    """,
    re.IGNORECASE | re.VERBOSE,
)
_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b", re.IGNORECASE | re.ASCII)
_SYNTAX = re.compile(
    r"""
      [\\`*~\[\]<>&|"\#]
    | (?<![^\W_])_ | _(?![^\W_])            # inside a word it starts no emphasis
    | ^[-+=:\ ] | ^\d(?=\d*[.)](?:\ |$))    # at the start of a line: a list, a rule, a code block
    | !$
    """,
    re.VERBOSE,
)


class Markdown(str):
    """Text that is already escaped. Any change to it gives a plain `str`, to be escaped again."""

    __slots__ = ()


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _in_short_pieces(commit: re.Match[str]) -> str:
    """Breaks up a hash so that no piece of it is long enough for GitHub to link as a commit."""
    return _ZERO_WIDTH_SPACE.join(re.findall(".{1,6}", commit[0]))


def text(value: object) -> Markdown:
    """Escapes a value for any place: a paragraph, a table, a heading, raw HTML or backticks."""
    if isinstance(value, Markdown):
        return value
    line = _LINKED.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", without_commands(one_line(str(value))))
    line = _COMMIT.sub(_in_short_pieces, line)
    return Markdown(_SYNTAX.sub(_entity, line).replace("$", "<span>$</span>"))


def code(value: object) -> Markdown:
    """Makes a code span, for a paragraph or a table cell."""
    line = one_line(str(value))
    return Markdown(code_span(line, len(line)).replace("|", _PIPE))


def _words(piece: str, starts_line: bool) -> str:
    # After a value, punctuation opens no block, and reads better unescaped.
    body = piece if starts_line else piece.lstrip(" ,.")
    if not starts_line and body.startswith(": "):
        body = body[1:].lstrip(" ")
    return piece[: len(piece) - len(body)] + text(body)


def prose(sentence: object) -> Markdown:
    """Escapes a sentence, and turns its marked values into code spans."""
    pieces = (
        code(piece) if is_value else _words(piece, starts_line=index == 0)
        for index, (piece, is_value) in enumerate(spans(one_line(str(sentence)).strip()))
    )
    return Markdown("".join(pieces))


def fence(value: object, language: str = "text") -> Markdown:
    """Makes a code block, which must start a line."""
    body = visible(str(value)).strip("\n")
    ticks = "`" * max(3, longest_ticks(body) + 1)
    return Markdown(f"{ticks}{text(language)}\n{body}\n{ticks}")


def link_target(url: object) -> Markdown:
    """Escapes an address for `[words](...)`. One that is not HTTP is replaced with `#`."""
    address = one_line(str(url))
    if not address.startswith(("https://", "http://")):
        return Markdown("#")
    return Markdown(percent_encode(address, safe=":/?#=&%"))


def finish(document: str) -> str:
    lines = (
        line.replace(_PIPE, "\\|" if "|" in line else "|") for line in document.strip().split("\n")
    )
    return without_commands("\n".join(lines)) + "\n"
