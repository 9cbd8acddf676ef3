"""Every suite that the docs show, and every piece of one, loads."""

import textwrap

import pytest
import yaml

from tests.docs.pages import blocks
from tests.places import ROOT
from turngate import api
from turngate.suite.models import Case, Turn

SUITES = [block for block in blocks("yaml") if "jobs" not in yaml.safe_load(block.text)]
EXAMPLES = sorted((ROOT / "examples").glob("*/turngate.yaml"))


def indented(text, columns):
    return textwrap.indent(text, " " * columns)


def as_suite(text):
    """The block as it was typed, with whatever must stand around it."""
    shown = yaml.safe_load(text)
    keys = set(shown[0] if isinstance(shown, list) else shown)
    if isinstance(shown, list) and keys & {"metric", "type"}:
        text = f"evaluations:\n  metrics:\n{indented(text, 4)}"
    elif isinstance(shown, list) and "id" in keys:
        text = f"test_cases:\n  - turns:\n{indented(text, 6)}"
    elif isinstance(shown, list):
        text = f"test_cases:\n{indented(text, 2)}"
    elif keys <= {*Turn.model_fields, *Case.model_fields} and not isinstance(
        shown.get("evaluations"), dict
    ):
        opening = "" if keys & {"input", "turns"} else "    input: Hello\n"
        text = f"test_cases:\n  -\n{opening}{indented(text, 4)}"
    keys = set(yaml.safe_load(text))
    if not keys & {"test_cases", "test_cases_file", "include"}:
        text += "test_cases: [{input: Hello, ground_truth: Hi, retrieval_context: [Hi]}]\n"
    if not keys & {"agent", "model"}:
        text += "agent: {type: python, callable: 'agent:reply'}\n"
    if not keys & {"judge", "model"}:
        text += "judge: {type: openai, base_url: 'http://127.0.0.1:9/v1', model: judge}\n"
    return text


@pytest.mark.parametrize("block", SUITES, ids=str)
def test_a_suite_in_the_docs_loads(block, project):
    suite = api.load(project.write("turngate.yaml", as_suite(block.text)))

    assert suite.agent is not None


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_an_example_suite_loads_without_a_warning(path):
    assert api.load(path).notices == ()
