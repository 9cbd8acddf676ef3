import gc
import json
import os
from functools import cache, partial

import pytest
from hypothesis import HealthCheck, settings

from tests.command import run_turngate
from tests.places import SHARED_DATA
from tests.project import Project
from tests.puppet import Puppet

# Seeded, and with no deadline: a slow machine must not turn a property red.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_OUTSIDE_PREFIXES = ("GITHUB_", "INPUT_", "ACTIONS_", "RUNNER_", "OPENAI_", "ANTHROPIC_", "AZURE_")
_OUTSIDE_NAMES = {"CI", "GH_TOKEN", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "VIRTUAL_ENV"}


def pytest_collection():
    # As the command does. By default, the collector would rescan every loaded library all the time.
    gc.set_threshold(100_000, 20, 1_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings():
    """The keys, proxies and CI variables of whoever runs the tests never reach the product."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_OUTSIDE_PREFIXES) or name in _OUTSIDE_NAMES:
                patch.delenv(name)
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session")
def shared_rows():
    """Reads one of the public data sets that lie beside the checkout, by name."""

    @cache
    def read(name):
        path = SHARED_DATA / f"{name}.jsonl"
        if not path.exists():
            if os.environ.get("TURNGATE_REQUIRE_DATA"):
                pytest.fail(f"{path} is missing")
            pytest.skip(f"{name}.jsonl is not beside the checkout")
        with path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read


@pytest.fixture
def turngate(tmp_path):
    """`run_turngate`, in the test's own folder."""
    return partial(run_turngate, cwd=tmp_path)


@pytest.fixture
def project(tmp_path):
    """The test's own folder, with the parrot as its agent."""
    project = Project(tmp_path)
    project.agent()
    return project


@pytest.fixture
def puppet(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return Puppet(project)
