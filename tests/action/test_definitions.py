"""The two actions, the code, the docs, the recipes and the lock file say the same."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.places import ROOT
from turngate.action.inputs import read_inputs

CONTAINER = yaml.safe_load((ROOT / "action.yml").read_text())
HOST = yaml.safe_load((ROOT / "host/action.yml").read_text())
DEFAULTS = {name: spec.get("default", "") for name, spec in CONTAINER["inputs"].items()}
LOCK = (ROOT / "requirements.lock").read_text()


def test_the_code_reads_every_input_with_the_same_default():
    defaults = read_inputs({})
    filled_in = {f"INPUT_{name.upper()}": text for name, text in DEFAULTS.items()}
    assert read_inputs({**filled_in, "INPUT_GITHUB-TOKEN": ""}) == defaults
    assert defaults.model_dump(by_alias=True).keys() == DEFAULTS.keys()


def test_the_host_action_passes_on_the_same_inputs():
    assert HOST["inputs"] == CONTAINER["inputs"]
    env = HOST["runs"]["steps"][-1]["env"]
    passed = {name: value for name, value in env.items() if name.startswith("INPUT_")}
    assert passed == {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in DEFAULTS}


def test_the_host_action_passes_back_the_same_outputs():
    assert HOST["outputs"] == {
        name: {**spec, "value": f"${{{{ steps.turngate.outputs.{name} }}}}"}
        for name, spec in CONTAINER["outputs"].items()
    }


def test_every_output_is_set_even_on_bad_input(runner):
    step = runner.run(runner.dispatch("main"), repeats="many")
    assert step.outputs.keys() == CONTAINER["outputs"].keys()


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/workflows/*")), ids=lambda p: p.name)
def test_the_manual_links_each_recipe(path):
    pages = ROOT / "docs/action.md", ROOT / "docs/guides/forks-and-monorepos.md"
    assert any(f"../examples/workflows/{path.name})" in page.read_text() for page in pages)


def test_the_lock_file_meets_every_dependency():
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", LOCK, re.M))
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for wanted in map(Requirement, dependencies):
        pinned = pins.get(canonicalize_name(wanted.name))
        assert pinned is not None, f"{wanted} is not locked; run `make lock`"
        assert pinned in wanted.specifier, f"{wanted} is locked at {pinned}; run `make lock`"


def test_the_lock_file_holds_only_pins_with_hashes():
    """An index's address or a local path would not work on a user's runner."""
    for line in LOCK.replace("\\\n", "").splitlines():
        assert re.fullmatch(r"[\w.-]+==\S+( ; [^/]+?)?( +--hash=sha256:[0-9a-f]{64})+", line)


@pytest.mark.slow
def test_our_own_workflow_passes_on_the_example(runner, repository):
    example = (path for path in (ROOT / "examples/finance").iterdir() if path.is_file())
    repository.commit({f"examples/finance/{path.name}": path.read_bytes() for path in example})
    workflow = yaml.safe_load((ROOT / ".github/workflows/example.yml").read_text())
    steps = (step for job in workflow["jobs"].values() for step in job["steps"])
    for inputs in (step["with"] for step in steps if step.get("id") == "turngate"):
        step = runner.run(runner.dispatch("main"), **inputs)
        assert (step.code, step.results["summary"]["failed"]) == (0, 0)
    assert repository.stored()
