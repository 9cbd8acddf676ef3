import pytest

from tests.accept.shop import Shop


@pytest.fixture
def shop(project, turngate):
    return Shop(project, turngate)
