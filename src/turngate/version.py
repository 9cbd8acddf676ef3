"""The versions that results files record."""

VERSION = "0.1.0"

# Raised when older releases could no longer read a results file correctly.
SCHEMA_VERSION = 1

# Raised when a grading rule changes, so that baselines are graded again before comparing.
GRADING_VERSION = "2"
