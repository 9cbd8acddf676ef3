"""Holds the versions that files record, and checks that a file is not too new."""

VERSION = "0.2.2"

# Raised when older releases could no longer read a results file correctly.
SCHEMA_VERSION = 1

# Raised when a grading rule changes, so that baselines are graded again before comparing.
GRADING_VERSION = "5"
# Runs under these saw only the calls and tokens that an agent reported.
BEFORE_OBSERVING = ("1", "2")
# Runs under these did not know which tools an agent has.
BEFORE_TOOLSETS = (*BEFORE_OBSERVING, "3")


def format_problem(found: int, newest: int) -> str | None:
    """Says why a file of format `found` cannot be read, if it is later than `newest`."""
    if found <= newest:
        return None
    return (
        f"this file has format {found}, and Turngate {VERSION} reads formats up to {newest}; "
        "upgrade Turngate"
    )
