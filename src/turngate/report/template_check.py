"""Tries a user's template before the run."""

from turngate.report.sandbox import UsersTemplate


def try_template(source: str, name: str) -> None:
    UsersTemplate(source, name)
