"""Baselines are tested through the action, with its fixtures."""

from tests.action.conftest import base, github, repository, runner, saved_project, waits  # noqa: F401
