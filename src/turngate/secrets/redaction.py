"""Keeps secrets out of what is stored and published. GitHub masks only logs and summaries.

A record's `redactions` say which variable each mask stands for, so that a later run that has
the same variables can grade the real text.
"""

import hashlib
import json
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from inspect import get_annotations
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct
from msgspec.structs import asdict, replace
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from turngate.errors import UsageError
from turngate.secrets.finding import (
    password_places,
    places_as_password,
    secrets_in,
    secrets_in_variable,
)
from turngate.secrets.spellings import (
    SHORTEST_SECRET,
    as_compared,
    cut_places,
    long_piece_places,
    short_spellings,
    spellings,
    whole_places,
)

MASK = "[redacted]"
# A credential that passed through a tool is replaced with this, its number and a closing bracket.
CREDENTIAL = "[credential "
_TABLE_FIELD = "redactions"
# A secret that is one opaque word. Even a long piece of it has to be masked.
_KEY = re.compile(r"[\w+/.~-]{17,}=*")

Value = TypeVar("Value")
# Names the variable behind each mask of one text, in order. It is empty if any is unknown.
Sources = tuple[str, ...]
Table = Mapping[str, Sources]


class Redactor:
    def __init__(
        self, secrets: Iterable[str], variables: Mapping[str, Iterable[str]] | None = None
    ) -> None:
        """Takes loose secrets, and those of each variable. Only the latter can be restored."""
        self._source_of: dict[str, str] = {}
        self._spelling_of: dict[str, str] = {}
        self._keys: set[str] = set()
        # These are too short to mask everywhere, so `places_as_password` says where.
        self._short_source_of: dict[str, str] = {}
        # A spelling is looked for only in a record that holds its secret's start or end.
        self._spellings_by_fragment: dict[str, list[str]] = {}
        for name, parts in sorted((variables or {}).items()):
            for index, part in enumerate(dict.fromkeys(parts)):
                self._add_secret(part, f"{name}.{index}" if index else name)
        for secret in secrets:
            for part in dict.fromkeys(secrets_in("", secret, known=True)):
                self._add_secret(part, None)

    @classmethod
    def from_environment(
        cls,
        env: Mapping[str, str],
        extra: Iterable[str] = (),
        in_files: Mapping[str, Iterable[str]] | None = None,
    ) -> "Redactor":
        """Finds the secrets in `env`. `extra` are values known to be secret under any name.

        `in_files` has the secrets of variables that only the agent loads.
        """
        extra = list(extra)
        variables = {
            name: [
                *secrets_in_variable(name, value),
                *(secrets_in(name, value, known=True) if value.strip() in extra else ()),
            ]
            for name, value in env.items()
        }
        for name, secrets in (in_files or {}).items():
            variables.setdefault(name, []).extend(secrets)
        return cls(extra, variables)

    def text(self, text: str) -> str:
        return self._masked(text, [*self._source_of, *self._short_source_of], {})[0]

    def record(self, record: Value) -> Value:
        """Masks the secrets in a model or struct. One that has none is returned as it is."""
        present = self._present_in(record)
        if not present:
            return record
        earlier: Table = getattr(record, _TABLE_FIELD, {})
        table: dict[str, Sources] = {}

        @cache
        def mask(text: str) -> str:
            masked, sources = self._masked(text, present, earlier)
            if MASK in masked:
                _add_to_table(table, _digest(masked), sources)
            return masked

        redacted: Value = rewritten(record, mask)
        return _with_table(redacted, table)

    def restored(self, record: Value) -> Value:
        """Puts back each secret that this environment has. Never store or show the result."""
        table: Table = getattr(record, _TABLE_FIELD, {})
        usable = {
            digest: [self._spelling_of[source] for source in sources]
            for digest, sources in table.items()
            if all(source in self._spelling_of for source in sources)
        }
        if not usable:
            return record

        def unmask(text: str) -> str:
            secrets = usable.get(_digest(text)) if MASK in text else None
            if not secrets or len(secrets) != text.count(MASK):
                return text
            pieces = zip(text.split(MASK), [*secrets, ""], strict=True)
            return "".join(piece + secret for piece, secret in pieces)

        left = {digest: sources for digest, sources in table.items() if digest not in usable}
        real: Value = rewritten(record, unmask)
        return _with_table(real, left)

    @contextmanager
    def masking_errors(self) -> Iterator[None]:
        """Masks secrets in a `UsageError`, which may quote what user code printed at its start."""
        try:
            yield
        except UsageError as error:
            if (masked := without_passwords(self.text(str(error)))) != str(error):
                raise UsageError(masked) from None
            raise

    def _add_secret(self, secret: str, variable: str | None) -> None:
        for label, spelling in short_spellings(secret).items():
            source = f"{variable} short {label} {len(spelling)}" if variable else ""
            if source:
                self._spelling_of[source] = spelling
            self._short_source_of.setdefault(spelling, source)
        if len(secret) < SHORTEST_SECRET or secret in MASK:
            return
        labels = spellings(secret)
        fragments = {secret[-SHORTEST_SECRET:], *(each[:SHORTEST_SECRET] for each in labels)}
        compared = as_compared(secret)
        for index, spelling in enumerate(compared):
            labels.setdefault(spelling, f"compared.{index}")
        for spelling, label in labels.items():
            # The length tells most other values of the variable from the one that was masked.
            source = " ".join(filter(None, (variable, label, str(len(spelling)))))
            if variable is not None:
                self._spelling_of[source] = spelling
            if spelling not in MASK:
                self._source_of.setdefault(spelling, source if variable else "")
        if _KEY.fullmatch(secret):
            self._keys.update([secret, *compared])
        maskable = [spelling for spelling in labels if spelling not in MASK]
        for fragment in map(_json_escaped, fragments):
            self._spellings_by_fragment.setdefault(fragment, []).extend(maskable)

    def _present_in(self, record: object) -> list[str]:
        """Lists the spellings that a record may hold, from its JSON, which is quick to search."""
        if not self._spellings_by_fragment and not self._short_source_of:
            return []
        dumped = _as_json(record)
        found: list[str] = []
        for fragment, candidates in self._spellings_by_fragment.items():
            if fragment in dumped:
                found += candidates
        for spelling in self._short_source_of:
            if any(places_as_password(dumped, _json_escaped(spelling))):
                found.append(spelling)
        return list(dict.fromkeys(found))

    def _masked(self, text: str, present: list[str], earlier: Table) -> tuple[str, Sources]:
        """Returns the masked text, and the variable that each of its masks stands for."""
        places: list[tuple[int, int, str]] = []
        for spelling in filter(text.__contains__, present):
            if spelling in self._source_of:
                places += ((*at, self._source_of[spelling]) for at in whole_places(text, spelling))
            else:
                source = self._short_source_of[spelling]
                places += ((*at, source) for at in places_as_password(text, spelling))
        long = [spelling for spelling in present if spelling in self._source_of]
        places += ((*place, "") for place in cut_places(text, long))
        for key in self._keys.intersection(present):
            places += ((*place, "") for place in long_piece_places(text, key))
        if MASK in text:
            known = iter(earlier.get(_digest(text), ()))
            places += ((*place, next(known, "")) for place in whole_places(text, MASK))
        kept, sources, reached = [], list[str](), 0
        # Of places with the same start the longest comes first, since one secret may hold another.
        for start, end, source in sorted(places, key=lambda place: (place[0], -place[1])):
            if start >= reached:
                kept.append(text[reached:start])
                sources.append(source)
            elif end > reached:
                sources[-1] = ""
            reached = max(reached, end)
        return MASK.join([*kept, text[reached:]]), tuple(sources) if all(sources) else ()


