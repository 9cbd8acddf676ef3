"""Takes each suite from its baseline to its comment."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from turngate.action.baseline_lookup import BaselineFinder, Lookup
from turngate.action.baseline_update import BaselineWriter, Fitness, fitness_of
from turngate.action.gate import STATES, outcome_code
from turngate.action.github.log import Log
from turngate.action.github.step_files import SUMMARY_BYTES
from turngate.action.inputs import Inputs
from turngate.action.publish import OutputFolder, Publisher
from turngate.action.removals import report_removal, withdraw_other_comments
from turngate.action.removed_suites import Coverage
from turngate.action.suites import SuiteRunner
from turngate.action.target import Target
from turngate.action.verdict import is_filtered, settle
from turngate.action.workspace import Workspace
from turngate.baselines.index import SuiteKey
from turngate.baselines.nearest import Sought, suite_key
from turngate.compare.api import compare_results
from turngate.compare.comparison import Compared, Comparison
from turngate.errors import TurngateError, UsageError
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK
from turngate.results.file import read_results, write_results
from turngate.results.outputs import OutputGuard, same_file
from turngate.results.record import Results, Shard
from turngate.run.suite_files import guard_for_run
from turngate.suite.models import Suite


@dataclass(frozen=True, slots=True)
class Finished:
    key: SuiteKey
    comparison: Comparison
    folder: OutputFolder
    code: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    inputs: Inputs
    workspace: Workspace
    target: Target
    finder: BaselineFinder
    writer: BaselineWriter
    publisher: Publisher
    log: Log
    env: Mapping[str, str]
    # The job belongs to another commit than the results do, so annotations would mislead.
    is_relay: bool

    def run(self, suites: Sequence[Suite], runner: SuiteRunner) -> Iterator[Finished]:
        keys = self._distinct([self._key(suite.name, [suite.path]) for suite in suites])
        folders = [self._folder(key, self.inputs.shard) for key in keys]
        guard = guard_for_run(
            suites, self.inputs.agent, self.env, self.workspace.cwd, [self._template]
        )
        for folder in folders:
            guard.claim_results(folder.results)
            _claim_reports(folder, guard)
        # All baselines first: one that is bad input must stop the step before any request.
        lookups = [
            self.finder.find(Sought(key, suite.test_cases, self.inputs.name is not None))
            for key, suite in zip(keys, suites, strict=True)
        ]
        deep = self.target.is_base and not self.inputs.filter
        for suite, key, lookup, folder in zip(suites, keys, lookups, folders, strict=True):
            self.log.say(f"Running {suite.name} ({suite.path})")
            if self._falls_back(lookup):
                lookup = runner.run_base(suite, self.target, self.finder.history)
            compared = runner.run(suite, self.target, lookup.baseline, folder.results, deep=deep)
            yield self._conclude(compared, key, lookup, folder, len(suites))
            if compared.head.partial:
                return
        if self.inputs.shard is None and not self.inputs.filter:
            root, cwd = self.workspace.root, self.workspace.cwd
            patterns = [os.path.relpath(cwd / pattern, root) for pattern in self.inputs.suite]
            self._tell_of_removals(keys, lookups, patterns)

    def publish(self, supplied: Sequence[Results], files: Sequence[Path]) -> Iterator[Finished]:
        if (name := self.inputs.name) is not None:
            if len(supplied) > 1:
                raise UsageError(
                    f"input `name` is for one suite, but `results` has {len(supplied)}"
                )
            supplied = [supplied[0].model_copy(update={"suite": name})]
        keys = self._distinct([self._key(r.suite, r.run.suite_files) for r in supplied])
        lookups = [
            self.finder.find(Sought(key, results.cases, self.inputs.name is not None))
            for key, results in zip(keys, supplied, strict=True)
        ]
        guard = OutputGuard([*files, self._template])
        for results, key, lookup in zip(supplied, keys, lookups, strict=True):
            head = self.publisher.redactor.record(results)
            folder = self._folder(key, None)
            _claim_reports(folder, guard)
            # An earlier step of this job may have left these very results there.
            is_supplied = any(same_file(file, folder.results) for file in files)
            if not is_supplied or read_results(folder.results) != head:
                guard.claim(folder.results, "results")
                write_results(head, folder.results)
            compared = compare_results(lookup.baseline, head, self.env)
            yield self._conclude(compared, key, lookup, folder, len(supplied))
        if not any(results.partial or is_filtered(results) for results in supplied):
            self._tell_of_removals(keys, lookups, ())

    def _tell_of_removals(
        self, keys: Sequence[SuiteKey], lookups: Sequence[Lookup], patterns: Sequence[str]
    ) -> None:
        if any(lookup.problem for lookup in lookups):
            return
        coverage = Coverage(
            keys=keys,
            entries=[lookup.entry for lookup in lookups if lookup.entry],
            patterns=patterns,
            name=self.inputs.name,
            job_id=self.finder.store.job_id,
        )
        try:
            removed = self.finder.removed(coverage)
        except TurngateError as error:
            self.log.warn(f"Could not tell whether a suite was removed: {error}")
            return
        for suite in removed:
            report_removal(suite, self.publisher)
        # Steps that publish different suites' results can have one id.
        if patterns:
            withdraw_other_comments([*keys, *(suite.key for suite in removed)], self.publisher)

    def _conclude(
        self, compared: Compared, key: SuiteKey, lookup: Lookup, folder: OutputFolder, suites: int
    ) -> Finished:
        """Files first, then the network: GitHub being down must lose nothing."""
        compared = settle(self._redacted(compared), lookup)
        filtered = is_filtered(compared.head)
        is_baseline = self.target.is_base and self.inputs.baseline is None and not filtered
        fitness = fitness_of(compared.head, lookup) if is_baseline else None
        # A break is forgiven only where it becomes the baseline.
        forgiven = fitness is not None and fitness.objection is None
        code = outcome_code(compared, self.inputs.fail_on, is_baseline=forgiven)
        options = replace(self.publisher.options, becomes_baseline=forgiven)
        publisher = replace(self.publisher, options=options)
        comment = publisher.write_files(compared, folder, SUMMARY_BYTES // suites)
        publisher.write_report(compared, folder)
        publisher.show(compared)
        if lookup.problem is not None:
            self.log.error(f"The baseline could not be read: {lookup.problem}")
        if self.inputs.shard is not None:
            # The job that merges the shards speaks for them all.
            return Finished(key, compared.comparison, folder, code)
        if not self.is_relay:
            publisher.annotate(compared)
        if fitness and not self._store(compared.head, key, fitness) and code == OK:
            code = COULD_NOT_TELL
        keys = [key, lookup.former_key] if lookup.former_key else [key]
        publisher.comment(comment, keys, passed=code == OK and compared.base is not None)
        # A filtered run can show a break. Otherwise the whole suite's status stands.
        if self.inputs.commit_status and (code == BLOCKED or not filtered):
            publisher.set_status(compared, key, STATES[code])
        return Finished(key, compared.comparison, folder, code)

    def _store(self, head: Results, key: SuiteKey, fitness: Fitness) -> bool:
        """False on a failure, which must show: PRs would go on without a baseline."""
        try:
            passed_over = self.writer.write(head, key, fitness)
        except TurngateError as error:
            self.log.error(
                f"The baseline was not stored: {error}\nThe job needs `contents: write`, and no "
                f"ruleset may forbid pushes to `{self.inputs.baseline_branch}`."
            )
            return False
        if passed_over is not None:
            news = f"These results do not become the baseline: {passed_over}."
            self.log.warn(news)
        else:
            news = f"These results are now the baseline of `{self.target.commit[:7]}`."
            self.log.say(news)
        self.publisher.step_files.add_summary(news)
        return True

    def _redacted(self, compared: Compared) -> Compared:
        """A baseline may hold what has since become known as a secret."""
        record = self.publisher.redactor.record
        base = compared.base and record(compared.base)
        return replace(compared, comparison=record(compared.comparison), base=base)

    def _falls_back(self, lookup: Lookup) -> bool:
        target = self.target
        has_base = target.base_commit not in (None, target.commit) and not target.is_base
        return self.inputs.baseline_fallback == "run" and lookup.found_none and has_base

    @property
    def _template(self) -> Path | None:
        return self.workspace.cwd / self.inputs.template if self.inputs.template else None

    def _key(self, name: str, files: Sequence[str | Path]) -> SuiteKey:
        file = self.workspace.cwd / files[0] if len(files) == 1 else None
        return suite_key(name, file, self.workspace.root)

    def _folder(self, key: SuiteKey, shard: Shard | None) -> OutputFolder:
        # Shards get folders of their own, so that their artifacts can be downloaded into one.
        part = f"-shard-{shard.index}-of-{shard.count}" if shard else ""
        return OutputFolder(self.workspace.folder / self.inputs.output_dir / f"{key.label}{part}")

    @staticmethod
    def _distinct(keys: list[SuiteKey]) -> list[SuiteKey]:
        seen: dict[str, SuiteKey] = {}
        for key in keys:
            if key.label in seen:
                raise UsageError(
                    f'{seen[key.label].file} and {key.file} are both named "{key.name}"; '
                    "give each suite a `name` of its own"
                )
            seen[key.label] = key
        return keys


def _claim_reports(folder: OutputFolder, guard: OutputGuard) -> None:
    guard.claim(folder.diff, "comparison")
    guard.claim(folder.comment, "report")
    guard.claim(folder.report, "report")
