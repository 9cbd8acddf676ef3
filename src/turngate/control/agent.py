"""Runs conversations on the base commit's own agent, for control trials."""

import asyncio
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from turngate.baselines.git import Checkout
from turngate.baselines.lookup import open_at_fork
from turngate.compare.comparison import Baseline
from turngate.control.commit import BaseCommit
from turngate.control.mocks import MockSafety, require_none_withheld, with_mocks_of
from turngate.control.setup import BaseSetup, HeadSetup, set_up_base
from turngate.control.workspace import Workspace
from turngate.errors import MockBypassed, SuiteError, TurngateError
from turngate.grading.evidence import VerdictCache
from turngate.observe.traffic import Traffic
from turngate.results.transcript import Transcript
from turngate.run.control import NoControl, UnsafeControl
from turngate.run.harness import Harness
from turngate.run.plan import Plan
from turngate.secrets.redaction import Redactor
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case, Suite
from turngate.suite.runnable import require_runnable
from turngate.text import quote
from turngate.values import replace


class SuiteOnBase:
    """Runs one suite's cases on the base's agent. A start that fails is not tried again."""

    def __init__(
        self,
        base: BaseCommit,
        head: HeadSetup,
        starting: asyncio.Lock,
        unpatched: Suite | None = None,
    ) -> None:
        """Suites that run at the same time share the lock `starting`, as they do the checkout.

        Where a search has patched the checkout, `unpatched` is the base commit's own suite.
        """
        self._base, self._head, self._starting = base, head, starting
        self._unpatched = unpatched
        self._setup: BaseSetup | None = None
        self._harness: Harness | None = None
        self._safety: MockSafety | None = None
        self._why_not: str | None = None
        # Masks the secrets that only the base's settings hold. The run masks those that it knows.
        self._own_secrets: Redactor | None = None

    @property
    def commit(self) -> str:
        return self._base.commit

    async def converse(self, case: Case, number: int, traffic: Traffic) -> Transcript:
        async with self._starting:
            with self._giving_up_on_errors():
                harness = self._harness or await self._start()
                if not self._can_run(case):
                    raise NoControl(f"its suite is not set up to run {quote(case.name)}")
                if self._safety is not None:
                    self._safety.require(case)
        assert self._setup is not None
        case = _as_sent(case, self._head.suite)
        for suite in filter(None, (self._unpatched, self._setup.suite)):
            case = with_mocks_of(suite, case)
        try:
            async with harness.slots:
                transcript = await harness.converse(case, number, traffic)
            transcript = await harness.completed(case, number, transcript)
        except MockBypassed as stop:
            raise UnsafeControl(f"its agent did not heed the mocks: {stop}") from None
        require_none_withheld(case, transcript)
        return self._own_secrets.record(transcript) if self._own_secrets else transcript

    async def close(self) -> None:
        if self._harness is not None:
            await self._harness.close()

    async def _start(self) -> Harness:
        setup = self._setup = await set_up_base(self._base, self._head)
        if any(case.uses_mocks for case in self._head.suite.test_cases):
            checkout, own = self._base.checkout(setup.env), self._unpatched or setup.suite
            self._safety = MockSafety(checkout, self.commit, own, setup.agent)
        # The harness needs these to know that it must start a simulator.
        head = self._head.suite
        simulated = (case for case in head.test_cases if any(t.is_simulated for t in case.turns))
        cases = [_as_sent(case, head) for case in simulated if self._can_run(case)]
        settings = RunSettings([setup.suite], setup.options, setup.env, setup.cwd)
        known = self._head.settings.redactor
        if unknown := [secret for secret in settings.secrets if known.text(secret) == secret]:
            self._own_secrets = Redactor.from_environment({}, unknown)
        control_for = [head, *filter(None, [self._unpatched])]
        harness = self._harness = Harness(
            setup.suite, cases, settings, VerdictCache(), control_for=control_for
        )
        if harness.resolved.unavailable is not None:
            raise NoControl(harness.resolved.unavailable)
        await harness.start()
        return harness

    def _can_run(self, case: Case) -> bool:
        assert self._setup is not None
        try:
            require_runnable(self._setup.suite, self._setup.agent, [case])
        except SuiteError:
            return False
        return True

    @contextmanager
    def _giving_up_on_errors(self) -> Iterator[None]:
        """Turns an error into `NoControl`, and raises the same on every later call."""
        if self._why_not is None:
            try:
                yield
                return
            except UnsafeControl as problem:
                self._why_not = str(problem)
                raise
            except (NoControl, TurngateError, OSError, ValueError) as error:
                suites = [self._head.suite, *([self._setup.suite] if self._setup else [])]
                both = RunSettings(suites, self._head.options, self._head.env, self._head.cwd)
                self._why_not = self._base.explain(error, both.redactor)
        raise NoControl(self._why_not)


def _as_sent(case: Case, suite: Suite) -> Case:
    """Gives the case this run's attachments, and drops its metrics, since this run grades it."""
    turns = []
    for turn in case.turns:
        paths = (file.path and str(suite.folder / file.path) for file in turn.files)
        files = (f.model_copy(update={"path": p}) for f, p in zip(turn.files, paths, strict=True))
        turns.append(turn.model_copy(update={"files": tuple(files), "evaluations": ()}))
    return case.model_copy(update={"turns": tuple(turns), "evaluations": (), "always": ()})


def with_agent_of(baseline: Baseline | None, options: RunOptions) -> RunOptions:
    """Makes the base run its baseline's agent, since `--agent` may be the change under test."""
    if baseline is None or baseline.info.source != "stored":
        return options
    return replace(options, agent=baseline.results.run.agent_override)


class LocalBase:
    """Serves `run --base` with the agents of the commit at which the checkout left a branch."""

    def __init__(self, heads: Sequence[HeadSetup], branch: str, opened: ExitStack) -> None:
        """The base's checkout stays until `opened` is closed."""
        self._heads, self._branch = heads, branch
        self._agents: dict[int, SuiteOnBase] = {}
        self._opened, self._starting = opened, asyncio.Lock()
        checkout = Checkout.find(heads[0].cwd, heads[0].env)
        self._workspace = Workspace.of(checkout, heads[0].env) if checkout else None

    @property
    def commit(self) -> str:
        return self.base.commit

    async def converse(self, case: Case, number: int, traffic: Traffic) -> Transcript:
        suite = self._suite_of[case.name]
        if id(suite) not in self._agents:
            head = next(head for head in self._heads if head.suite is suite)
            self._agents[id(suite)] = SuiteOnBase(self.base, head, self._starting)
        return await self._agents[id(suite)].converse(case, number, traffic)

    async def close(self) -> None:
        await asyncio.gather(*(agent.close() for agent in self._agents.values()))

    @cached_property
    def base(self) -> BaseCommit:
        head, enter = self._heads[0], self._opened.enter_context
        repository, _, fork = enter(open_at_fork(self._branch, head.cwd, head.env))
        assert self._workspace is not None
        folder = tempfile.TemporaryDirectory(prefix="turngate-", ignore_cleanup_errors=True)
        return BaseCommit(repository, self._workspace, fork, Path(enter(folder)))

    @cached_property
    def _suite_of(self) -> Mapping[str, Suite]:
        return Plan.of([head.suite for head in self._heads], RunOptions()).suite_of
