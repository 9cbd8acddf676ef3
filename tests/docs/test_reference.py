"""The reference pages name everything that the product offers."""

import json
import re
import typing

import pytest

from tests.docs.pages import FENCE, MANUAL, read_page
from turngate import api

MIB = 1024 * 1024


def in_backticks(*names):
    text = "\n".join(FENCE.sub("", read_page(name)) for name in names)
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def keys_of(schema, without=()):
    """The name of every property in a JSON Schema, but for what lies under those `without`."""
    keys, followed, pending = set(), set(), [{**schema, "$defs": {}}]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            properties = node.get("properties", {})
            keys |= properties.keys()
            pending += [value for key, value in properties.items() if key not in without]
            pending += [value for key, value in node.items() if key != "properties"]
            if (name := node.get("$ref", "").rpartition("/")[2]) and name not in followed:
                followed.add(name)
                pending.append(schema["$defs"][name])
    return keys


def test_every_command_and_flag_is_described(turngate):
    listing = turngate("--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
    commands = set(re.findall(r"^  (\w+)", listing, re.MULTILINE))
    helps = "".join(turngate(command, "--help").stdout for command in commands)
    flags = set(re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", helps, re.MULTILINE)) - {"-h"}

    assert {"run", "--baseline", "-k"} <= commands | flags
    assert (commands | flags) - in_backticks("cli.md") == set()


def test_every_key_of_a_suite_is_described(turngate):
    keys = keys_of(json.loads(turngate("schema").stdout))
    pages = [page.name for page in MANUAL if page.name != "results-format.md"]

    assert {"test_cases", "max_count", "api_version"} <= keys
    assert keys - in_backticks(*pages) == set()


def test_every_stored_field_is_described():
    comparison = typing.get_type_hints(api.Compared)["comparison"]
    fields = keys_of(api.Results.model_json_schema(), without={"cases", "comparison"})
    fields |= keys_of(comparison.model_json_schema())

    assert {"malformed_args", "commits_behind"} <= fields
    assert fields - in_backticks("results-format.md") == set()


def test_every_function_and_choice_of_the_api_is_described():
    names = {name for name in api.__all__ if name.islower()} | api.RunChoices.__optional_keys__

    assert names - in_backticks("cli.md") == set()


@pytest.mark.parametrize(
    ("row", "name", "read"),
    [
        ("A suite", "big.yaml", lambda folder: api.load(folder / "big.yaml")),
        ("A file attached", "big.txt", lambda folder: api.load(folder / "turngate.yaml")),
        ("A results", "big.json", lambda folder: api.load_results(folder / "big.json")),
    ],
    ids=["suite", "attachment", "results"],
)
def test_a_file_is_refused_at_the_size_listed(project, row, name, read):
    [limit] = re.findall(rf"^\| {row}.*\| ([\d,]+) MiB \|$", read_page("suite.md"), re.MULTILINE)
    project.suite({"input": "Hello", "files": ["big.txt"]})
    with (project.folder / name).open("wb") as file:
        file.truncate(int(limit.replace(",", "")) * MIB + 1)

    with pytest.raises(api.TurngateError, match=f" {limit} MiB"):
        read(project.folder)
