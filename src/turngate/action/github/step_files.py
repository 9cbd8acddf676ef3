"""The files through which a step gives the runner its outputs and summary."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# Past 1 MiB the runner drops the whole summary.
SUMMARY_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class StepFiles:
    outputs: str | None
    summary: str | None

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> "StepFiles":
        return cls(env.get("GITHUB_OUTPUT"), env.get("GITHUB_STEP_SUMMARY"))

    def set_outputs(self, values: Mapping[str, str]) -> None:
        _append(self.outputs, "".join(_assignment(name, value) for name, value in values.items()))

    def add_summary(self, markdown: str) -> None:
        _append(self.summary, markdown.rstrip("\n") + "\n\n")


def _assignment(name: str, value: str) -> str:
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = f"turngate-{secrets.token_hex(16)}"
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
