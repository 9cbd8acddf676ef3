"""Loads the hooks that report model requests into a process, and into those that it starts."""

import os
from collections.abc import Mapping
from pathlib import Path

# The hooks of every language are sent these.
PATTERNS = {
    # An address that may be a model's. The wire formats decide once the body is known.
    "endpoint": r"(/completions|/responses|/messages|Content|Predict|/invoke[a-z-]*)/?(\?|$)",
    # The name of a header or query parameter whose value never leaves the agent's process.
    "credential": r"(authorization|auth|key|token|secret|password|signature|cookie|credentials?)$",
    # A JWT, or an access token of Google's. Each run gets a new one.
    "short_lived": r"eyJ|ya29\.",
}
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
