"""Describes where and how user code runs."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from turngate.processes.tap import Tap


class Runtime(Struct, frozen=True):
    """Holds the environment, folders and limits of an agent, judge or grader."""

    # `INPUT_*`, `ACTIONS_*` and GitHub's tokens have been removed from it.
    env: Mapping[str, str]
    # The suite's folder and the working directory are both absolute.
    folder: Path
    cwd: Path
    # The user's interpreter.
    python: str
    timeout: float
    concurrency: int
    # Masks secrets in a text.
    redact: Callable[[str], str] = str
    # Under `run -s`, user code prints to the terminal and reads from it.
    show_output: bool = False
    # Makes the tap that observes the model requests of a new process.
    new_tap: Callable[[], Tap] = Tap
