"""Loads a suite from the base commit, and sets it up so that its agent runs the base's own code."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from pydantic import BaseModel

from turngate.control.checkout import BaseCheckout
from turngate.control.commit import BaseCommit
from turngate.control.packages import activated
from turngate.control.ports import on_another_port
from turngate.errors import SuiteError, UsageError
from turngate.run.control import NoControl
from turngate.secrets.redaction import rewritten
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings, agent_settings
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.agents.http import HttpAgent
from turngate.suite.agents.mcp import McpTools
from turngate.suite.agents.model import ModelAgent
from turngate.suite.loader import load_suite
from turngate.suite.models import Suite
from turngate.suite.variables import expand_settings
from turngate.text import quote
from turngate.values import replace

_STARTUP = Path(__file__).with_name("startup")
# With these, the base's uv would install into the environment of this change's agent.
_NOT_PASSED_ON = ("UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON")

Env = Mapping[str, str]
Settings = TypeVar("Settings", bound=BaseModel)
# Installs the requirements of the suite in a folder, and gives the options and variables for them.
Install = Callable[[Suite, RunOptions, Env, Path], tuple[RunOptions, Env]]


class HeadSetup(Struct, frozen=True, dict=True):
    """How a suite is run in the workspace."""

    suite: Suite
    options: RunOptions
    env: Env
    cwd: Path
    install: Install | None = None
    # If the suite's file was renamed, this is its former path from the repository's root.
    former_file: str | None = None

    @cached_property
    def settings(self) -> RunSettings:
        return RunSettings([self.suite], self.options, self.env, self.cwd)


class BaseSetup(Struct, frozen=True):
    """How the same suite is run in the base's checkout."""

    suite: Suite
    options: RunOptions
    env: Env
    cwd: Path
    # The agent's settings, with their variables filled in.
    agent: AgentSettings


async def set_up_base(commit: BaseCommit, head: HeadSetup, *, alone: bool = False) -> BaseSetup:
    """Checks out, installs and builds the base. Raises `NoControl`, `TurngateError` or `OSError`.

    A service keeps its port only if it runs `alone`, while this change's is stopped.
    """
    runtime = head.settings.runtime(head.suite)
    base = await asyncio.to_thread(commit.checkout, runtime.env)
    cwd = base.counterpart(head.cwd.resolve())
    suite = load_base_suite(base, head, cwd)
    env: Env = {k: base.moved(v) for k, v in head.env.items() if k not in _NOT_PASSED_ON}
    agent = head.options.agent and base.moved(head.options.agent)
    options = replace(head.options, agent=agent, output=None, commit=commit.commit)
    settings = rewritten(agent_settings(suite, options), base.moved)
    suite = suite.model_copy(update={"agent": settings})
    if isinstance(settings, HttpAgent) and settings.start is None:
        raise NoControl("its `http` agent has no `start`, so this PR's would answer")
    servers = settings.mcp_servers if isinstance(settings, ModelAgent) else []
    # Whatever answers at such an address may have been built from this change.
    if any(server.url and not server.start for server in servers):
        raise NoControl("an MCP server has a `url` and no `start`, so this PR's could answer")

    python = _interpreter(base, suite, head, runtime.python, env, cwd)
    options = replace(options, python=python)
    if head.install is not None:
        options, env = await asyncio.to_thread(head.install, suite, options, env, cwd)
    # This change's command comes first, so that adding or correcting it takes effect at once.
    if command := head.suite.control.setup or suite.control.setup:
        if head.install is None:
            own = await asyncio.to_thread(commit.own_interpreter, Path(python), cwd, runtime.env)
            options, env = replace(options, python=str(own)), activated(env, own)
        setup_env = _with_startup(RunSettings([suite], options, env, cwd).runtime(suite).env, base)
        await commit.run_setup(base.moved(command), suite.folder, setup_env)

    if isinstance(settings, HttpAgent) and not alone:
        settings, env = on_another_port(settings, env, suite.folder)
    if isinstance(settings, ModelAgent):
        settings, env = _with_own_servers(settings, base, env, suite.folder, alone=alone)
    settings, env = _with_startup_in_own_env(settings, base), _with_startup(env, base)
    head_cases = {case.name: case for case in head.suite.test_cases}
    suite = suite.model_copy(update={"agent": settings, "head_cases": head_cases})
    return BaseSetup(
        suite, options, env, cwd, expand_settings(settings, env).checked("agent").settings
    )


