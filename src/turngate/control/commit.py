"""Prepares the base commit once, for all the suites of a run."""

import asyncio
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from turngate.baselines.repository import Repository
from turngate.control.checkout import BaseCheckout
from turngate.control.copying import Copier
from turngate.control.packages import interpreter_of, layer_environment
from turngate.control.workspace import Workspace
from turngate.processes import children
from turngate.processes.channel import how_it_ended
from turngate.run.control import NoControl
from turngate.secrets.redaction import Redactor
from turngate.text import listed, quote

SETUP_SECONDS = 1800
_SHOWN_LINES = 3


class BaseCommit:
    """Fetches and copies nothing until it is asked. The caller removes the folder `scratch`."""

    def __init__(
        self, repository: Repository, workspace: Workspace, commit: str, scratch: Path
    ) -> None:
        self.commit, self._scratch = commit, scratch
        self.repository, self._workspace = repository, workspace
        self._made: tuple[BaseCheckout, Copier] | None = None
        self._own_interpreters: dict[Path, Path] = {}
        self._setups_run: set[tuple[str, Path]] = set()

    def explain(self, error: Exception, redactor: Redactor) -> str:
        """Says why the base's agent cannot be run, as a clause for a report."""
        said, lacking = redactor.text(str(error)), ""
        if self._made is not None:
            base, copier = self._made
            said = said.replace(f"{base.root}{os.sep}", "")
            names = [path.relative_to(self._workspace.root).as_posix() for path in copier.left_out]
            lacking = f"; it lacks what was too large to copy: {listed(names)}" if names else ""
        if isinstance(error, NoControl):
            return said + lacking
        cause, *rest = said.strip().splitlines() or [""]
        # A colon leads in to a program's output, whose last lines give the cause.
        if cause.endswith(":"):
            cause = " ".join(map(str.strip, (cause, *rest[-_SHOWN_LINES:])))
        return f"its agent could not be started: {quote(cause, 600)}{lacking}"

    def checkout(self, env: Mapping[str, str]) -> BaseCheckout:
        """Raises `GitError`."""
        if self._made is None:
            folder = Path(tempfile.mkdtemp(prefix="base-", dir=self._scratch))
            base = BaseCheckout.make(self.repository, self._workspace, self.commit, folder)
            copier = Copier(base, env)
            copier.copy_all()
            self._made = base, copier
        return self._made[0]

    def own_interpreter(self, python: Path, cwd: Path, env: Mapping[str, str]) -> Path:
        """Gives an interpreter like `python`, whose installs do not reach this change's agent."""
        if python.is_relative_to(self._scratch.resolve()):
            return python
        if python not in self._own_interpreters:
            # uv and its like install into `.venv`, whichever environment is active.
            folder = cwd / ".venv"
            if os.path.lexists(folder):
                folder = Path(tempfile.mkdtemp(prefix="venv-", dir=self._scratch))
            layer_environment(python, folder, env)
            self._own_interpreters[python] = interpreter_of(folder)
        return self._own_interpreters[python]

    def forget_setups(self) -> None:
        """The checkout's files have changed, so it has to be set up again."""
        self._setups_run.clear()
        self._own_interpreters.clear()

    async def run_setup(self, command: str, folder: Path, env: Mapping[str, str]) -> None:
        """Runs a suite's `control.setup`, unless another suite has. Raises `NoControl`."""
        assert self._made is not None
        if (command, folder) in self._setups_run:
            return
        await asyncio.to_thread(self._made[1].unlink_node_modules)
        with tempfile.TemporaryFile() as log:
            argv = ["sh", "-ec", command]
            process = await children.spawn(argv, cwd=folder, env=env, stdout=log, stderr=log)
            try:
                code = await asyncio.wait_for(process.wait(), SETUP_SECONDS)
            except TimeoutError:
                raise NoControl(f"`control.setup` took over {SETUP_SECONDS} seconds") from None
            finally:
                await children.stop(process, 0)
            if code != 0:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
                said = f": {quote(' '.join(lines), 600)}" if lines else ""
                raise NoControl(f"`control.setup` {how_it_ended(code)}{said}")
        self._setups_run.add((command, folder))
