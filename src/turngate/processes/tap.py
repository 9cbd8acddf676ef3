"""Loads the hooks that report model requests into a process, and into those that it starts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# Of a header or a query parameter, in lower case. Its value never leaves the agent's process.
CREDENTIAL_NAME = re.compile(
    r"(authorization|auth|key|token|secret|password|signature|cookie|credentials?)$"
)
_STARTUP = Path(__file__).parent / "worker" / "startup"


class Tap:
    """Belongs to one process. Without the `port` of an observer, that process is not observed."""

    def __init__(self, port: int | None = None) -> None:
        self._port = port
        self.token = os.urandom(16).hex()
        # The traffic of the conversation that the process is serving.
        self.listener: object = None

    def environment(self, env: Mapping[str, str]) -> Mapping[str, str]:
        if self._port is None:
            return env
        node_hook = f'--require "{(_STARTUP / "fetch.cjs").as_posix()}"'
        return {
            **env,
            "TURNGATE_OBSERVER": f"{self._port} {self.token}",
            "PYTHONPATH": os.pathsep.join(filter(None, (str(_STARTUP), env.get("PYTHONPATH")))),
            "NODE_OPTIONS": f"{node_hook} {env.get('NODE_OPTIONS', '')}".strip(),
        }
