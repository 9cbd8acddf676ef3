"""A suite as the base commit has it, set up so that its agent runs the base's own code."""

import os
import re
import shlex
import shutil
import socket
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from turngate.agents.command import CommandAgent
from turngate.agents.http.agent import HttpAgent
from turngate.control.checkout import BaseCommit, is_installed
from turngate.errors import SuiteError
from turngate.run.control import NoControl
from turngate.run.environment import agent_settings, resolve, runtime_for
from turngate.run.options import RunOptions
from turngate.secrets.redaction import rewritten
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.loader import load_suite
from turngate.suite.models import Suite
from turngate.text import quote

_WATCHERS = Path(__file__).with_name("watchers")
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
# With these, the base's `uv run` would install its code into the workspace's environment.
_NOT_PASSED_ON = ("UV_PROJECT_ENVIRONMENT",)

Env = Mapping[str, str]
# Installs the requirements of the suite in a folder, and gives the options and variables for them.
Install = Callable[[Suite, RunOptions, Env, Path], tuple[RunOptions, Env]]


@dataclass(frozen=True, slots=True)
class HeadSetup:
    """How a suite is run in the workspace."""

    suite: Suite
    options: RunOptions
    env: Env
    cwd: Path
    install: Install | None = None
    # From the repository's root, where the base has the suite under another path.
    former_file: str | None = None


@dataclass(frozen=True, slots=True)
class BaseSetup:
    head: HeadSetup
    suite: Suite
    options: RunOptions
    env: Env
    cwd: Path
    # The agent's settings, with their variables filled in, and the program that it starts.
    agent: AgentSettings
    program: Path | None
    # Where the agent's processes note what they read and call.
    log: Path


def set_up_base(base: BaseCommit, head: HeadSetup, *, alone: bool = False) -> BaseSetup:
    """Raises `NoControl`, `UsageError` or `GitError`. `alone`: no other agent runs meanwhile."""
    workspace = base.checkout.root
    cwd = base.root / head.cwd.resolve().relative_to(workspace)
    suite = _load(base, head, cwd)
    env = {k: base.moved(v) for k, v in head.env.items() if k not in _NOT_PASSED_ON}
    # The interpreter is chosen here: the base commit's files hold no virtual environment.
    python = runtime_for(head.suite, head.options, head.env, head.cwd).python
    options = replace(head.options, python=python, output=None, commit=base.commit)
    options = replace(options, agent=options.agent and base.moved(options.agent))
    settings = rewritten(agent_settings(suite, options), base.moved)
    if isinstance(settings, HttpAgent) and settings.start is None:
        raise NoControl("its `http` agent has no `start`, so this PR's would answer")
    if head.install is not None:
        options, installed = head.install(suite, options, env, cwd)
        env = dict(installed)
    program = None
    if isinstance(settings, CommandAgent | HttpAgent):
        settings, program = _with_program(settings, env, suite.folder, head)
    if isinstance(settings, HttpAgent) and not alone:
        settings, env = _on_another_port(settings, env, program)
    log = Path(tempfile.mkdtemp(prefix="watch-", dir=base.scratch), "log")
    log.touch()
    places = {"LOG": log, "BASE": base.root, "HEAD": workspace, "HEAD_URL": workspace.as_uri()}
    env = _watched(env) | {f"TURNGATE_WATCH_{name}": str(value) for name, value in places.items()}
    settings = _with_watched_env(settings)
    suite = suite.model_copy(update={"agent": settings})
    agent = resolve(settings, env, "agent").settings
    return BaseSetup(head, suite, options, env, cwd, agent, program, log)


def _load(base: BaseCommit, head: HeadSetup, cwd: Path) -> Suite:
    workspace = base.checkout.root
    path = Path(os.path.normpath(head.cwd.resolve() / head.suite.path))
    if not path.is_relative_to(workspace):
        raise NoControl("the suite lies outside the repository")
    file = base.root / path.relative_to(workspace)
    if head.former_file and not file.exists():
        file = base.root / head.former_file
    if not file.exists() or not cwd.is_dir():
        raise NoControl(f"it has no {head.suite.path}")
    try:
        suite = load_suite(file, agent_overridden=head.options.agent is not None)
    except SuiteError as error:
        problem = str(error.problems[0]).replace(f"{base.root}/", "")
        raise NoControl(f"its suite does not load: {quote(problem, 300)}") from None
    # As if it had been loaded from `cwd`, so that no report names the temporary folder.
    cases = tuple(
        case.model_copy(update={"file": case.file and os.path.relpath(case.file, cwd)})
        for case in suite.test_cases
    )
    path = Path(os.path.relpath(file, cwd))
    return suite.model_copy(update={"name": head.suite.name, "path": path, "test_cases": cases})


