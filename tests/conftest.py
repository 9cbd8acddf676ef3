import gc
import json
import os
import sys
from functools import cache, partial
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from tests.command import run_turngate
from tests.places import SHARED_DATA
from tests.project import Project
from tests.puppet import Puppet
from turngate import recovery

# Seeded, and with no deadline: a slow machine must not turn a property red.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# All of the environment that a test needs, unless it is heavy and fetches or starts other tools.
_NEEDED_PREFIXES = ("PYTEST_", "PYTHON", "TURNGATE_", "COV", "LC_", "LD_", "DYLD_", "GIT_EXEC_")
_NEEDED_NAMES = {"PATH", "HOME", "TMPDIR", "LANG"}
_OUTSIDE_PREFIXES = ("GITHUB_", "INPUT_", "ACTIONS_", "RUNNER_", "OPENAI_", "ANTHROPIC_", "AZURE_")
_OUTSIDE_NAMES = {"CI", "GH_TOKEN", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "VIRTUAL_ENV"}


def pytest_collection():
    # As the command does. By default, the collector would rescan every loaded library all the time.
    gc.set_threshold(100_000, 20, 1_000)


def pytest_itemcollected(item):
    if "shared_rows" in item.fixturenames:
        item.add_marker("data")
    if getattr(item.obj, "is_hypothesis_test", False) or "stats" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings(request):
    """The keys, proxies and CI variables of whoever runs the tests never reach the product."""
    heavy = any(item.get_closest_marker("heavy") for item in request.session.items)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            outside = name.startswith(_OUTSIDE_PREFIXES) or name in _OUTSIDE_NAMES
            needed = heavy or name.startswith(_NEEDED_PREFIXES) or name in _NEEDED_NAMES
            if outside or not needed:
                patch.delenv(name)
        # NumPy would start a thread for each core, and each spins for a while.
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        if not heavy:
            # A reply that needs the reader is `errored`, even on a machine that has it.
            patch.setenv("TURNGATE_READER", "/only-heavy-tests-have-the-reader")
            patch.setenv("HF_HUB_OFFLINE", "1")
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


@pytest.fixture(scope="session")
def nltk():
    """Imported as for a user, who has no SciPy. With it, the import takes seconds longer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "scipy", None)
        return import_module("nltk")


@pytest.fixture(scope="session")
def _tiny_reader(tmp_path_factory):
    from tests.tiny_reader import write_tiny_reader

    return write_tiny_reader(tmp_path_factory.mktemp("reader") / "tiny")


@pytest.fixture
def reader(_tiny_reader, monkeypatch):
    """Puts the model of `tests/tiny_reader.py` in the reader's place, and gives its folder."""
    monkeypatch.setenv("TURNGATE_READER", str(_tiny_reader))
    _forget_the_reader()
    yield _tiny_reader
    _forget_the_reader()


def _forget_the_reader():
    """A run in the tests' own process has loaded it here, or has failed to."""
    module = import_module("turngate.grading.reader")
    module._model.cache_clear()
    module._load.cache_clear()


@pytest.fixture
def turngate(tmp_path):
    """`run_turngate`, in the test's own folder."""
    return partial(run_turngate, cwd=tmp_path)


@pytest.fixture
def project(tmp_path):
    """The test's own folder, with the parrot as its agent."""
    # Each conversation in flight would start a process, and few tests need two.
    project = Project(tmp_path, execution={"concurrency": 1})
    project.agent()
    return project


@pytest.fixture
def puppet(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(recovery, "PAUSES", [0 for _ in recovery.PAUSES])
    return Puppet(project)
