"""Lists the exit codes, which tell a CI system the verdict."""

OK = 0
BLOCKED = 1
BAD_INPUT = 2
COULD_NOT_TELL = 3
