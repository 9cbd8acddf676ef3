"""Decides from the `paths` input whether a change can matter to a suite."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.requirements import requirement_files
from turngate.baselines.git import GitError
from turngate.baselines.globs import matches
from turngate.baselines.index import SuiteKey
from turngate.baselines.lookup import LookupResult
from turngate.baselines.repository import Repository, TrackedFile
from turngate.errors import UsageError
from turngate.settings.files import files_of
from turngate.suite.fields import Record
from turngate.suite.models import Suite
from turngate.text import listed

# Whoever starts a run by hand or on a schedule wants it to run.
_EVENTS_OF_A_CHANGE = ("push", "pull_request", "merge_group")
_CASE_FILES = (".yaml", ".yml", ".json", ".jsonl", ".csv")


class Skipped(Record):
    """A suite that was not run. As a file, it tells the job that publishes `results`."""

    suite: str
    suite_file: str
    commit: str
    # The commit since which nothing that matters has changed.
    since: str

    @property
    def key(self) -> SuiteKey:
        return SuiteKey(self.suite, self.suite_file)


class PathFilter(Struct, frozen=True, dict=True):
    step: StepContext
    repository: Repository
    commits: Commits

    def skips(self, suite: Suite, key: SuiteKey, lookup: LookupResult) -> Skipped | None:
        """Returns None if the suite must run, as it must when the changed files are not known."""
        step, since = self.step, self._since(lookup)
        if not step.inputs.paths or step.event.name not in _EVENTS_OF_A_CHANGE or since is None:
            return None
        try:
            before, after = self.repository.files(since), self._files
        except GitError as error:
            step.log.warn(f"`paths` is ignored, as the changed files are not known: {error}")
            return None
        changed = dict(before.items() ^ after.items())
        if self._has_unmatched_glob(before):
            return None
        if any(self._matches(path, file) for path, file in changed.items()):
            return None
        if not changed.keys().isdisjoint(self._own_files(suite)):
            return None
        if self._may_have_held_cases(changed.keys() - after.keys(), lookup):
            return None
        return Skipped(suite=key.name, suite_file=key.file, commit=self.commits.tested, since=since)

    def _since(self, lookup: LookupResult) -> str | None:
        if not self.commits.stores_baseline or self.step.inputs.baseline is not None:
            return self.commits.base
        # Changes count from the last baseline, since the previous commit's run may have failed.
        return lookup.baseline.info.commit if lookup.baseline else None

    @cached_property
    def _files(self) -> Mapping[str, TrackedFile]:
        return self.repository.files(self.commits.tested)

    def _has_unmatched_glob(self, before: Mapping[str, TrackedFile]) -> bool:
        """Whether a glob selects nothing, so that the files which it was meant for go unwatched.

        That covers a misspelling, a folder that has moved, and any syntax that is not a glob's.
        """
        globs = self.step.inputs.paths
        files = {**before, **self._files}.items()
        if not any(self._matches(*file) for file in files):
            raise UsageError(
                f"input `paths` selects no file of the repository: {listed(globs)}. Every run "
                "would be skipped; correct the globs, or remove the input"
            )
        wanted = (glob for glob in globs if not glob.startswith("!"))
        if unmatched := [
            glob for glob in wanted if not any(self._hits(glob, *file) for file in files)
        ]:
            cause = f"no file of the repository matches {listed(unmatched)}"
            self.step.log.warn(f"`paths` skips nothing until it is fixed: {cause}.")
        return bool(unmatched)

    def _matches(self, path: str, file: TrackedFile) -> bool:
        """As in GitHub's own filter, the last glob that hits decides."""
        globs = self.step.inputs.paths
        hits = [glob for glob in globs if self._hits(glob, path, file)]
        # A list that starts by leaving something out starts from everything.
        return not hits[-1].startswith("!") if hits else globs[0].startswith("!")

    def _hits(self, glob: str, path: str, file: TrackedFile) -> bool:
        """Tries the glob from both the root and the working directory, since running is safer."""
        # What has changed in a submodule, or behind a link to a folder, is not known.
        is_folder = file.is_submodule or (file.is_link and (self.step.root / path).is_dir())
        is_folder = is_folder and not glob.startswith("!")
        pattern = glob.removeprefix("!")
        if "*" not in pattern.rpartition("/")[2]:
            pattern += "/**"  # It may name a folder.
        readings = {posixpath.normpath(posixpath.join(start, pattern)) for start in self._starts}
        return any(matches(path, reading, is_folder=is_folder) for reading in readings)

    @cached_property
    def _starts(self) -> tuple[str, str]:
        return "/", f"/{self.step.path_from_root('.', 'working-directory')}"

    def _own_files(self, suite: Suite) -> Iterator[str]:
        """Yields the suite's files, the modules that it names, requirements and this workflow."""
        step = self.step
        texts = [step.inputs.agent or "", suite.model_dump_json(exclude_defaults=True)]
        named = [
            file
            for file in files_of(suite, step.inputs.agent, step.env, step.cwd)
            if file.suffix != ".py" or any(_names_module(text, file) for text in texts)
        ]
        named += requirement_files(step.inputs.requirements, step.cwd)
        for file in named:
            yield from (os.path.relpath(path, step.root) for path in (file, file.resolve()))
        yield step.event.workflow_file or ""

    def _may_have_held_cases(self, deleted: set[str], lookup: LookupResult) -> bool:
        """Whether a deleted file may have been one that the suite included through a glob."""
        baseline = lookup.baseline
        if baseline is None or baseline.info.commits_behind or baseline.info.source == "file":
            return any(name.endswith(_CASE_FILES) for name in deleted)
        files = {self.step.cwd / case.file for case in baseline.results.cases if case.file}
        return any(os.path.relpath(file, self.step.root) in deleted for file in files)


def _names_module(text: str, file: Path) -> bool:
    """Whether the text names this module. The rest of its package counts only through `paths`."""
    module = file.parent.name if file.stem == "__init__" else file.stem
    return f"{module}:" in text or file.name in text
