"""Tells one agent from another, so that a resumed run does not mix two agents' replies."""

import hashlib
import json
from collections.abc import Iterable

from turngate.processes.runtime import Runtime
from turngate.run.suite_files import agent_files
from turngate.suite.agent_settings import AgentSettings


def agents_digest(agents: Iterable[tuple[AgentSettings, Runtime]]) -> str:
    """Of the settings, less keys and headers, and of the files that the settings name."""
    digest = hashlib.sha256()
    for settings, runtime in agents:
        described = settings.model_dump(mode="json", exclude={"headers", "env"})
        digest.update(json.dumps(described, sort_keys=True).encode())
        for path in agent_files(settings, (runtime.folder, runtime.cwd)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
