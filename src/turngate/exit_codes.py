"""What the process tells a CI system."""

OK = 0
BLOCKED = 1
BAD_INPUT = 2
COULD_NOT_TELL = 3
