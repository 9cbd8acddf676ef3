"""Reads spans from OTLP exports, in protobuf or JSON."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from turngate.text import excerpt

_SERVER_KIND = 2
_ERROR_STATUS = 2
_HEX_ID = re.compile(r"[0-9a-fA-F]{16}|[0-9a-fA-F]{32}")
_ID_KEYS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}


class InvalidExport(ValueError):
    """The data is no OTLP export, or lacks what is needed. The message says why."""


class Span(Struct, frozen=True, eq=False):
    # The ids are in hex. A trace's first span has an empty `parent_id`.
    trace_id: str
    id: str
    parent_id: str
    name: str
    # The instrumentor that made it.
    scope: str
    # Nanoseconds since the epoch.
    start: int
    end: int
    is_server: bool
    attributes: Mapping[str, Any]
    # The words of an error status, which may be empty, and of a recorded exception.
    error: str | None
    exception: str | None
    # Each event's name and attributes.
    events: tuple[tuple[str, Mapping[str, Any]], ...] = ()

    def first(self, *keys: str) -> Any:
        """Returns the value of the first of these attributes that the span has."""
        return next((self.attributes[key] for key in keys if key in self.attributes), None)

    def word(self, *keys: str) -> str | None:
        """Returns the first of these attributes that is a name or an id, as text."""
        values = map(self.attributes.get, keys)
        return next((str(each) for each in values if isinstance(each, str | int) and each), None)

    def in_event(self, name: str, key: str) -> Any:
        """Returns an attribute of the last event of this name."""
        return next(
            (fields.get(key) for each, fields in reversed(self.events) if each == name), None
        )

    def overlaps(self, other: "Span") -> bool:
        return self.start <= other.end and other.start <= self.end


def is_export(document: object) -> bool:
    return isinstance(document, dict) and not {"resourceSpans", "resource_spans"}.isdisjoint(
        document
    )


def spans_in_protobuf(data: bytes) -> list[Span]:
    """Reads an export in protobuf. Raises `InvalidExport`."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        # The export request has the same fields, in a package that is meant for gRPC.
        return _spans(TracesData.FromString(data))
    except DecodeError:
        raise InvalidExport("it is not OTLP in protobuf") from None


def spans_in_json(document: object) -> list[Span]:
    """Reads an export that was parsed from JSON. Raises `InvalidExport`."""
    from google.protobuf.json_format import ParseDict, ParseError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    if not isinstance(document, dict) or (document and not is_export(document)):
        raise InvalidExport('it is not OTLP JSON: there is no "resourceSpans"')
    try:
        export = ParseDict(_for_protobuf(document), TracesData(), ignore_unknown_fields=True)
    except (ParseError, ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = str(error).rpartition("field: ")[2]
        raise InvalidExport(f"it is not OTLP JSON: {excerpt(cause, 200)}") from None
    return _spans(export)


def _for_protobuf(node: Any, key: str = "") -> Any:
    """Adapts OTLP JSON to protobuf's parser.

    It turns hex ids into base64, and replaces the halves of emoji that JavaScript leaves when it
    cuts a text.
    """
    if isinstance(node, dict):
        return {name: _for_protobuf(value, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_for_protobuf(item) for item in node]
    if not isinstance(node, str):
        return node
    if key in _ID_KEYS and _HEX_ID.fullmatch(node):
        return b64encode(bytes.fromhex(node)).decode()
    return node if node.isascii() else node.encode("utf-8", "replace").decode()


def _spans(export: Any) -> list[Span]:
    return [
        _span(span, scoped.scope.name)
        for resource in export.resource_spans
        for scoped in resource.scope_spans
        for span in scoped.spans
    ]


def _span(span: Any, scope: str) -> Span:
    if len(span.trace_id) != 16 or len(span.span_id) != 8:
        name = excerpt(span.name, 60)
        raise InvalidExport(f'the span "{name}" lacks a valid trace id or span id')
    events = tuple((event.name, _mapping(event.attributes)) for event in span.events)
    raised = [fields for name, fields in events if name == "exception"]
    words = [each.get("exception.message") or each.get("exception.type") for each in raised]
    return Span(
        trace_id=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex() if any(span.parent_span_id) else "",
        name=span.name,
        scope=scope,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        is_server=span.kind == _SERVER_KIND,
        attributes=_mapping(span.attributes),
        error=span.status.message if span.status.code == _ERROR_STATUS else None,
        exception=str(words[-1] or "failed") if words else None,
        events=events,
    )


def _mapping(pairs: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _mapping(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode("utf-8", "replace")
        case kind:
            return getattr(value, kind)
