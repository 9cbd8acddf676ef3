"""The base commit, which the suites of one run share."""

import asyncio
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from turngate.baselines.repository import Repository
from turngate.control.checkout import BaseCheckout
from turngate.control.copying import Copier
from turngate.control.workspace import Workspace
from turngate.processes import children
from turngate.processes.channel import how_it_ended
from turngate.run.control import NoControl
from turngate.text import listed, quote

SETUP_SECONDS = 1800
_SHOWN_LINES = 3


class BaseCommit:
    """Fetches and copies nothing until it is asked. The caller removes the folder `scratch`."""

    def __init__(
        self, repository: Repository, workspace: Workspace, commit: str, scratch: Path
    ) -> None:
        self.commit, self._scratch = commit, scratch
        # Suites take turns, since they share one checkout.
        self.setting_up = asyncio.Lock()
        self._repository, self._workspace = repository, workspace
        self._made: tuple[BaseCheckout, Copier] | None = None
        self._setups_run: set[tuple[str, Path]] = set()

    def explained(self, problem: str) -> str:
        """A problem with the base's agent, for a report: with the files that it lacks."""
        if self._made is None:
            return problem
        base, copier = self._made
        names = [path.relative_to(self._workspace.root).as_posix() for path in copier.left_out]
        lacking = f"; it lacks what was too large to copy: {listed(names)}" if names else ""
        return problem.replace(f"{base.root}{os.sep}", "") + lacking

    def checkout(self, env: Mapping[str, str]) -> BaseCheckout:
        """Raises `GitError`."""
        if self._made is None:
            folder = Path(tempfile.mkdtemp(prefix="base-", dir=self._scratch))
            base = BaseCheckout.make(self._repository, self._workspace, self.commit, folder)
            copier = Copier(base, env)
            copier.copy_all()
            self._made = base, copier
        return self._made[0]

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
