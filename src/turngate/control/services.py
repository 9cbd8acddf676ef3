"""Whether a service that both sides call may be running the workspace's code."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

# `never`: no pull request can change it. `own files`: only through files that the agent does not
# use itself. `any file`: it was started from the workspace, or we cannot see how.
Reach = Literal["never", "own files", "any file"]

_MODEL_PROVIDERS = re.compile(
    r"(.+\.)?(openai\.com|anthropic\.com|(openai|cognitiveservices|ai)\.azure\.com|openrouter\.ai"
    r"|mistral\.ai|groq\.com|cohere\.(ai|com)|together\.(ai|xyz)|fireworks\.ai|deepseek\.com|x\.ai"
    r"|([\w-]*aiplatform|generativelanguage|oauth2)\.googleapis\.com"
    r"|bedrock-runtime\.[\w-]+\.amazonaws\.com|smith\.langchain\.com)"
)
# MySQL, PostgreSQL, Qdrant, Redis, Elasticsearch, Ollama and MongoDB run nobody's own code.
_STOCK_SERVER_PORTS = (3306, 5432, 6333, 6379, 9200, 11434, 27017)
_FORWARDERS = ("docker", "rootless", "ssh", "kubectl", "socat", "nginx", "caddy")


def reach_of_a_change(host: str, port: int, workspace: Path, *, is_model: bool) -> Reach:
    if _MODEL_PROVIDERS.fullmatch(host):
        return "never"
    if port in _STOCK_SERVER_PORTS or not _is_nearby(host):
        return "own files"
    listeners = list(_listeners(port))
    is_clear = listeners and not any(_may_serve(process, workspace) for process in listeners)
    if not is_clear:
        return "any file"
    return "never" if is_model else "own files"


def _is_nearby(host: str) -> bool:
    """Whether it is on this machine or its network, as what an earlier step started would be."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or "/" in host or host.endswith((".internal", ".local", "localhost"))


def _listeners(port: int) -> Iterator[Path]:
    """The processes that listen on a port, as far as Linux shows them to us."""
    sockets: set[str] = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
            listening = (row for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}"))
            sockets.update(f"socket:[{row[9]}]" for row in listening)
    for process in Path("/proc").glob("[0-9]*") if sockets else ():
        with suppress(OSError):
            if any(_target(link) in sockets for link in (process / "fd").iterdir()):
                yield process


def _target(link: Path) -> str:
    try:
        return str(link.readlink())
    except OSError:
        return ""


def _may_serve(process: Path, workspace: Path) -> bool:
    if process.name == str(os.getpid()):
        return False
    try:
        command = os.fsdecode((process / "cmdline").read_bytes())
    except OSError:
        return True
    return (
        Path(command.partition("\0")[0]).name.startswith(_FORWARDERS)
        or str(workspace) in command
        or Path(_target(process / "cwd") or workspace).is_relative_to(workspace)
    )