def _with_program(
    settings: CommandAgent | HttpAgent, env: Env, folder: Path, head: HeadSetup
) -> tuple[AgentSettings, Path | None]:
    """Finds the program that the agent starts. `.venv/bin/python` stays the workspace's."""
    filled = resolve(settings, env, "agent").settings
    starts = filled.start if isinstance(filled, HttpAgent) else filled
    assert starts is not None
    try:
        name = (shlex.split(c) if isinstance(c := starts.command, str) else c)[0]
    except (ValueError, IndexError):
        return settings, None  # Starting the agent says what is wrong with it.
    if "/" not in name:
        found = shutil.which(name, path=starts.env.get("PATH", env.get("PATH")))
        return settings, Path(found) if found else None
    theirs = Path(os.path.normpath(head.cwd / head.suite.folder / name))
    if (folder / name).exists() or not is_installed(theirs, Path(theirs.anchor)):
        return settings, folder / name
    word = re.compile(rf"^{re.escape(name)}(?=\s|$)")
    return rewritten(settings, lambda text: word.sub(lambda _: str(theirs), text)), theirs


def _on_another_port(
    settings: HttpAgent, env: dict[str, str], program: Path | None
) -> tuple[HttpAgent, dict[str, str]]:
    """The workspace's service keeps running meanwhile, so the base's needs a port of its own."""
    url = urlsplit(resolve(settings, env, "agent").settings.url)
    if program is not None and program.name.startswith(("docker", "podman")):
        raise NoControl("its service is a container, whose image may hold this change")
    if url.hostname not in _THIS_MACHINE or not url.netloc.rpartition(":")[2].isdecimal():
        raise NoControl("its service has the same address as this change's")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        old, new = str(url.port), str(probe.getsockname()[1])

    def moved(text: str) -> str:
        return re.sub(rf"(?<![\w.]){old}(?![\w.])", new, text)

    changes = {"url": moved(settings.url), "start": rewritten(settings.start, moved)}
    for name in ("open", "close"):
        if (request := getattr(settings, name)) is not None:
            changes[name] = request.model_copy(update={"url": moved(request.url)})
    moved_env = {k: moved(v) if "PORT" in k or f":{old}" in v else v for k, v in env.items()}
    settings = settings.model_copy(update=changes)
    filled = resolve(settings, moved_env, "agent").settings
    is_told = new in repr(filled.start) or moved_env.get("PORT") == new
    if f":{new}" not in filled.url or not (is_told or _is_watchable(program)):
        raise NoControl(
            f"its service needs port {old}, as this change's does; give the port in `start`"
        )
    return settings, moved_env | {"TURNGATE_WATCH_OLD_PORT": old, "TURNGATE_WATCH_NEW_PORT": new}


def _is_watchable(program: Path | None) -> bool:
    """Whether it is Python or Node, a script for one of them, or starts one."""
    if program is None or not program.is_file():
        return False
    with program.open("rb") as file:
        first_line = file.readline(200)
    is_script = re.match(rb"#!.*(python|node)", first_line)
    return bool(is_script or re.match(r"python|node|(uv|poetry|npm|npx|pnpm|yarn)$", program.name))


def _watched(env: Env) -> dict[str, str]:
    """The variables that load the watchers into every Python and Node process."""
    python_path = os.pathsep.join(filter(None, (str(_WATCHERS), env.get("PYTHONPATH"))))
    node_options = (
        f'--require "{(_WATCHERS / "node.cjs").as_posix()}" {env.get("NODE_OPTIONS", "")}'
    )
    return {**env, "PYTHONPATH": python_path, "NODE_OPTIONS": node_options.strip()}


def _with_watched_env(settings: AgentSettings) -> AgentSettings:
    """The agent's own `env` must not push the watchers out."""
    starts = settings.start if isinstance(settings, HttpAgent) else settings
    own: Env | None = getattr(starts, "env", None)
    if starts is None or own is None:
        return settings
    kept = {name: value for name, value in _watched(own).items() if name in own}
    watched = starts.model_copy(update={"env": kept})
    if isinstance(watched, AgentSettings):
        return watched
    return settings.model_copy(update={"start": watched})
