"""The reference pages name everything that the code offers."""

import re

import click
import pytest

from tests.docs.pages import read_page
from turngate import api, limits
from turngate.cli.main import cli
from turngate.compare import comparison
from turngate.results import evidence, transcript
from turngate.results import record as results
from turngate.suite.fields import Record


def in_backticks(name):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", read_page(name)))))


def test_every_command_and_flag_is_described():
    context = click.Context(cli)
    names = set(cli.list_commands(context))
    for name in list(names):
        options = cli.get_command(context, name).params
        names |= {flag for option in options for flag in option.opts if flag.startswith("-")}

    assert names - in_backticks("cli.md") == set()


@pytest.mark.parametrize("module", [results, transcript, evidence, comparison])
def test_every_stored_field_is_described(module):
    kinds = [kind for kind in vars(module).values() if isinstance(kind, type)]
    fields = {field for kind in kinds if issubclass(kind, Record) for field in kind.model_fields}

    assert fields
    assert fields - in_backticks("results-format.md") == set()


def test_every_function_and_choice_of_the_api_is_described():
    names = {name for name in api.__all__ if name.islower()} | api.RunChoices.__optional_keys__

    assert names - in_backticks("python.md") == set()


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper() and "_" in name])
def test_every_limit_is_listed_with_its_value(name):
    value = getattr(limits, name)
    shown = f"{value // limits.MIB:,} MiB" if name.endswith("_BYTES") else f"{value:,.0f} ?"

    assert re.search(rf"(?<![\d,]){shown}(?!,?\d)", read_page("limits.md"))
