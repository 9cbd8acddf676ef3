import pytest

from tests.project import Project


@pytest.fixture
def project(tmp_path):
    """Each conversation in flight would start a process, and no test here needs two."""
    project = Project(tmp_path, execution={"concurrency": 1})
    project.agent()
    return project
