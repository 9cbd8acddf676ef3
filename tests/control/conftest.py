"""Control trials are tested through the action, with its fixtures."""

import json

import pytest

from tests.action.conftest import github, repository, runner, saved_project, waits  # noqa: F401
from tests.control.project import FILES


@pytest.fixture(autouse=True)
def _default_inputs(runner):  # noqa: F811
    runner.inputs.clear()


@pytest.fixture
def given(runner, repository):  # noqa: F811
    """Commits files to main, and stores a baseline in which every case passes."""

    def given(files):
        plain = runner.given_baseline(FILES)
        commit = repository.commit({"brain.py": None, **files})
        (entry,) = repository.stored()
        index = {"format": 1, "baselines": [{**entry, "carried_to": [commit]}]}
        assert entry["commit"] == plain
        repository.commit({"turngate-index.json": json.dumps(index)}, "turngate-baselines")

    return given
