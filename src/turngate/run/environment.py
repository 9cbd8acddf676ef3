"""A suite's agent and its surroundings, once flags and `${VAR}` have been applied."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from turngate.errors import UsageError
from turngate.processes.runtime import Runtime
from turngate.report.escaping import without_commands
from turngate.run.options import RunOptions
from turngate.secrets.redaction import Redactor
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.agents.python import PythonAgent
from turngate.suite.models import Suite
from turngate.suite.variables import expand_settings

_WITHHELD_PREFIXES = ("INPUT_", "ACTIONS_")
_WITHHELD_NAMES = ("GITHUB_TOKEN", "GH_TOKEN")

Settings = TypeVar("Settings", bound=BaseModel)

_IN_ENVIRONMENT = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
# pipx, `uv tool` and the host action leave these in an environment made for Turngate alone.
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml", "turngate-host-action")


@dataclass(frozen=True, slots=True)
class Resolved(Generic[Settings]):
    settings: Settings
    secrets: tuple[str, ...]
    # Why no request can be sent. A fork's run has no keys, and that is no fault of the PR.
    unavailable: str | None


def resolve(settings: Settings, env: Mapping[str, str], place: str) -> Resolved[Settings]:
    expanded = expand_settings(settings, env)
    if expanded.missing and not expanded.missing_credentials:
        names = ", ".join(expanded.missing)
        raise UsageError(f"{place}: not set in the environment: {names}")
    names = ", ".join(f"`{name}`" for name in expanded.missing_credentials)
    unavailable = f"missing key: {names} is empty or not set" if names else None
    return Resolved(expanded.settings, expanded.secrets, unavailable)


def agent_settings(suite: Suite, options: RunOptions) -> AgentSettings:
    if options.agent is None:
        if suite.agent is None:
            raise UsageError(
                f"{suite.path}: the suite names no agent; add `agent:` to it, "
                "or pass --agent MODULE:FUNCTION"
            )
        return suite.agent
    if not re.fullmatch(r".+:[^:\s]+", options.agent):
        raise UsageError(f'the agent "{options.agent}" must be MODULE:FUNCTION, like agent:reply')
    if isinstance(suite.agent, PythonAgent):
        return suite.agent.model_copy(update={"callable": options.agent})
    return PythonAgent(type="python", callable=options.agent)


def runtime_for(suite: Suite, options: RunOptions, env: Mapping[str, str], cwd: Path) -> Runtime:
    folder, redact = cwd / suite.folder, redactor_for([suite], env).text
    is_in_log = options.show_output and bool(env.get("GITHUB_ACTIONS"))
    return Runtime(
        env={
            name: value
            for name, value in env.items()
            if not name.startswith(_WITHHELD_PREFIXES) and name not in _WITHHELD_NAMES
        },
        folder=folder,
        cwd=cwd,
        python=_interpreter(suite, options, env, cwd),
        timeout=options.timeout or suite.execution.timeout,
        concurrency=options.concurrency or suite.execution.concurrency,
        redact=(lambda text: without_commands(redact(text))) if is_in_log else redact,
        show_output=options.show_output,
    )


def redactor_for(
    suites: Iterable[Suite], env: Mapping[str, str], extra: Iterable[str] = ()
) -> Redactor:
    """Knows the secrets of the environment, and of the suites' agents, judges and simulators."""
    parts = (each for suite in suites for each in (suite.agent, suite.judge, suite.simulator))
    settings = [each for each in parts if each is not None]
    secrets = (secret for each in settings for secret in expand_settings(each, env).secrets)
    return Redactor.from_environment(env, [*secrets, *extra])


def _interpreter(suite: Suite, options: RunOptions, env: Mapping[str, str], cwd: Path) -> str:
    if options.python is not None:
        return _named_interpreter(options.python, cwd, env)
    if suite.agent is not None and getattr(suite.agent, "python", None) is not None:
        named = getattr(expand_settings(suite.agent, env).settings, "python", None)
        if named:
            return _named_interpreter(named, cwd / suite.folder, env)
    return _default_interpreter(cwd / suite.folder, cwd, env)


def _named_interpreter(name: str, start: Path, env: Mapping[str, str]) -> str:
    """A command on PATH, or from `start` the path of an interpreter or a virtual environment."""
    path = start / os.path.expanduser(name)  # noqa: PTH111
    # Links are not resolved: that would step out of a virtual environment.
    for candidate in (path / _IN_ENVIRONMENT, path):
        if _is_program(candidate):
            return str(candidate)
    if found := shutil.which(name, path=env.get("PATH")):
        return os.path.abspath(found)  # noqa: PTH100
    raise UsageError(f'the Python interpreter "{name}" is neither in {start} nor on PATH')


def _default_interpreter(folder: Path, cwd: Path, env: Mapping[str, str]) -> str:
    # An environment in the workspace was built for the runner, not for the container.
    if not env.get("TURNGATE_IN_CONTAINER"):
        for candidate in _candidates(folder, cwd, env):
            if _is_program(candidate):
                return str(candidate)
    return sys.executable


def _candidates(folder: Path, cwd: Path, env: Mapping[str, str]) -> Iterator[Path]:
    if active := env.get("VIRTUAL_ENV"):
        yield cwd / active / _IN_ENVIRONMENT
    yield folder / ".venv" / _IN_ENVIRONMENT
    yield cwd / ".venv" / _IN_ENVIRONMENT
    if any(Path(sys.prefix, marker).exists() for marker in _TOOL_MARKERS):
        for name in ("python3", "python"):
            if found := shutil.which(name, path=env.get("PATH")):
                yield cwd / found


def _is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