def without_passwords(text: str) -> str:
    """Masks the password of any URL or connection string, such as one from the agent's .env.

    Use it only on text that is never graded. These masks cannot be undone, and a reply may rightly
    hold an example.
    """
    kept, reached = [], 0
    for start, end in sorted(password_places(text)):
        if start >= reached:
            kept.append(text[reached:start])
        reached = max(reached, end)
    return MASK.join([*kept, text[reached:]])


def is_masked(record: object) -> bool:
    """Says whether any text in a record has a mask, and so is no longer what was said."""
    return any(MASK in text for text in _texts(record))


def hides_a_secret(value: object) -> bool:
    """Says whether a value has a mask or a credential's stand-in, which no suite can expect."""
    return any(MASK in text or CREDENTIAL in text for text in _texts(value))


def equal_up_to_masks(stored: object, real: object) -> bool:
    """Says whether two values are equal, if each mask in `stored` may stand for any word."""
    if stored == real or not is_masked(stored):
        return stored == real
    pieces = map(re.escape, _as_json(stored).split(MASK))
    word = r'(?:[^\s"\\]|\\.)+'
    return re.fullmatch(word.join(pieces), _as_json(real)) is not None


def _as_json(value: object) -> str:
    try:
        return to_json(value, fallback=_serialisable).decode()
    except PydanticSerializationError:
        # Older pydantic cannot write a model whose class has not been built. A walk builds them.
        _texts(value)
        return to_json(value, fallback=_serialisable).decode()


