import pytest

from tests.action.conftest import base, github, repository, runner, saved_project, waits  # noqa: F401
from tests.verdict.shop import Provider


@pytest.fixture
def model():
    with Provider() as provider:
        yield provider
