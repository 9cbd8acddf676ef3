"""Decides which trials a run will make, before anything is started."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from turngate.checks.libraries import library_versions
from turngate.compare.comparison import Baseline
from turngate.compare.tally import TRIALS_WITHOUT_HISTORY, Tally, rates_in, turn_keys
from turngate.errors import UsageError
from turngate.results.record import RunInfo, RunResult, Trial
from turngate.run.selection import select_cases
from turngate.secrets.redaction import Redactor
from turngate.settings.options import RunOptions
from turngate.suite.execution import ComparisonSettings
from turngate.suite.models import Case, Suite
from turngate.version import GRADING_VERSION, VERSION


def run_name(suites: Sequence[Suite]) -> str:
    """Returns the name of the results, and so of their baseline."""
    return "+".join(sorted({suite.name for suite in suites}))


class Plan(Struct, frozen=True):
    suites: tuple[Suite, ...]
    options: RunOptions
    # Every case of the suites, and those chosen for this run.
    all_cases: tuple[Case, ...]
    cases: tuple[Case, ...]
    suite_of: Mapping[str, Suite]
    digest: str
    # Cases that get more first trials, since the base branch has no record of them.
    without_history: frozenset[str]
    # How long each case took on the base, in milliseconds.
    durations: Mapping[str, float]

    @classmethod
    def of(
        cls,
        suites: Sequence[Suite],
        options: RunOptions,
        baseline: Baseline | None = None,
        redactor: Redactor | None = None,
    ) -> "Plan":
        named = list(_named_cases(suites))
        all_cases = tuple(case for case, _ in named)
        cases = tuple(select_cases(all_cases, options))
        new = _without_history(cases, baseline, redactor) if options.builds_history else ()
        base_trials = baseline.results.trials if baseline else ()
        return cls(
            suites=tuple(suites),
            options=options,
            all_cases=all_cases,
            cases=cases,
            suite_of={case.name: suite for case, suite in named},
            digest=_digest(all_cases),
            without_history=frozenset(new),
            durations={
                t.case: sum(turn.execution_time_ms for turn in t.turns) for t in base_trials
            },
        )

    @property
    def confirm(self) -> int:
        if self.options.confirm is not None:
            return self.options.confirm
        return max(suite.execution.confirm for suite in self.suites)

    @property
    def trusts_control(self) -> bool:
        return all(suite.control.trust for suite in self.suites)

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(notice for suite in self.suites for notice in suite.notices))

    def repeats(self, suite: Suite) -> int:
        return self.options.repeats or suite.execution.repeats

    def trials(self) -> Iterator[tuple[Case, int]]:
        """Yields the first trials, slowest case first, so that none runs alone at the end."""
        cases = self.cases
        if any(self.options.concurrency_for(suite) > 1 for suite in self.suites):
            # In whole tenths of a second, so that noise does not shuffle a quick suite.
            cases = tuple(sorted(cases, key=lambda c: -(self.durations.get(c.name, 0) // 100)))
        for case in cases:
            least = TRIALS_WITHOUT_HISTORY if case.name in self.without_history else 1
            for trial in range(max(least, self.repeats(self.suite_of[case.name]))):
                yield case, trial

    def results(self, graded: Iterable[Trial], *, partial: bool = False) -> RunResult:
        position = {case.name: index for index, case in enumerate(self.all_cases)}
        ordered = tuple(sorted(graded, key=lambda t: (position[t.case], t.number)))
        return RunResult(
            suite=run_name(self.suites),
            commit=self.options.commit,
            created_at=datetime.now(UTC).replace(microsecond=0),
            versions={
                "turngate": VERSION,
                "grading": GRADING_VERSION,
                **library_versions(self.cases),
            },
            partial=partial,
            run=self._run_info(position),
            comparison=_strictest([suite.comparison for suite in self.suites]),
            notices=self.notices,
            trials=ordered,
            cases=self.cases,
        )

    def _run_info(self, position: Mapping[str, int]) -> RunInfo:
        chosen = {case.name for case in self.cases}
        not_run = tuple(name for name in position if name not in chosen)
        options = self.options
        return RunInfo(
            suite_files=tuple(suite.path.as_posix() for suite in self.suites),
            agent_override=options.agent,
            suite_digest=self.digest,
            repeats=max(map(self.repeats, self.suites)),
            confirm=self.confirm,
            trusts_control=self.trusts_control,
            shard=options.shard,
            filtered=bool(
                options.patterns
                or options.cases
                or options.tags
                or options.failed
                or options.from_turn
            ),
            not_run=not_run,
            positions=tuple(position[case.name] for case in self.cases) if not_run else (),
        )


def _without_history(
    cases: Iterable[Case], baseline: Baseline | None, redactor: Redactor | None
) -> Iterator[str]:
    runs = (*baseline.earlier, Tally.of(baseline.results)) if baseline else ()

    def is_known(case: Case) -> bool:
        return all(any(rate.trials for rate in rates_in(runs, key)) for key in turn_keys(case))

    # A stored case has its secrets masked.
    return (
        c.name for c in cases if not (is_known(c) or (redactor and is_known(redactor.record(c))))
    )


def _named_cases(suites: Sequence[Suite]) -> Iterator[tuple[Case, Suite]]:
    """Yields every case. A name that several suites use gets its suite's path before it."""
    if not suites:
        raise UsageError("there is no suite to run")
    for path, times in Counter(suite.folder / suite.path.name for suite in suites).items():
        if times > 1:
            raise UsageError(f"{path.name}: the suite is given twice; for more trials, use repeats")
    uses = Counter(case.name for suite in suites for case in suite.test_cases)
    for suite in suites:
        for case in suite.test_cases:
            if uses[case.name] > 1:
                name = f"{suite.path.as_posix()}: {case.name}"
                yield case.model_copy(update={"name": name}), suite
            else:
                yield case, suite


def _digest(cases: Iterable[Case]) -> str:
    """Digests what the cases say, wherever in their files they say it."""
    digest = hashlib.sha256()
    places = {"file": True, "turns": {"__all__": {"line"}}}
    for case in cases:
        digest.update(case.model_dump_json(exclude=places, exclude_defaults=True).encode())  # type: ignore[arg-type]
    return digest.hexdigest()[:16]


def _strictest(settings: Sequence[ComparisonSettings]) -> ComparisonSettings:
    lowest = {
        name: min((v for each in settings if (v := getattr(each, name)) is not None), default=None)
        for name in ComparisonSettings.model_fields
    }
    return settings[0].model_copy(update=lowest)