def _serialisable(value: object) -> object:
    return asdict(value) if isinstance(value, Struct) else str(value)


def united_redactions(records: Sequence[object]) -> dict[str, Sources]:
    """Merges the `redactions` tables of records that are being joined into one."""
    united: dict[str, Sources] = {}
    tables: list[Table] = [getattr(record, _TABLE_FIELD) for record in records]
    for record, table in zip(records, tables, strict=True) if any(tables) else ():
        for digest in (_digest(text) for text in _texts(record) if MASK in text):
            _add_to_table(united, digest, table.get(digest, ()))
    return {digest: sources for digest, sources in united.items() if sources}


def _add_to_table(table: dict[str, Sources], digest: str, sources: Sources) -> None:
    """Adds an entry. If two texts look the same once masked, neither can be restored."""
    if table.setdefault(digest, sources) != sources:
        table[digest] = ()


def _with_table(record: Value, table: Table) -> Value:
    usable = {digest: sources for digest, sources in table.items() if sources}
    if getattr(record, _TABLE_FIELD, usable) == usable:
        return record
    changed: Value = _changed(record, {_TABLE_FIELD: usable})
    return changed


def _digest(masked: str) -> str:
    return hashlib.sha256(masked.encode(errors="replace")).hexdigest()[:16]


def _json_escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _texts(value: object) -> list[str]:
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    rewritten(value, note)
    return texts


def rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """Rewrites every text inside a value. Parts that do not change keep their identity."""
    if isinstance(value, str):
        return value if (text := rewrite(value)) == value else text
    if isinstance(value, list | tuple):
        items = [rewritten(item, rewrite) for item in value]
        same = all(new is old for new, old in zip(items, value, strict=True))
        return value if same else type(value)(items)
    if isinstance(value, dict):
        pairs = list(value.items())
        return value if (new := rewritten(pairs, rewrite)) is pairs else dict(new)
    changes = {}
    for name in _text_fields(value.__class__):
        old = getattr(value, name)
        if old and (new := rewritten(old, rewrite)) is not old:
            changes[name] = new
    return _changed(value, changes) if changes else value


def _changed(record: Any, changes: dict[str, Any]) -> Any:
    if isinstance(record, BaseModel):
        return record.model_copy(update=changes)
    return replace(record, **changes)


@cache
def _text_fields(kind: type) -> tuple[str, ...]:
    types: dict[str, object] = {}
    if issubclass(kind, BaseModel):
        kind.model_rebuild()
        types = {name: f.annotation for name, f in kind.model_fields.items() if not f.exclude}
    elif issubclass(kind, Struct):
        # Unlike msgspec's `fields`, this does not need the names that are imported only for mypy.
        annotations = ChainMap(*map(get_annotations, kind.__mro__))
        types = {name: annotations[name] for name in kind.__struct_fields__}
    return tuple(name for name in types if name != _TABLE_FIELD and not _is_literal(types[name]))


def _is_literal(annotation: object) -> bool:
    """Says whether a field holds a fixed word, which must stay unmasked for the file to load."""
    return get_origin(annotation) is Literal or any(map(_is_literal, get_args(annotation)))
