"""From an event to what a run is compared with, where it comments, and whether it stores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from turngate.action.github.api import GitHub
from turngate.action.github.client import GitHubError
from turngate.action.github.event import Event, PullRequest, TriggeringRun
from turngate.baselines.git import GitError, is_commit_id
from turngate.baselines.history import History
from turngate.baselines.origin import NotOnOrigin
from turngate.errors import UsageError

_STORING_EVENTS = ("push", "workflow_dispatch", "schedule")


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    # What was tested. For a PR this is usually GitHub's trial merge.
    commit: str
    # The author's commit, which gets the status.
    head: str
    base_branch: str | None = None
    # None: there is nothing earlier to compare with.
    base_commit: str | None = None
    pull_number: int | None = None
    # The commit is the tip of `base_branch`, so its results are the next baseline.
    is_base: bool = False
    # Why the base is not known. That is an outage, and must not read as "no baseline".
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class TargetFinder:
    event: Event
    history: History
    github: GitHub
    pull_number: int | None
    # Patterns, beside the default branch.
    base_branches: Sequence[str]

    def find(self, supplied_commit: str | None = None) -> Target:
        """`supplied_commit` is the commit that finished results say they are of."""
        commit = supplied_commit or self._checked_out()
        if not is_commit_id(commit):
            raise UsageError(f'"{commit[:80]}" is not a commit, so its base cannot be found')
        try:
            return self._find(commit, supplied=supplied_commit is not None)
        except (GitError, GitHubError) as error:
            pull = self.event.payload.pull_request
            return Target(
                commit=commit,
                head=self._event_head(),
                base_branch=pull.base.ref if pull else None,
                pull_number=pull.number if pull else None,
                problem=str(error),
            )

    def _event_head(self) -> str:
        payload = self.event.payload
        if payload.workflow_run is not None:
            return payload.workflow_run.head_sha
        return payload.pull_request.head.sha if payload.pull_request else self.event.sha

    def _checked_out(self) -> str:
        checkout = self.history.checkout
        if self.event.is_privileged:
            return self._event_head()
        head = checkout.commit() if checkout else None
        if checkout is None or head is None:
            return self.event.sha
        known = (self.event.sha, self._event_head())
        if head in known:
            return head
        # An earlier step may have committed something, such as generated files.
        return next((sha for sha in known if checkout.builds_on(sha)), head)

    def _find(self, commit: str, *, supplied: bool) -> Target:
        payload = self.event.payload
        if payload.workflow_run is not None:
            return self._after_run(commit, payload.workflow_run)
        if payload.pull_request is not None:
            return self._on_pull_request_event(commit, payload.pull_request)
        if self.pull_number is not None:
            return self._on_numbered_pull(commit, self.pull_number)
        branch = self._branch_of(commit, supplied=supplied)
        if payload.merge_group is not None:
            base_branch = payload.merge_group.base_ref.removeprefix("refs/heads/")
            base = payload.merge_group.base_sha
            return Target(commit=commit, head=commit, base_branch=base_branch, base_commit=base)
        return self._on_branch(commit, branch)

    def _on_pull_request_event(self, commit: str, pull: PullRequest) -> Target:
        if self.pull_number not in (None, pull.number):
            raise UsageError(
                f"`pr-number` is {self.pull_number}, but this event is about pull request "
                f"{pull.number}; leave it empty on this event"
            )
        if target := self._of_pull(commit, pull):
            return target
        parents = self.history.parents(commit)
        if commit == self.event.sha and parents and not self.event.is_privileged:
            # A closed PR's squashed commit, or a merge of some other head than the event's.
            target = _pull_target(commit, pull, parents[0])
            return replace(target, head=parents[1]) if parents[1:] else target
        # A checkout by branch name gets whatever was pushed last.
        return self._on_numbered_pull(commit, pull.number)

    def _on_numbered_pull(self, commit: str, number: int) -> Target:
        pull = self._fetch_pull(number)
        if target := self._of_pull(commit, pull):
            return target
        if commit == self.event.sha and pull.comes_from(self.event.repository, self.event.branch):
            return self._of_earlier_head(commit, pull)
        raise UsageError(
            f"this run is of commit {commit[:7]}, which is neither the head of pull request "
            f"{number} ({pull.head.sha[:7]}) nor its merge, so it says nothing about it. Start "
            f"the workflow on the PR's branch, or check out `refs/pull/{number}/merge`"
        )

    def _fetch_pull(self, number: int) -> PullRequest:
        try:
            return self.github.pull_request(number)
        except GitHubError as error:
            if error.status != 404:
                raise
            repository = self.event.repository
            raise UsageError(f"`pr-number`: {repository} has no pull request {number}") from None

    def _after_run(self, commit: str, run: TriggeringRun) -> Target:
        """Only the event is believed. The artifact's commit counts once it is tied to that."""
        if run.event != "pull_request":
            raise UsageError(
                f"the triggering run was started by `{run.event}`, not by a pull request; give the "
                "job `if: github.event.workflow_run.event == 'pull_request'`"
            )
        parents = () if commit == run.head_sha else self._claimed_parents(commit)
        if commit != run.head_sha and parents[1:] != (run.head_sha,):
            raise UsageError(
                f"the results are of commit {commit[:7]}, which is neither the triggering run's "
                f"head ({run.head_sha[:7]}) nor a merge of it"
            )
        source = run.head_repository and run.head_repository.full_name
        pulls = self.github.open_pull_requests(source or "", run.head_branch or "")
        pull = self._only([p for p in pulls if self.pull_number in (None, p.number)])
        if pull is None:
            return self._against_default_branch(commit, run.head_sha)
        base = parents[0] if parents else self._fork_point(commit, pull)
        return replace(_pull_target(commit, pull, base), head=run.head_sha)

    def _claimed_parents(self, commit: str) -> tuple[str, ...]:
        try:
            return self.history.parents(commit)
        except NotOnOrigin:
            return ()

    def _branch_of(self, commit: str, *, supplied: bool) -> str | None:
        if commit == self.event.sha:
            return self.event.branch
        checkout = self.history.checkout
        if checkout is not None and checkout.commit() == commit:
            return checkout.branch()
        if supplied:
            raise UsageError(
                f"the results are of commit {commit[:7]}, but this run is of {self.event.sha[:7]}"
            )
        return None

    def _on_branch(self, commit: str, branch: str | None) -> Target:
        if branch is not None and self._is_base(branch):
            return Target(
                commit=commit,
                head=commit,
                base_branch=branch,
                base_commit=self._previous(commit),
                is_base=self.event.name in _STORING_EVENTS,
            )
        if branch is not None and self.event.name == "workflow_dispatch":
            pull = self._only(self.github.open_pull_requests(self.event.repository, branch))
            if pull is not None:
                return self._of_pull(commit, pull) or self._of_earlier_head(commit, pull)
        return self._against_default_branch(commit, commit)

    def _previous(self, commit: str) -> str | None:
        """A push is compared with what it followed, and a rerun with the commit's last run."""
        if self.event.name != "push":
            return commit
        before = self.event.payload.before or ""
        if is_commit_id(before) and not self.event.payload.forced:
            return before
        return next(iter(self.history.parents(commit)), None)

    def _of_pull(self, commit: str, pull: PullRequest) -> Target | None:
        """None when the commit is neither the PR's head nor a merge of it."""
        if commit == pull.head.sha:
            return _pull_target(commit, pull, self._fork_point(commit, pull))
        # The payload's `base.sha` can be hours older than what the PR was really merged onto.
        parents = self.history.parents(commit)
        return _pull_target(commit, pull, parents[0]) if parents[1:] == (pull.head.sha,) else None

    def _of_earlier_head(self, commit: str, pull: PullRequest) -> Target:
        return replace(_pull_target(commit, pull, self._fork_point(commit, pull)), head=commit)

    def _fork_point(self, commit: str, pull: PullRequest) -> str | None:
        try:
            return self.history.merge_base(commit, pull.base.ref)
        except NotOnOrigin:
            if found := self.history.local_merge_base(commit, pull.base.sha):
                return found
            raise

    def _against_default_branch(self, commit: str, head: str) -> Target:
        branch = self._default_branch()
        base = self.history.merge_base(head, branch) if branch else None
        return Target(commit=commit, head=head, base_branch=branch, base_commit=base)

    def _is_base(self, branch: str) -> bool:
        if any(fnmatchcase(branch, pattern) for pattern in self.base_branches):
            return True
        return branch == self._default_branch()

    def _default_branch(self) -> str | None:
        repository = self.event.payload.repository
        if repository is not None and repository.default_branch:
            return repository.default_branch
        # A schedule's payload may not say, but schedules run on the default branch only.
        if self.event.name == "schedule":
            return self.event.branch
        return self.history.origin.default_branch()

    @staticmethod
    def _only(pulls: Sequence[PullRequest]) -> PullRequest | None:
        if len(pulls) > 1:
            numbers = " and ".join(str(pull.number) for pull in pulls)
            raise UsageError(f"the branch has open pull requests {numbers}; set `pr-number`")
        return pulls[0] if pulls else None


def _pull_target(commit: str, pull: PullRequest, base_commit: str | None) -> Target:
    return Target(
        commit=commit,
        head=pull.head.sha,
        base_branch=pull.base.ref or None,
        base_commit=base_commit,
        pull_number=pull.number,
    )
