"""Lists the ways in which programs escape or encode a secret, and finds them in a text."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from urllib.parse import quote, quote_plus, unquote, unquote_plus

# Shorter values turn up in ordinary text, and masking them everywhere would garble it.
SHORTEST_SECRET = 8
_LONG_PIECE = 16
_PLAIN_WORDS = re.compile(r"[a-z_./-]+")
# JSON, URLs and PEM files all start alike, so their starts are not masked. Their secret parts are.
_COMMON_START = re.compile(r"""[\[{]\s*\\*["{]|\w+:\\*/|-----""")
_BASE64_LINE = 76

_ESCAPES: dict[str, Callable[[str], str]] = {
    "json": lambda text: json.dumps(text)[1:-1],
    "json-utf8": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "json-slash": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json-utf8-slash": lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/"),
    "json-html": lambda text: re.sub(
        "[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(text, ensure_ascii=False)[1:-1]
    ),
    "repr": lambda text: repr(text)[1:-1],
    # Python escapes an apostrophe only where the text around it has both kinds of quote.
    "repr-quoted": lambda text: repr(f'"{text}')[2:-1],
    "repr-bytes": lambda text: repr(_bytes(text))[2:-1],
}
_URL_ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "url": lambda data: quote(data, safe=""),
    "url-path": quote,
    "url-form": quote_plus,
    "url-js": lambda data: quote(data, safe="!*'()"),
}


def spellings(secret: str) -> dict[str, str]:
    """Maps each distinct spelling to a label for its encoding, such as "base64"."""
    found: dict[str, str] = {}
    readings = {"": secret, "decoded": unquote(secret)}
    if "%" in secret:
        readings["form-decoded"] = unquote_plus(secret)
    for reading, text in readings.items():
        for label, spelling in _spellings(text):
            if len(spelling) >= SHORTEST_SECRET and len(text) >= SHORTEST_SECRET:
                found.setdefault(spelling, f"{reading} {label}".strip())
    return found


def short_spellings(secret: str) -> dict[str, str]:
    """Maps labels to the spellings of a short password in a URL or a connection string."""
    decoded = unquote(secret)
    if not 0 < len(decoded) < SHORTEST_SECRET:
        return {}
    forms = {label: encode(_bytes(decoded)) for label, encode in _URL_ENCODINGS.items()}
    forms |= {label: _ESCAPES[label](decoded) for label in ("json", "repr")}
    return {"given": secret, "decoded": decoded, **forms}


def as_compared(secret: str) -> list[str]:
    """Gives the secret without case or punctuation, as a check that ignores those quotes it."""
    bare = re.sub(r"[\W_]", "", secret)
    forms = dict.fromkeys((secret.casefold(), bare, bare.casefold()))
    return [form for form in forms if form != secret and len(form) >= _LONG_PIECE]


def _spellings(text: str) -> Iterator[tuple[str, str]]:
    yield "", text
    for label, escape in _ESCAPES.items():
        if (once := escape(text)) != text:
            yield label, once
            yield from ((f"{label} {outer}", again(once)) for outer, again in _ESCAPES.items())
    data = _bytes(text)
    for label, encode in _URL_ENCODINGS.items():
        yield label, (encoded := encode(data))
        yield f"{label} lower", re.sub("%..", lambda code: code[0].lower(), encoded)
    for label, encoded in _base64(data):
        yield label, encoded
        yield f"{label} url-safe", encoded.replace("+", "-").replace("/", "_")
        yield f"{label} url", quote(encoded, safe="")
        yield f"{label} json-slash", encoded.replace("/", "\\/")


def _base64(data: bytes) -> Iterator[tuple[str, str]]:
    yield "base64", (whole := base64.b64encode(data).decode())
    # Inside longer data, as in Basic auth, keep the characters that depend on the secret alone.
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + data).decode()
        yield f"base64+{before}", encoded[(0, 2, 3)[before] : (before + len(data)) * 4 // 3]
    for start in range(0, len(whole), _BASE64_LINE):
        yield f"base64@{start}", whole[: len(data) * 4 // 3][start : start + _BASE64_LINE]


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def whole_places(text: str, spelling: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each occurrence of the whole spelling."""
    start = text.find(spelling)
    while start >= 0:
        yield start, start + len(spelling)
        start = text.find(spelling, start + len(spelling))


def cut_places(text: str, spellings: list[str]) -> Iterator[tuple[int, int]]:
    """Yields the span of each piece of a secret that is left where a text was cut with "…"."""
    cuts = list(whole_places(text, "…"))
    for spelling in spellings if cuts else ():
        if not _COMMON_START.match(spelling):
            yield from _beside_cuts(text, cuts, spelling)


def long_piece_places(text: str, key: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each long piece of a key, such as the part that a pattern matched.

    Any long piece holds one of the key's whole blocks, so the search starts from those.
    """
    for offset in range(0, len(key) - SHORTEST_SECRET + 1, SHORTEST_SECRET):
        block = key[offset : offset + SHORTEST_SECRET]
        for start, end in whole_places(text, block) if block in text else ():
            origin = start - offset
            while start > max(0, origin) and text[start - 1] == key[start - 1 - origin]:
                start -= 1
            while end < min(len(text), origin + len(key)) and text[end] == key[end - origin]:
                end += 1
            # A made-up key may be spelt in plain words.
            if end - start >= _LONG_PIECE and not _PLAIN_WORDS.fullmatch(text, start, end):
                yield start, end


def _beside_cuts(
    text: str, cuts: list[tuple[int, int]], spelling: str
) -> Iterator[tuple[int, int]]:
    head, tail = spelling[:SHORTEST_SECRET], spelling[-SHORTEST_SECRET:]
    for before, after in cuts:
        start = text.find(head, max(0, before - len(spelling)), before)
        while start >= 0 and not spelling.startswith(text[start:before]):
            start = text.find(head, start + 1, before)
        if start >= 0:
            yield start, before
        last = text.rfind(tail, after, after + len(spelling))
        while last >= 0 and not spelling.endswith(text[after : last + SHORTEST_SECRET]):
            last = text.rfind(tail, after, last + SHORTEST_SECRET - 1)
        if last >= 0:
            yield after, last + SHORTEST_SECRET
    for (_, start), (end, _) in pairwise(cuts):
        if SHORTEST_SECRET <= end - start < len(spelling) and text[start:end] in spelling:
            yield start, end
