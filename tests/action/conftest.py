import pytest

from tests.action import project
from tests.action.runner import Runner
from tests.fakes.github import FakeGitHub
from tests.fakes.repository import Repository


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path)
    repository.commit(project.FILES)
    return repository


@pytest.fixture
def github(repository):
    with FakeGitHub(repository.git_root) as fake:
        yield fake


@pytest.fixture
def runner(repository, github, monkeypatch):
    monkeypatch.setattr("turngate.baselines.origin.FETCH_PAUSES", (0,))
    monkeypatch.setattr("turngate.baselines.branch.PUSH_PAUSES", (0,))
    monkeypatch.setattr("turngate.action.github.client.RETRY_PAUSES", (0,))
    return Runner(repository, github)


@pytest.fixture
def one_trial_baselines(runner):
    """Quicker, for tests that are not about trials."""
    runner.inputs.update(baseline_repeats=1, confirm=1)