def load_base_suite(base: BaseCheckout, head: HeadSetup, cwd: Path) -> Suite:
    path = Path(os.path.normpath(head.cwd.resolve() / head.suite.path))
    if not path.is_relative_to(base.workspace.checkout.root):
        raise NoControl("the suite lies outside the repository")
    file = base.counterpart(path)
    if head.former_file and not file.exists():
        file = base.counterpart(base.workspace.checkout.root / head.former_file)
    if not file.exists() or not cwd.is_dir():
        raise NoControl(f"it has no {head.suite.path}")
    try:
        suite = load_suite(file, agent_overridden=head.options.agent is not None)
    except SuiteError as error:
        problem = str(error.problems[0]).replace(f"{base.root}/", "")
        raise NoControl(f"its suite does not load: {quote(problem, 300)}") from None
    # Its paths are made relative to `cwd`, so that no report names the temporary folder.
    cases = tuple(
        case.model_copy(update={"file": case.file and os.path.relpath(case.file, cwd)})
        for case in suite.test_cases
    )
    path = Path(os.path.relpath(file, cwd))
    return suite.model_copy(update={"name": head.suite.name, "path": path, "test_cases": cases})


def _interpreter(
    base: BaseCheckout, suite: Suite, head: HeadSetup, heads: str, env: Env, cwd: Path
) -> str:
    """Picks the interpreter that the base's suite names, or the counterpart of this change's."""
    if head.options.python is None and getattr(suite.agent, "python", None):
        with suppress(UsageError):
            return RunSettings([suite], head.options, env, cwd).interpreter(suite)
    moved = base.moved(os.path.normpath(heads))
    return moved if Path(moved).exists() else heads


def _with_startup(env: Env, base: BaseCheckout) -> dict[str, str]:
    """Adds the variables that load the files in `startup` into Python and Node processes."""
    python_path = os.pathsep.join(filter(None, (str(_STARTUP), env.get("PYTHONPATH"))))
    script = (_STARTUP / "move_port.cjs").as_posix()
    return {
        **env,
        "PYTHONPATH": python_path,
        "NODE_OPTIONS": f'--require "{script}" {env.get("NODE_OPTIONS", "")}'.strip(),
        "TURNGATE_CONTROL_BASE": str(base.root),
        "TURNGATE_CONTROL_HEAD": str(base.workspace.root),
        "TURNGATE_CONTROL_HEAD_URL": base.workspace.root.as_uri(),
    }


def _with_startup_in_own_env(settings: Settings, base: BaseCheckout) -> Settings:
    """Adds the same to a command's own `env`, which would otherwise replace those variables."""
    if start := getattr(settings, "start", None):
        return settings.model_copy(update={"start": _with_startup_in_own_env(start, base)})
    if not (own := getattr(settings, "env", None)):
        return settings
    kept = {name: value for name, value in _with_startup(own, base).items() if name in own}
    return settings.model_copy(update={"env": kept})


def _with_own_servers(
    agent: ModelAgent, base: BaseCheckout, env: Env, folder: Path, *, alone: bool
) -> tuple[ModelAgent, Env]:
    """Sets up each MCP server of a model agent, as a command or a service would be."""
    tools = list(agent.tools)
    for index, entry in enumerate(tools):
        if isinstance(entry, McpTools):
            server = entry.mcp
            if server.start is not None and not alone:
                server, env = on_another_port(server, env, folder)
            tools[index] = McpTools(mcp=_with_startup_in_own_env(server, base))
    return agent.model_copy(update={"tools": tuple(tools)}), env
