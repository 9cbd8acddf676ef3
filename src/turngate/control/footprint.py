"""What the base commit's agent read, wrote and called, as its watchers noted it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from turngate.agents.command import CommandAgent
from turngate.agents.http.agent import HttpAgent
from turngate.agents.python import PythonAgent
from turngate.control.setup import BaseSetup
from turngate.run.suite_files import agent_files
from turngate.suite.agent_settings import ModelSettings

# Libraries run these to learn about the machine.
_SYSTEM_PROBES = {"uname", "file", "lsb_release", "ldconfig", "sw_vers", "git"}
_MODEL_URL_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")


class Footprint:
    def __init__(self, setup: BaseSetup) -> None:
        noted: defaultdict[str, set[str]] = defaultdict(set)
        # The last entry is empty, or still being written.
        for entry in os.fsdecode(setup.log.read_bytes()).split("\0")[:-1]:
            kind, _, value = entry.partition(" ")
            noted[kind].add(value)
        agent = setup.agent
        starts_a_program = isinstance(agent, CommandAgent | HttpAgent)
        # Of a Python package that the settings name, only the watcher knows what was imported.
        named = agent_files(agent, (setup.suite.folder, setup.cwd))
        given = [path for path in named if starts_a_program or path.suffix != ".py"]
        noted["read"].update(map(str, filter(None, (*given, setup.program))))

        self.read, self.written, self.listed, self.missed = (
            {_real(path) for path in noted[kind] if "__pycache__" not in path}
            for kind in ("read", "write", "list", "miss")
        )
        # Modules of a package that was built from the workspace, which the base has no source for.
        self.installed = noted["installed"]
        self.languages = {start.split()[0] for start in noted["start"]}
        # Programs and libraries whose reading and calling no watcher saw.
        self.unseen = {Path(name).name for name in noted["unseen"]} - _SYSTEM_PROBES
        role = "program" if starts_a_program else "worker"
        is_watched = any(start.endswith(f" {role} {os.getpid()}") for start in noted["start"])
        if not is_watched and (starts_a_program or isinstance(agent, PythonAgent)):
            self.unseen.add(Path(setup.program or setup.options.python or "").name)

        own = {_address(text) for text in noted["listen"]}
        own_ports = {port for _, port in own} - {0}
        called = {_address(text) for text in noted["connect"]} | _called_by_us(setup)
        # Hosts and ports, or a socket's path and 0.
        self.called = {peer for peer in called - own if peer[1] not in own_ports}
        urls = [getattr(agent, "base_url", None), *map(setup.env.get, _MODEL_URL_VARIABLES)]
        self.model_endpoints = _addresses(urls)


@lru_cache(maxsize=1 << 16)
def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host, int(port) if port.isdecimal() else 0


def _called_by_us(setup: BaseSetup) -> set[tuple[str, int]]:
    """Where Turngate itself sends the agent's requests, other than to the base's own service."""
    agent, urls = setup.agent, []
    if isinstance(agent, ModelSettings):
        urls = [agent.base_url or setup.env.get(f"{agent.type.upper()}_BASE_URL", "")]
    elif isinstance(agent, HttpAgent):
        own = urlsplit(agent.url).netloc
        urls = [r.url for r in (agent.open, agent.close) if r and urlsplit(r.url).netloc != own]
    return _addresses(urls)


def _addresses(urls: Iterable[str | None]) -> set[tuple[str, int]]:
    addresses = (urlsplit(url) for url in urls if url)
    return {(a.hostname, a.port or 443) for a in addresses if a.hostname}
