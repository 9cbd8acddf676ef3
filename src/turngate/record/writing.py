"""Writes recorded cases as YAML: a new suite, or an addition to one."""

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from turngate.errors import UsageError
from turngate.results.atomic import write_atomically
from turngate.suite.loader import load_suite

ADVICE = "These cases expect what the agent did, right or wrong, so read them first."


def as_suite(cases: Sequence[dict[str, Any]]) -> str:
    return f"# {ADVICE}\ntest_cases:\n{_as_items(cases, '  ')}"


def append_to_suite(path: Path, cases: Sequence[dict[str, Any]]) -> None:
    """Adds cases as text, so that comments and layout stay, and only if the file then loads."""
    before = [case.name for case in load_suite(path, agent_overridden=True).test_cases]
    text = path.read_bytes().decode(errors="surrogateescape")
    items = re.search(r"^\ufeff?test_cases:.*\n(?:[ \t]*(?:#.*)?\r?\n)*( *)- ", text, re.MULTILINE)
    if items is None:
        raise UsageError(
            f"{path}: cannot append: it has no `test_cases:` list in YAML's block form"
        )
    next_key = re.compile(r"\n(?:(?:#.*)?\r?\n)*(?=[^\s#-])").search(text, items.end())
    end = next_key.start() + 1 if next_key else len(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    added = ("\n" + _as_items(cases, items[1])).replace("\n", newline)
    ending = "" if text[:end].endswith("\n") else newline
    data = (text[:end] + ending + added + text[end:]).encode(errors="surrogateescape")

    draft = path.with_name(f".{os.getpid()}.draft{path.suffix}")
    try:
        write_atomically(draft, data)
        after = [case.name for case in load_suite(draft, agent_overridden=True).test_cases]
    finally:
        draft.unlink(missing_ok=True)
    if sorted(after) != sorted([*before, *(case["name"] for case in cases)]):
        raise UsageError(f"{path}: cannot append: its layout would not take the new case")
    write_atomically(path, data)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML quotes by YAML 1.1, where `1e3` and `0o7` are text; we read by 1.2.
        style = "|" if "\n" in text else '"' if re.fullmatch(r"[-+.\d]\S*", text) else None
        if re.search("[\x85\u2028\u2029]", text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_items(cases: Sequence[dict[str, Any]], indent: str) -> str:
    dumped = (
        yaml.dump([case], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
        for case in cases
    )
    return textwrap.indent("\n".join(dumped), indent, lambda line: line != "\n")
