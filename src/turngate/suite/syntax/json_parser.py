"""Parses JSON and JSON Lines into nodes. `json` alone would lose line numbers and `0.10`."""

import json
import re

from turngate.suite.source import Source
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Span, Unreadable
from turngate.suite.syntax.tree import TreeBuilder, too_deep

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}\n]|[^\s\[\]{},:"]++')
_NOT_SPACE = re.compile(r"[^ \t\n]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ADVICE = {
    "/#": "JSON has no comments",
    "'“”": "JSON needs straight double quotes",
    "]}": "remove the comma before the closing bracket",
    "TFN": "JSON spells these true, false and null",
}


def _not_a_number(word: str) -> None:
    raise ValueError(word)


# The hooks drop what is parsed: only the verdict is wanted.
_CHECKER = json.JSONDecoder(
    object_pairs_hook=len, parse_int=len, parse_float=len, parse_constant=_not_a_number
)


def parse_json(text: str, source: Source, *, lines: bool = False) -> list[Node]:
    """Returns every top-level value. With `lines`, a bad line is reported and the rest are read."""
    builder = TreeBuilder(source)
    position, line = 0, 1
    while found := _NOT_SPACE.search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        try:
            position = _end_of_value(text, start, line)
        except Unreadable as error:
            if not lines:
                raise
            ran_on = error.line != line
            cause = "not valid JSON: the line ends inside a value" if ran_on else error.cause
            source.report(None, cause, line)
            position = text.find("\n", start) % (len(text) + 1)
        else:
            line = _build(text, start, position, line, builder, source.loading.keeps_spans)
    return builder.finish()


def _end_of_value(text: str, start: int, line: int) -> int:
    try:
        return _CHECKER.raw_decode(text, start)[1]
    except json.JSONDecodeError as error:
        met = text[error.pos : error.pos + 1]
        advice = next((f"; {why}" for marks, why in _ADVICE.items() if met and met in marks), "")
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        cause = f"not valid JSON: {problem[0].lower()}{problem[1:]} at column {error.colno}"
        raise Unreadable(error.lineno, cause + advice) from None
    except RecursionError:
        raise too_deep(line) from None
    except ValueError as error:
        word = next(token for token in _TOKEN.finditer(text, start) if token[0] == str(error))
        line += text.count("\n", start, word.start())
        raise Unreadable(line, f"not valid JSON: {error} is not a number; write null") from None


def _build(text: str, start: int, end: int, line: int, builder: TreeBuilder, spans: bool) -> int:
    """Feeds one valid value to the builder, and returns its last line."""
    for match in _TOKEN.finditer(text, start, end):
        token = match[0]
        if spans:
            builder.span = Span(*match.span(), "json")
        if token[0] == '"':
            value = _unescape(token, line) if "\\" in token else token[1:-1]
            builder.scalar(line, value, "quoted")
        elif token == "\n":
            line += 1
        elif token == "{":
            builder.open(MapNode(line))
        elif token == "[":
            builder.open(ListNode(line))
        elif token in ("}", "]"):
            builder.close()
        else:
            builder.scalar(line, token, "plain")
    return line


def _unescape(token: str, line: int) -> str:
    value: str = json.loads(token)
    if half := _SURROGATE.search(value):
        raise Unreadable(line, f"\\u{ord(half[0]):04x} is half of a character; remove it")
    return value
