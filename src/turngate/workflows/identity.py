"""Tells one agent from another, so that a resumed run does not mix two agents' replies."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from turngate.model.agents import (
    AgentSettings,
    CommandAgent,
    ModelAgent,
    PythonAgent,
    ReplayAgent,
)
from turngate.model.protocols import Runtime


def agents_digest(agents: Iterable[tuple[AgentSettings, Runtime]]) -> str:
    """Of the settings, less keys and headers, and of the files that the settings name."""
    digest = hashlib.sha256()
    for settings, runtime in agents:
        described = settings.model_dump(mode="json", exclude={"headers", "env"})
        digest.update(json.dumps(described, sort_keys=True).encode())
        for name in _named_files(settings):
            for path in _find(name, (runtime.folder, runtime.cwd)):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _named_files(settings: AgentSettings) -> list[str]:
    match settings:
        case PythonAgent():
            return _module_files(settings.callable)
        case CommandAgent(command=str(line)):
            return line.split()[1:] or [line]
        case CommandAgent(command=words):
            return list(words[1:] or words)
        case ReplayAgent():
            return [settings.file]
        case ModelAgent():
            functions = (tool.function for tool in settings.tools if tool.function)
            files = [file for function in functions for file in _module_files(function)]
            return [*files, settings.instructions_file or ""]
    return []


def _module_files(reference: str) -> list[str]:
    module = reference.rpartition(":")[0]
    if module.endswith(".py"):
        return [module]
    top = module.partition(".")[0]
    return [f"{top}.py", f"{top}/"]


def _find(name: str, folders: Iterable[Path]) -> Iterator[Path]:
    """A file, or with a trailing slash a package's modules, in the first folder that has it."""
    for folder in folders:
        path = folder / name
        try:
            if name.endswith("/") and name[:-1].isidentifier() and path.is_dir():
                yield from sorted(file for file in path.rglob("*.py") if file.is_file())
                return
            if path.is_file():
                yield path
                return
        except OSError:
            return  # A word of a command line need not be a possible path.
