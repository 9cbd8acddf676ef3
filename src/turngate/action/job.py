"""Takes each suite from its baseline to its comment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from turngate.action.base_branch import BaseBranchRun
from turngate.action.comments import QUEUE_REJECTION
from turngate.action.commits import CommitFinder
from turngate.action.context import StepContext
from turngate.action.github import CommitState
from turngate.action.paths import PathFilter, Skipped
from turngate.action.publish import OUTPUT_FILES, SKIPPED_FILE, Publisher, claim_reports
from turngate.action.suites import SuiteRunner
from turngate.baselines.branch import DEFAULT_BRANCH, BaselineBranch, ForeignBranchError
from turngate.baselines.git import GitError
from turngate.baselines.index import SuiteKey
from turngate.baselines.lookup import BaselineFinder, LookupResult
from turngate.baselines.removed_suites import removed_suites
from turngate.baselines.repository import Repository
from turngate.baselines.storing import decide_storage
from turngate.compare.comparison import ComparedRuns, Comparison
from turngate.control.bisect.setting import wants_a_search
from turngate.errors import TurngateError, UsageError
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK
from turngate.report.annotations import headline
from turngate.report.options import RenderOptions
from turngate.results.atomic import write_atomically
from turngate.results.file import read_results, write_results
from turngate.results.outputs import OutputGuard, same_file
from turngate.results.record import RunResult
from turngate.settings.files import guard_for_run
from turngate.suite.models import Case, Suite
from turngate.values import replace
from turngate.verdict.comparer import compare_runs
from turngate.verdict.drift import with_drift_blocking
from turngate.verdict.outcome import exit_code

_STATES: dict[int, CommitState] = {OK: "success", BLOCKED: "failure", COULD_NOT_TELL: "error"}


class SuiteOutcome(Struct, frozen=True):
    key: SuiteKey
    exit_code: int
    # A suite that was skipped or removed has neither a comparison nor a folder of output files.
    comparison: Comparison | None = None
    folder: Path | None = None
    was_removed: bool = False


class _Posted(Struct, frozen=True):
    """A suite's verdict as it was published, which a search may add to."""

    compared: ComparedRuns
    options: RenderOptions
    # The suite's key, and then any that it had before a rename.
    keys: Sequence[SuiteKey]
    passed: bool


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
        self._stores = commits.stores_baseline and baseline is None
        if self._stores and not repository.has_origin:
            raise UsageError("the checkout has no `origin`, so a baseline has nowhere to go")
        self._baseline_file = baseline and step.path_from_root(baseline, "baseline")
        branch = BaselineBranch(repository, step.inputs.baseline_branch, step.job_id, step.step_id)
        self._base_branch = BaseBranchRun(step, commits, branch)
        self._posted: dict[SuiteKey, _Posted] = {}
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
        # Every baseline is read first, so that bad input stops the step before any model request.
        lookups = [self._look_up(k, s.test_cases) for k, s in zip(keys, suites, strict=True)]
        paths = PathFilter(step, self._repository, commits)
        for suite, key, lookup in zip(suites, keys, lookups, strict=True):
            if skipped := paths.skips(suite, key, lookup):
                yield self._skip(skipped, lookup)
                continue
            self._log.say(f"Running {suite.name} ({suite.path})")
            output = self._folder(key) / OUTPUT_FILES["results"]
            compared = None
            if inputs.baseline_fallback == "run" and lookup.none_exists:
                lookup, compared = runner.run_with_base_commit(suite, commits, lookup, output)
            if compared is None:
                wants_control = inputs.control == "auto" and not self._is_new(key, lookup)
                compared = runner.run(suite, commits, lookup, output, wants_control=wants_control)
            yield self._finish(compared, key, lookup, len(suites))
            if compared.head.partial and compared.head.run.stopped_by is None:
                return
        if inputs.shard is None and not inputs.filter:
            patterns = [os.path.relpath(step.cwd / pattern, step.root) for pattern in inputs.suite]
            yield from self._report_removed_suites(keys, lookups, patterns)
        # Every verdict is out before the first search, which changes the base's checkout.
        for suite, key in zip(suites, keys, strict=True):
            setting, posted = runner.search_settings.get(suite.path), self._posted.get(key)
            if setting and posted and wants_a_search(posted.compared, [suite]):
                # The search needs numpy, which is slow to import.
                from turngate.control.bisect.bisector import Bisector

                bisector = Bisector(setting, posted.compared)
                with self._log.commands_off():
                    searched = bisector.run(self._log.say)
                try:
                    self._add_searches(replace(posted, compared=searched))
                except TurngateError as error:
                    self._log.warn(f"What the search found was not reported: {error}")
                if bisector.was_interrupted:
                    return

    def publish(
        self, supplied: Sequence[RunResult], skipped: Sequence[Skipped], files: Sequence[Path]
    ) -> Iterator[SuiteOutcome]:
        """Compares finished results, which were read from `files`, and publishes that."""
        if (name := self._inputs.name) is not None:
            if (count := len(supplied)) > 1:
                raise UsageError(f"input `name` is for one suite, but `results` has {count}")
            supplied = [replace(results, suite=name) for results in supplied]
            skipped = [each.model_copy(update={"suite": name}) for each in skipped]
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
        for each in skipped:
            if each.key not in keys:
                keys.append(each.key)
                lookups.append(self._look_up(each.key, ()))
                yield self._skip(each, lookups[-1])
        if not any(results.partial or results.run.is_filtered for results in supplied):
            yield from self._report_removed_suites(keys, lookups, ())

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

    def _skip(self, skipped: Skipped, lookup: LookupResult) -> SuiteOutcome:
        key = skipped.key
        write_atomically(self._folder(key) / SKIPPED_FILE, skipped.model_dump_json().encode())
        self._publisher.report_skipped_suite(key, skipped.since)
        if self._stores and self._inputs.shard is None:
            self._base_branch.carry_forward(lookup, skipped.since)
        return SuiteOutcome(key, OK)

    def _finish(
        self, compared: ComparedRuns, key: SuiteKey, lookup: LookupResult, suite_count: int
    ) -> SuiteOutcome:
        """Writes a suite's files before it stores and posts, so that an outage loses nothing."""
        inputs, publisher, folder = self._inputs, self._publisher, self._folder(key)
        compared = compared.redacted(self._log.redactor)
        filtered = compared.head.run.is_filtered
        decision = decide_storage(compared.head, lookup) if self._stores and not filtered else None
        becomes_baseline = decision is not None and decision.refusal is None
        # If only drift makes it red, no commit or pull request is to blame.
        is_to_blame = decision is not None and compared.verdict == "regressed"
        if becomes_baseline:
            compared = with_drift_blocking(compared)
        code = exit_code(compared, inputs.fail_on, becomes_baseline=becomes_baseline)
        options = replace(self._options(key, lookup), becomes_baseline=becomes_baseline)
        broke = decision is not None and compared.verdict == "regressed"
        # A job that is run again may take back what its first attempt said.
        is_repeated = decision is not None and self._step.event.attempt > 1
        suspects = self._base_branch.suspects(lookup) if is_to_blame or is_repeated else []
        if broke:
            cause = suspects if is_to_blame else None
            blame = self._base_branch.blame(cause, becomes_baseline=becomes_baseline)
            options = replace(options, preface=(blame,))
        elif self._commits.queued_pull and code != OK and inputs.fail_on != "never":
            options = replace(options, preface=(QUEUE_REJECTION,))
        comment = publisher.write_reports(compared, options, folder, suite_count)
        # A renamed suite takes over its old comment only if a checkout shows the old file is gone.
        keys = [key, lookup.entry.key] if lookup.entry and self._repository.checkout else [key]
        self._posted[key] = _Posted(compared, options, keys, passed=code == OK)
        if lookup.error is not None:
            self._log.error(f"The baseline could not be read: {lookup.error}")
        if inputs.shard is not None:
            # The job that merges the shards comments and stores for all of them.
            return SuiteOutcome(key, code, compared.comparison, folder)
        publisher.annotate(compared, options)
        if decision and not self._base_branch.store(compared.head, key, decision, lookup):
            code = code or COULD_NOT_TELL
        publisher.comment(comment, keys, passed=code == OK, is_news=compared.base is None)
        if inputs.comment != "false":
            for number in self._base_branch.merged_pulls(suspects):
                publisher.comment_after_merge(number, comment, keys, create=is_to_blame)
        # A filtered run can show a break. Otherwise the whole suite's status stands.
        if code == BLOCKED or not filtered:
            publisher.set_status(key, _STATES[code], headline(compared, options))
        return SuiteOutcome(key, code, compared.comparison, folder)

    def _add_searches(self, posted: _Posted) -> None:
        compared, folder = (
            posted.compared.redacted(self._log.redactor),
            self._folder(posted.keys[0]),
        )
        if not compared.head.run.searches:
            return
        write_results(compared.head, folder / OUTPUT_FILES["results"])
        comment = self._publisher.report_searches(compared, posted.options, folder)
        if self._inputs.shard is None:
            self._publisher.annotate_guilty_edits(compared)
            if self._publisher.may_comment:
                self._publisher.comment(comment, posted.keys, passed=posted.passed)

    def _options(self, key: SuiteKey, lookup: LookupResult) -> RenderOptions:
        inputs, file = self._inputs, PurePosixPath(key.file)
        flags: tuple[str, ...] = ()
        if inputs.baseline is not None:
            flags = ("--baseline", inputs.baseline)
        elif inputs.baseline_branch != DEFAULT_BRANCH and self._commits.base_branch:
            branch = self._commits.base_branch
            flags = ("--base", branch, "--baseline-branch", inputs.baseline_branch)
        is_named_by_file = inputs.name is None and key.name == file.stem and file.parent.name
        return replace(
            self._publisher.options,
            baseline_flags=flags,
            suite_folder=file.parent.as_posix() if is_named_by_file else None,
            suite_is_new=self._is_new(key, lookup),
        )

    def _is_new(self, key: SuiteKey, lookup: LookupResult) -> bool:
        """Whether this change adds the suite or the step, so no run could store a baseline."""
        base, workflow = self._commits.base, self._step.event.workflow_file
        if base is None or self._commits.stores_baseline or not lookup.none_exists:
            return False
        with suppress(GitError):
            if key.file and not self._repository.has_path(base, key.file):
                return True
            if workflow is not None:
                commits = (base, self._commits.tested)
                before, now = (self._repository.read_file(c, workflow) or b"" for c in commits)
                return b"turngate" in now.lower() and b"turngate" not in before.lower()
        return False

    def _report_removed_suites(
        self, keys: Sequence[SuiteKey], lookups: Sequence[LookupResult], patterns: Sequence[str]
    ) -> Iterator[SuiteOutcome]:
        if any(lookup.error for lookup in lookups):
            return
        blocks = self._inputs.fail_on == "weakened" and not self._commits.stores_baseline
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
                yield SuiteOutcome(keys[0], COULD_NOT_TELL if blocks else OK)
                return
        for key, case_names in removed.items():
            self._publisher.report_removed_suite(key, case_names, blocks=blocks)
            yield SuiteOutcome(key, BLOCKED if blocks else OK, was_removed=True)
        # Steps that only publish results may share an id, so they must not clear others' comments.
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
