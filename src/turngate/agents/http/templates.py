"""Fills in an http agent's requests. Values go into a parsed structure, so text stays text.

A header is left off while its value is missing. A turn with files fails if the request has no place
for them.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct

from turngate.agents.http.paths import FieldPath
from turngate.errors import UsageError
from turngate.net.client import Request, json_bytes, merge_headers, parse_json, parse_url
from turngate.suite.agents.http import HttpRequest
from turngate.suite.agents.placeholders import PLACEHOLDER, Names, placeholder_problem, root_of
from turngate.text import as_text

Variables = Mapping[str, Any]

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f\ud800-\udfff]+")
_DEFAULT_HEADERS = {"Accept": "application/json, text/event-stream, */*;q=0.5"}


class _TextTemplate(Struct, frozen=True):
    """A string with placeholders."""

    parts: tuple[str | FieldPath, ...]

    def value(self, variables: Variables) -> Any:
        """Fills the template. A placeholder that stands alone keeps its value's type."""
        match self.parts:
            case (FieldPath() as only,):
                return only.find(variables)
        return self.text(variables)

    def text(self, variables: Variables, escape: Callable[[str], str] = str) -> str:
        return "".join(
            part if isinstance(part, str) else escape(_plain(part.find(variables)))
            for part in self.parts
        )

    def is_complete(self, variables: Variables) -> bool:
        return all(isinstance(p, str) or p.find(variables) is not None for p in self.parts)


class RequestTemplate:
    """A request with placeholders. `place` names it in a `UsageError`, as in "agent.open".

    Headers may also use `header_names`. One that names a value that is not there is left off.
    """

    def __init__(
        self, spec: HttpRequest, place: str, names: Names, header_names: Names | None = None
    ) -> None:
        self._place = place
        self._names = {"url": names, "body": names, "headers": {**(header_names or {}), **names}}
        self._method = spec.method
        self.used: set[str] = set()
        self._url = self._text(spec.url.strip(), "url")
        self._check_url(spec.url.strip())
        headers = merge_headers(_DEFAULT_HEADERS, spec.headers)
        self._headers = {name: self._text(text, "headers") for name, text in headers.items()}
        self._content_type = next(
            (text.lower() for name, text in headers.items() if name.lower() == "content-type"), ""
        )
        self._body = self._compile(self._parsed(spec.body))
        self.idempotent = spec.idempotent
        self.saves = {
            name: FieldPath(path, f"{place}.save.{name}") for name, path in spec.save.items()
        }

    def has_address(self, variables: Variables) -> bool:
        """Tells whether each placeholder in the URL has a value.

        With a blank id, the URL of one conversation could be that of them all.
        """
        return self._url.is_complete(variables)

    def render(self, variables: Variables, complete: Callable[[Any], Any] | None = None) -> Request:
        """Fills in the request. `complete` makes the whole body out of the suite's part of it."""
        headers = {
            name: text.text(variables, lambda value: _CONTROL_CHARACTERS.sub(" ", value))
            for name, text in self._headers.items()
            if text.is_complete(variables)
        }
        url = self._url.text(variables, lambda value: quote(value, safe="", errors="replace"))
        if self._body is None:
            return Request(self._method, url, headers)
        if not self._content_type:
            headers["Content-Type"] = "application/json"
        body = _fill(self._body, variables)
        body = body if complete is None else complete(body)
        return Request(self._method, url, headers, self._encode(body))

    @property
    def _is_json(self) -> bool:
        return not self._content_type or "json" in self._content_type

    @property
    def _is_form(self) -> bool:
        return "x-www-form-urlencoded" in self._content_type

    def _encode(self, body: Any) -> bytes:
        if self._is_json:
            return json_bytes(body)
        if self._is_form:
            fields = {name: _plain(value) for name, value in body.items()}
            return urlencode(fields, errors="replace").encode()
        return _plain(body).encode("utf-8", "replace")

    def _parsed(self, body: Any) -> Any:
        """Parses a body that was typed as one JSON string, so that no input can break it."""
        if isinstance(body, str) and self._is_json:
            with suppress(ValueError):
                return parse_json(body)
            if not re.fullmatch(r"\{\{[^{}]*\}\}", body.strip()):
                cause = 'is not JSON; write a mapping, such as {message: "{{ input }}"}'
                raise UsageError(f"{self._place}.body: {cause}")
        if self._is_form and body is not None and not isinstance(body, dict):
            raise UsageError(f"{self._place}.body: a form must be a mapping of its fields")
        return body

    def _check_url(self, url: str) -> None:
        try:
            fixed, *filled = PLACEHOLDER.split(url)
            if filled and not re.search(r"//[^/?]+[/?]", fixed):
                raise ValueError("may have placeholders only after the host; use ${VAR} there")
            parse_url(fixed)
        except ValueError as error:
            raise UsageError(f"{self._place}.url: {error}") from None

    def _compile(self, node: Any) -> Any:
        if isinstance(node, dict):
            return {key: self._compile(value) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [self._compile(value) for value in node]
        return self._text(node, "body") if isinstance(node, str) else node

    def _text(self, source: str, field: str) -> _TextTemplate:
        place = f"{self._place}.{field}"
        if cause := placeholder_problem(source, self._names[field]):
            raise UsageError(f"{place}: {cause}")
        pieces = PLACEHOLDER.split(source)
        self.used.update(root_of(piece.strip())[0] for piece in pieces[1::2])
        return _TextTemplate(
            tuple(
                FieldPath(piece, place) if number % 2 else piece
                for number, piece in enumerate(pieces)
                if number % 2 or piece
            )
        )


def _plain(value: Any) -> str:
    return "" if value is None else as_text(value)


def _fill(node: Any, variables: Variables) -> Any:
    if isinstance(node, dict):
        return {key: _fill(value, variables) for key, value in node.items()}
    if isinstance(node, list):
        return [_fill(value, variables) for value in node]
    return node.value(variables) if isinstance(node, _TextTemplate) else node
