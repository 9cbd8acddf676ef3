"""Takes each suite from its baseline to its comment."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from turngate.action.commits import CommitFinder
from turngate.action.context import StepContext
from turngate.action.github import CommitState
from turngate.action.publish import OUTPUT_FILES, Publisher, claim_reports
from turngate.action.suites import SuiteRunner
from turngate.baselines.base_commit import BaseCommit
from turngate.baselines.branch import BaselineBranch, ForeignBranchError
from turngate.baselines.index import SuiteKey
from turngate.baselines.lookup import BaselineFinder, LookupResult
from turngate.baselines.removed_suites import removed_suites
from turngate.baselines.repository import Repository
from turngate.baselines.storing import StorageDecision, as_baseline, decide_storage
from turngate.compare.comparison import ComparedRuns, Comparison
from turngate.compare.runs import compare_runs
from turngate.compare.verdict import exit_code
from turngate.errors import TurngateError, UsageError
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK
from turngate.results.file import read_results, write_results
from turngate.results.outputs import OutputGuard, same_file
from turngate.results.record import RunResult
from turngate.run.suite_files import guard_for_run
from turngate.suite.models import Case, Suite

_STATES: dict[int, CommitState] = {OK: "success", BLOCKED: "failure", COULD_NOT_TELL: "error"}


@dataclass(frozen=True, slots=True)
class SuiteOutcome:
    key: SuiteKey
    comparison: Comparison
    # Holds the suite's output files.
    folder: Path
    exit_code: int


class Job:
    def __init__(
        self, step: StepContext, repository: Repository, supplied_commit: str | None = None
    ) -> None:
        """Finds the commits to compare. `supplied_commit` is the one that given results name."""
        self._step, self._inputs, self._log = step, step.inputs, step.log
        self._repository = repository
        self._commits = commits = CommitFinder(step, repository).find(supplied_commit)
        self._publisher = Publisher(step, commits)
        baseline = step.inputs.baseline
        if commits.stores_baseline and not repository.has_origin and baseline is None:
            raise UsageError("the checkout has no `origin`, so a baseline has nowhere to go")
        self._baseline_file = baseline and step.path_from_root(baseline, "baseline")
        branch = BaselineBranch(repository, step.inputs.baseline_branch, step.job_id, step.step_id)
        self._branch = branch
        self._finder = None
        if commits.base is not None:
            self._finder = BaselineFinder(repository, branch, commits.base, commits.base_branch)

    def run(self, suites: Sequence[Suite], runner: SuiteRunner) -> Iterator[SuiteOutcome]:
        """Runs each suite, and publishes its comparison."""
        step, inputs, commits = self._step, self._inputs, self._commits
        keys = _require_distinct([self._key(suite.name, [suite.path]) for suite in suites])
        guard = guard_for_run(
            suites, inputs.agent, step.env, step.cwd, [self._publisher.template_path]
        )
        for folder in map(self._folder, keys):
            guard.claim_results(folder / OUTPUT_FILES["results"])
            claim_reports(folder, guard)
        # All baselines first: one that is bad input must stop the step before any request.
        lookups = [self._look_up(k, s.test_cases) for k, s in zip(keys, suites, strict=True)]
        fallback = self._fallback(runner.scratch / "base")
        for suite, key, lookup in zip(suites, keys, lookups, strict=True):
            self._log.say(f"Running {suite.name} ({suite.path})")
            if fallback is not None and lookup.none_exists:
                lookup = runner.run_base_commit(suite, fallback)
            output = self._folder(key) / OUTPUT_FILES["results"]
            compared = runner.run(suite, commits, lookup, output)
            yield self._finish(compared, key, lookup, len(suites))
            if compared.head.partial:
                return
        if inputs.shard is None and not inputs.filter:
            patterns = [os.path.relpath(step.cwd / pattern, step.root) for pattern in inputs.suite]
            self._report_removed_suites(keys, lookups, patterns)

    def publish(
        self, supplied: Sequence[RunResult], files: Sequence[Path]
    ) -> Iterator[SuiteOutcome]:
        """Compares finished results, which were read from `files`, and publishes that."""
        if (name := self._inputs.name) is not None:
            if (count := len(supplied)) > 1:
                raise UsageError(f"input `name` is for one suite, but `results` has {count}")
            supplied = [replace(supplied[0], suite=name)]
        keys = _require_distinct([self._key(r.suite, r.run.suite_files) for r in supplied])
        lookups = [self._look_up(k, r.cases) for k, r in zip(keys, supplied, strict=True)]
        guard = OutputGuard([*files, self._publisher.template_path])
        for results, key, lookup in zip(supplied, keys, lookups, strict=True):
            head = self._log.redactor.record(results)
            claim_reports(self._folder(key), guard)
            output = self._folder(key) / OUTPUT_FILES["results"]
            # An earlier step of this job may have left these very results there.
            if not any(same_file(file, output) for file in files) or read_results(output) != head:
                guard.claim(output, "results")
                write_results(head, output)
            compared = compare_runs(lookup.baseline, head, self._step.env, lookup.check)
            yield self._finish(compared, key, lookup, len(supplied))
        if not any(results.partial or results.run.is_filtered for results in supplied):
            self._report_removed_suites(keys, lookups, ())

    def _look_up(self, key: SuiteKey, cases: Sequence[Case]) -> LookupResult:
        if self._finder is None:
            return LookupResult(error=self._commits.error)
        if self._baseline_file is not None:
            return self._finder.committed(self._baseline_file)
        try:
            return self._finder.stored(key, cases, name_is_fixed=self._inputs.name is not None)
        except ForeignBranchError as error:
            raise UsageError(str(error)) from None
        except TurngateError as error:
            return LookupResult(error=str(error))

    def _fallback(self, folder: Path) -> BaseCommit | None:
        """The commit to run for a suite that has no baseline, if one is to be run."""
        commits = self._commits
        if self._inputs.baseline_fallback != "run" or commits.stores_baseline:
            return None
        if commits.base is None or commits.base == commits.tested:
            return None
        return BaseCommit(self._repository, commits.base, commits.base_branch, folder)

    def _finish(
        self, compared: ComparedRuns, key: SuiteKey, lookup: LookupResult, suite_count: int
    ) -> SuiteOutcome:
        """Writes a suite's files, then stores and posts: GitHub being down must lose nothing."""
        inputs, publisher, folder = self._inputs, self._publisher, self._folder(key)
        compared = compared.redacted(self._log.redactor)
        filtered = compared.head.run.is_filtered
        decision = None
        if self._commits.stores_baseline and inputs.baseline is None and not filtered:
            decision = decide_storage(compared.head, lookup)
        becomes_baseline = decision is not None and decision.refusal is None
        code = exit_code(compared, inputs.fail_on, becomes_baseline=becomes_baseline)
        comment = publisher.write_reports(
            compared, folder, suite_count, becomes_baseline=becomes_baseline
        )
        if lookup.error is not None:
            self._log.error(f"The baseline could not be read: {lookup.error}")
        if inputs.shard is not None:
            # The job that merges the shards speaks for them all.
            return SuiteOutcome(key, compared.comparison, folder, code)
        publisher.annotate(compared)
        if decision and not self._store(compared.head, key, decision, lookup) and code == OK:
            code = COULD_NOT_TELL
        # Only a checkout shows that a renamed suite's former file is gone, and its comment free.
        keys = [key, lookup.entry.key] if lookup.entry and self._repository.checkout else [key]
        publisher.comment(comment, keys, passed=code == OK and compared.base is not None)
        # A filtered run can show a break. Otherwise the whole suite's status stands.
        if inputs.commit_status and (code == BLOCKED or not filtered):
            publisher.set_status(compared, key, _STATES[code])
        return SuiteOutcome(key, compared.comparison, folder, code)

    def _store(
        self, head: RunResult, key: SuiteKey, decision: StorageDecision, lookup: LookupResult
    ) -> bool:
        """Acts on the decision. False on a failure, which must show: PRs would lack a baseline."""
        commit, base_branch = self._commits.tested, self._commits.base_branch or ""
        refusal, crash_runs = decision.refusal, decision.crash_runs
        try:
            if refusal is None:
                results = as_baseline(head, commit)
                keep = self._inputs.baselines_kept
                if not self._branch.write(
                    results,
                    key,
                    commit,
                    base_branch,
                    keep,
                    crash_runs,
                    previous=lookup.entry,
                    recounted=lookup.recounted,
                ):
                    refusal = "an earlier run of this commit graded more trials"
            elif crash_runs:
                self._branch.count_crashes(key, base_branch, crash_runs)
        except TurngateError as error:
            self._log.error(
                f"The baseline was not stored: {error}\nThe job needs `contents: write`, and no "
                f"ruleset may forbid pushes to `{self._branch.name}`."
            )
            return False
        if refusal is None:
            message = f"These results are now the baseline of `{commit[:7]}`."
            self._log.say(message)
        else:
            message = f"These results do not become the baseline: {refusal}."
            self._log.warn(message)
        self._log.add_summary(message)
        return True

    def _report_removed_suites(
        self, keys: Sequence[SuiteKey], lookups: Sequence[LookupResult], patterns: Sequence[str]
    ) -> None:
        if any(lookup.error for lookup in lookups):
            return
        removed: dict[SuiteKey, list[str]] = {}
        if self._finder is not None and self._baseline_file is None:
            entries = removed_suites(
                self._finder,
                self._commits.tested,
                keys=keys,
                found=[lookup.entry for lookup in lookups if lookup.entry],
                patterns=patterns,
                name=self._inputs.name,
            )
            try:
                for entry in entries:
                    removed[entry.key] = list(self._finder.snapshot.read(entry).trials_by_case)
            except TurngateError as error:
                self._log.warn(f"Could not tell whether a suite was removed: {error}")
                return
        for key, case_names in removed.items():
            self._publisher.report_removed_suite(key, case_names)
        # Steps that publish different suites' results can have one id.
        if patterns:
            self._publisher.clear_comments(except_for=[*keys, *removed])

    def _key(self, name: str, files: Sequence[str | Path]) -> SuiteKey:
        file = self._step.cwd / files[0] if len(files) == 1 else None
        return SuiteKey.of(name, file, self._step.root)

    def _folder(self, key: SuiteKey) -> Path:
        # Shards get folders of their own, so that their artifacts can be downloaded into one.
        shard = self._inputs.shard
        part = f"-shard-{shard.index}-of-{shard.count}" if shard else ""
        return self._step.event.workspace / self._inputs.output_dir / f"{key.label}{part}"


def _require_distinct(keys: list[SuiteKey]) -> list[SuiteKey]:
    seen: dict[str, SuiteKey] = {}
    for key in keys:
        if key.label in seen:
            raise UsageError(
                f'{seen[key.label].file} and {key.file} are both named "{key.name}"; '
                "give each suite a `name` of its own"
            )
        seen[key.label] = key
    return keys
