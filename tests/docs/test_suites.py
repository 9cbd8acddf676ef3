"""Every suite that the docs show, and every piece of one, loads."""

import textwrap

import pytest
import yaml

from tests.docs.pages import blocks
from tests.places import ROOT
from turngate import api

SUITES = [block for block in blocks("yaml") if "jobs" not in yaml.safe_load(block.text)]
EXAMPLES = sorted((ROOT / "examples").glob("*/turngate.yaml"))


def as_suite(text):
    """The block as it was typed, with whatever must stand around it."""
    if "input" in yaml.safe_load(text):
        text = f"test_cases:\n  -\n{textwrap.indent(text, '    ')}"
    keys = yaml.safe_load(text)
    if "test_cases" not in keys:
        text += "test_cases: [{input: Hello, ground_truth: Hi}]\n"
    if "agent" not in keys:
        text += "agent: {type: python, callable: 'agent:reply'}\n"
    return text


@pytest.mark.parametrize("block", SUITES, ids=str)
def test_a_suite_in_the_docs_loads(block, project):
    suite = api.load(project.write("turngate.yaml", as_suite(block.text)))

    assert suite.agent is not None


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_an_example_suite_loads_without_a_warning(path):
    assert api.load(path).notices == ()
