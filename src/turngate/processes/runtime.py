"""Where and how user code runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from turngate.processes.tap import Tap


@dataclass(frozen=True, slots=True)
class Runtime:
    """The surroundings in which an agent, judge or grader runs."""

    # Already without `INPUT_*`, `ACTIONS_*` and GitHub's tokens.
    env: Mapping[str, str]
    # Both absolute: the suite's folder, and the working directory.
    folder: Path
    cwd: Path
    # The user's interpreter.
    python: str
    timeout: float
    concurrency: int
    # Masks secrets in a text.
    redact: Callable[[str], str] = str
    # `run -s`: user code has the terminal.
    show_output: bool = False
    # Gives what observes the model requests of a process that is about to start.
    new_tap: Callable[[], Tap] = Tap
