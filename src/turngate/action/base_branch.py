"""Stores a base branch's run as its baseline, and says where a break in it came from."""

from msgspec import Struct

from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.github import GitHubError
from turngate.baselines.branch import BaselineBranch
from turngate.baselines.git import GitError
from turngate.baselines.index import SuiteKey
from turngate.baselines.lookup import LookupResult
from turngate.baselines.storing import StorageDecision, as_baseline
from turngate.errors import TurngateError
from turngate.results.record import RunResult
from turngate.text import first_few, quote

# With more pull requests than this, none is a likely cause, so none gets a comment.
_SUSPECTED_PULLS = 5
_NAMED_COMMITS = 20


class BaseBranchRun(Struct, frozen=True):
    step: StepContext
    commits: Commits
    branch: BaselineBranch

    def store(
        self, head: RunResult, key: SuiteKey, decision: StorageDecision, previous: LookupResult
    ) -> bool:
        """Stores the run or says why not. Returns False if the branch could not be written."""
        log, commit, name = self.step.log, self.commits.tested, self.commits.base_branch or ""
        refusal, crash_runs = decision.refusal, decision.crash_runs
        try:
            if refusal is None:
                was_written = self.branch.write(
                    as_baseline(head, commit),
                    key,
                    commit,
                    name,
                    self.step.inputs.baselines_kept,
                    crash_runs,
                    previous=previous.entry,
                    recounted=previous.recounted,
                )
                if not was_written:
                    refusal = "an earlier run of this commit graded more trials"
            elif crash_runs:
                self.branch.count_crashes(key, name, crash_runs)
        except TurngateError as error:
            log.error(
                f"The baseline was not stored: {error}\nThe job needs `contents: write`, and no "
                f"ruleset may forbid pushes to `{self.branch.name}`."
            )
            return False
        if refusal is None:
            message = f"These results are now the baseline of `{commit[:7]}`."
            log.say(message)
        else:
            message = f"These results do not become the baseline: {refusal}."
            log.warn(message)
        log.add_summary(message)
        return True

    def carry_forward(self, previous: LookupResult, since: str) -> None:
        """Lets the baseline of `since` stand for this commit, whose suite was skipped."""
        if previous.entry and previous.baseline and previous.baseline.info.commit == since:
            try:
                self.branch.carry_forward(previous.entry, self.commits.tested)
            except TurngateError as error:
                self.step.log.warn(f"The baseline was not carried forward: {error}")

    def suspects(self, previous: LookupResult) -> list[str]:
        """Lists the commits since the last baseline, the newest first."""
        tested = self.commits.tested
        since = previous.baseline and previous.baseline.info.commit
        try:
            return self.branch.repository.commits_since(since, tested) if since else []
        except GitError:
            return [] if since == tested else [tested]

    def blame(self, suspects: list[str] | None, *, becomes_baseline: bool) -> str:
        """Words the opening of a break's report. `suspects` is None if controls cleared them."""
        branch = quote(self.commits.base_branch or "")
        named = first_few((quote(commit[:7]) for commit in suspects or ()), _NAMED_COMMITS)
        if suspects is None:
            cause = "Its last baseline's commit now fails too, so look to the model or a service."
        elif not suspects:
            cause = "No commit was added since its last run, so look to the model or a service."
        elif len(suspects) == 1:
            cause = f"The break may come from commit {named}."
        else:
            cause = f"The break may come from any of these commits, the newest first: {named}."
        later = " Later runs will list the break, and will not fail for it."
        return f"{branch} broke. {cause}{later if becomes_baseline else ''}"

    def merged_pulls(self, suspects: list[str]) -> list[int]:
        """Finds the pull requests that merged these commits."""
        github, branch = self.step.github, self.commits.base_branch
        try:
            numbers = {
                pull.number: None
                for commit in suspects[:_NAMED_COMMITS]
                for pull in github.pull_requests_with(commit)
                if pull.merged_at is not None and pull.base.ref == branch
            }
        except GitHubError as error:
            self.step.log.warn(f"The merged pull request was not told ({error}).")
            return []
        return list(numbers) if len(numbers) <= _SUSPECTED_PULLS else []
