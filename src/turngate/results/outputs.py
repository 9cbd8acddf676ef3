"""Keeps a command's outputs off the files that it reads, and off people's own."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from turngate.errors import UsageError
from turngate.results.atomic import check_writable, is_stream

Kind = Literal["results", "comparison", "history", "schema", "journal", "report", "log"]

_DESCRIPTIONS: dict[Kind, str] = {
    "results": "a results file",
    "comparison": "a comparison",
    "history": "a history",
    "schema": "Turngate's schema",
    "journal": "a journal",
    "report": "a report",
    "log": "a log",
}
# How each kind of JSON that Turngate writes begins, and its keys once a formatter has sorted them.
_OPENINGS: dict[Kind, bytes] = {
    "results": rb'\s*{\s*"schema_version"',
    "comparison": rb'\s*{\s*(?:"suite":.*,\s*"verdict"|"best":)',
    "history": rb'\s*{\s*"suite":.*,\s*"branch"',
    "schema": rb'\s*{(?s:.*)"title": "Turngate suite"',
    "journal": rb'{"journal"',
}
_KEYS: dict[Kind, set[str]] = {
    "results": {"schema_version", "results"},
    "comparison": {"verdict", "changes"},
    "history": {"runs", "turns"},
}
_OPENING_BYTES = 1024
# Suites, data and code. A report or a log can be any text, so only its name tells it from these.
_INPUT_ENDINGS = {
    ".yaml",
    ".yml",
    ".json",
    ".jsonl",
    ".ndjson",
    ".csv",
    ".tsv",
    ".py",
    ".js",
    ".ts",
}


class OutputGuard:
    """Every output of a command is claimed here, before the first request."""

    def __init__(self, inputs: Iterable[Path | None] = ()) -> None:
        self._inputs = [path for path in dict.fromkeys(inputs) if path is not None]
        self._claimed: dict[Path, Kind] = {}

    def claim(self, path: Path | None, kind: Kind) -> None:
        """Raises `UsageError` unless the file can be written, and nothing would be lost."""
        if path is None or str(path) == "-":
            return
        if objection := self.objection(path, kind):
            raise UsageError(f"{path}: {objection}; name another")
        if kind != "log":  # It is added to, and its writer tries it.
            check_writable(path)
        self._claimed[path] = kind

    def claim_results(self, path: Path) -> None:
        """Claims a results file, and the journals that a run keeps beside it."""
        self.claim(path, "results")
        if not is_stream(path):
            for ending in (".journal", ".old.journal"):
                self.claim(path.with_name(path.name + ending), "journal")

    def objection(self, path: Path, kind: Kind) -> str | None:
        try:
            if is_stream(path):
                return None
            others = (claimed for claimed, its_kind in self._claimed.items() if its_kind != kind)
            if any(same_file(path, other) for other in (*self._inputs, *others)):
                return "this command or its suite uses that file already"
            if path.is_file() and not _is_replaceable(path, kind):
                return f"that file is not {_DESCRIPTIONS[kind]}, and would be lost"
        except OSError:
            pass  # `check_writable` names the cause.
        return None


def same_file(one: Path, other: Path) -> bool:
    """Whether they are one file, by any spelling or link, even if it does not exist yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _is_replaceable(path: Path, kind: Kind) -> bool:
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf").strip()
    if not opening:
        return True
    is_json = opening.startswith((b"{", b"["))
    if is_json and (found := _kind_of(path, opening)):
        return found == kind
    ending = path.resolve().suffix.lower()
    if kind in ("report", "log"):
        return ending not in _INPUT_ENDINGS
    # Nothing can read a damaged journal, or a .json that holds no JSON.
    return ending == ".journal" if kind == "journal" else ending == ".json" and not is_json


def _kind_of(path: Path, opening: bytes) -> Kind | None:
    for kind, pattern in _OPENINGS.items():
        if re.match(pattern, opening):
            return kind
    try:
        document = json.loads(path.read_bytes())
        if document.get("title") == "Turngate suite":
            return "schema"
        return next((kind for kind, keys in _KEYS.items() if keys <= document.keys()), None)
    except (ValueError, AttributeError, RecursionError):
        return None
