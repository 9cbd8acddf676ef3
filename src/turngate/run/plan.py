"""What a run will do, decided before anything is started."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from turngate.checks.libraries import library_versions
from turngate.errors import UsageError
from turngate.results.record import RunInfo, RunResult, Trial
from turngate.run.options import RunOptions
from turngate.run.selection import select_cases
from turngate.suite.models import Case, ComparisonSettings, Suite
from turngate.version import GRADING_VERSION, VERSION


def run_name(suites: Sequence[Suite]) -> str:
    """The name of the results, and so of their baseline."""
    return "+".join(sorted({suite.name for suite in suites}))


@dataclass(frozen=True)
class Plan:
    suites: tuple[Suite, ...]
    options: RunOptions
    # Every case of the suites, and those chosen for this run.
    all_cases: tuple[Case, ...]
    cases: tuple[Case, ...]
    suite_of: Mapping[str, Suite]
    digest: str

    @classmethod
    def of(cls, suites: Sequence[Suite], options: RunOptions) -> "Plan":
        named = list(_named_cases(suites))
        all_cases = tuple(case for case, _ in named)
        return cls(
            suites=tuple(suites),
            options=options,
            all_cases=all_cases,
            cases=tuple(select_cases(all_cases, options)),
            suite_of={case.name: suite for case, suite in named},
            digest=_digest(all_cases),
        )

    @property
    def confirm(self) -> int:
        if self.options.confirm is not None:
            return self.options.confirm
        return max(suite.execution.confirm for suite in self.suites)

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(notice for suite in self.suites for notice in suite.notices))

    def repeats(self, suite: Suite) -> int:
        return self.options.repeats or suite.execution.repeats

    def trials(self) -> Iterator[tuple[Case, int]]:
        for case in self.cases:
            for trial in range(self.repeats(self.suite_of[case.name])):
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
            shard=options.shard,
            filtered=bool(options.patterns or options.tags or options.failed),
            not_run=not_run,
            positions=tuple(position[case.name] for case in self.cases) if not_run else (),
        )


def _named_cases(suites: Sequence[Suite]) -> Iterator[tuple[Case, Suite]]:
    """Where several suites of one run use a name, each case gets its suite's path before it."""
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
