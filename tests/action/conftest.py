import time

import pytest

from tests.action import project
from tests.action.runner import Runner
from tests.fakes.github import FakeGitHub
from tests.fakes.repository import Repository


@pytest.fixture(scope="session")
def saved_project(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("project"))
    repository.commit(project.FILES)
    return repository.bare


@pytest.fixture
def repository(tmp_path, saved_project):
    return Repository(tmp_path, copy_of=saved_project)


@pytest.fixture
def github(repository):
    with FakeGitHub(repository.git_root) as fake:
        yield fake


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the action would have made. Shorter ones poll for a process's end."""
    waits, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: waits.append(s) if s > 0.05 else sleep(s))
    return waits


@pytest.fixture
def runner(repository, github, waits):
    runner = Runner(repository, github)
    runner.origin = repository.url
    runner.inputs.update(baseline_repeats=1, confirm=1)
    return runner


@pytest.fixture
def base(runner):
    """The tip of main, whose baseline is stored."""
    return runner.given_baseline()
