"""Works out from the event which commit was tested, which is its base, and which PR it is for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from turngate.action.context import StepContext
from turngate.action.event import PullRequest, TriggeringRun
from turngate.action.github import GitHubError
from turngate.baselines.git import GitError, is_commit_id
from turngate.baselines.repository import NotOnOrigin, Repository
from turngate.errors import UsageError
from turngate.text import shorten_middle
from turngate.values import replace

_STORING_EVENTS = ("push", "workflow_dispatch", "schedule")


class Commits(Struct, frozen=True):
    # For a PR this is usually GitHub's trial merge.
    tested: str
    # The author's commit, which gets the status.
    head: str
    # The commit to compare with. It is None if there is no earlier one, or if `error` is set.
    base: str | None = None
    base_branch: str | None = None
    pull_number: int | None = None
    # The pull request that a merge queue's entry is for.
    queued_pull: int | None = None
    # The tested commit is the tip of `base_branch`, so its results are the next baseline.
    stores_baseline: bool = False
    # Why the base is not known. That is an outage, and must not read as "no baseline".
    error: str | None = None


class CommitFinder:
    def __init__(self, step: StepContext, repository: Repository) -> None:
        self._event, self._github, self._repository = step.event, step.github, repository
        self._pull_number, self._base_branches = step.inputs.pr_number, step.inputs.base_branches

    def find(self, supplied_commit: str | None) -> Commits:
        """Finds the commits for the checkout, or for results that are of `supplied_commit`."""
        commit = supplied_commit or self._checked_out()
        if not is_commit_id(commit):
            shown = shorten_middle(commit, 80)
            raise UsageError(f'"{shown}" is not a commit, so its base cannot be found')
        try:
            return self._by_event(commit, supplied=supplied_commit is not None)
        except (GitError, GitHubError) as error:
            pull = self._event.payload.pull_request
            known = _for_pull(commit, pull, None) if pull else Commits(commit, self._event.head)
            return replace(known, error=str(error))

    def _checked_out(self) -> str:
        event, checkout = self._event, self._repository.checkout
        if event.is_privileged:
            return event.head
        head = checkout.commit() if checkout else None
        if checkout is None or head is None:
            return event.sha
        if head in (event.sha, event.head):
            return head
        # An earlier step may have committed something, such as generated files.
        return next((sha for sha in (event.sha, event.head) if checkout.builds_on(sha)), head)

    def _by_event(self, commit: str, *, supplied: bool) -> Commits:
        payload = self._event.payload
        if payload.workflow_run is not None:
            return self._on_workflow_run(commit, payload.workflow_run)
        if payload.pull_request is not None:
            return self._on_pull_request(commit, payload.pull_request)
        if self._pull_number is not None:
            return self._on_numbered_pull(commit, self._pull_number)
        branch = self._branch_of(commit, supplied=supplied)
        if (group := payload.merge_group) is not None:
            base_branch = group.base_ref.removeprefix("refs/heads/")
            return Commits(
                commit, commit, group.base_sha, base_branch, queued_pull=group.pull_number
            )
        return self._on_branch(commit, branch)

    def _on_pull_request(self, commit: str, pull: PullRequest) -> Commits:
        if self._pull_number not in (None, pull.number):
            raise UsageError(
                f"`pr-number` is {self._pull_number}, but this event is about pull request "
                f"{pull.number}; leave it empty on this event"
            )
        if commits := self._if_head_or_merge(commit, pull):
            return commits
        parents = self._repository.parents(commit)
        if commit == self._event.sha and parents and not self._event.is_privileged:
            # This is a closed PR's squashed commit, or a merge of another head than the event's.
            return _for_pull(commit, pull, parents[0], head=parents[1] if parents[1:] else None)
        # A checkout by branch name gets whatever was pushed last.
        return self._on_numbered_pull(commit, pull.number)

    def _on_numbered_pull(self, commit: str, number: int) -> Commits:
        event = self._event
        try:
            pull = self._github.pull_request(number)
        except GitHubError as error:
            if error.status != 404:
                raise
            problem = f"`pr-number`: {event.repository} has no pull request {number}"
            raise UsageError(problem) from None
        if commits := self._if_head_or_merge(commit, pull):
            return commits
        if commit == event.sha and pull.comes_from(event.repository, event.branch):
            return self._as_head(commit, pull)
        raise UsageError(
            f"this run is of commit {commit[:7]}, which is neither the head of pull request "
            f"{number} ({pull.head.sha[:7]}) nor its merge, so it says nothing about it. Start "
            f"the workflow on the PR's branch, or check out `refs/pull/{number}/merge`"
        )

    def _on_workflow_run(self, commit: str, run: TriggeringRun) -> Commits:
        """Checks the artifact's commit against the event, since a fork can forge an artifact."""
        if run.event != "pull_request":
            raise UsageError(
                f"the triggering run was started by `{run.event}`, not by a pull request; give the "
                "job `if: github.event.workflow_run.event == 'pull_request'`"
            )
        try:
            parents = () if commit == run.head_sha else self._repository.parents(commit)
        except NotOnOrigin:
            parents = ()
        if commit != run.head_sha and parents[1:] != (run.head_sha,):
            raise UsageError(
                f"the results are of commit {commit[:7]}, which is neither the triggering run's "
                f"head ({run.head_sha[:7]}) nor a merge of it"
            )
        source = run.head_repository and run.head_repository.full_name
        pulls = self._github.open_pull_requests(source or "", run.head_branch or "")
        pull = _only_pull([pull for pull in pulls if self._pull_number in (None, pull.number)])
        if pull is None:
            return self._against_default_branch(commit, run.head_sha)
        if not parents:
            return self._as_head(commit, pull)
        return _for_pull(commit, pull, parents[0], head=run.head_sha)

    def _on_branch(self, commit: str, branch: str | None) -> Commits:
        event = self._event
        if branch is not None and self._is_base_branch(branch):
            stores = event.name in _STORING_EVENTS
            return Commits(commit, commit, self._previous(commit), branch, stores_baseline=stores)
        if branch is not None and event.name == "workflow_dispatch":
            pull = _only_pull(self._github.open_pull_requests(event.repository, branch))
            if pull is not None:
                return self._if_head_or_merge(commit, pull) or self._as_head(commit, pull)
        return self._against_default_branch(commit, commit)

    def _branch_of(self, commit: str, *, supplied: bool) -> str | None:
        event, checkout = self._event, self._repository.checkout
        if commit == event.sha:
            return event.branch
        if checkout is not None and checkout.commit() == commit:
            return checkout.branch()
        if supplied:
            raise UsageError(
                f"the results are of commit {commit[:7]}, but this run is of {event.sha[:7]}"
            )
        return None

    def _previous(self, commit: str) -> str | None:
        """A push is compared with what it followed, and a rerun with the commit's last run."""
        if self._event.name != "push":
            return commit
        before = self._event.payload.before or ""
        if is_commit_id(before) and not self._event.payload.forced:
            return before
        return next(iter(self._repository.parents(commit)), None)

    def _if_head_or_merge(self, commit: str, pull: PullRequest) -> Commits | None:
        """Returns None when the commit is neither the PR's head nor a merge of it."""
        if commit == pull.head.sha:
            return self._as_head(commit, pull)
        # The payload's `base.sha` can be hours older than what the PR was really merged onto.
        parents = self._repository.parents(commit)
        return _for_pull(commit, pull, parents[0]) if parents[1:] == (pull.head.sha,) else None

    def _as_head(self, commit: str, pull: PullRequest) -> Commits:
        """Compares a head of the PR, perhaps an earlier one, with the commit it forked from."""
        try:
            base = self._repository.merge_base(commit, pull.base.ref)
        except NotOnOrigin:
            checkout = self._repository.checkout
            base = checkout.merge_base(commit, pull.base.sha) if checkout else None
            if base is None:
                raise
        return _for_pull(commit, pull, base, head=commit)

    def _against_default_branch(self, commit: str, head: str) -> Commits:
        branch = self._default_branch()
        base = self._repository.merge_base(head, branch) if branch else None
        return Commits(commit, head, base, branch)

    def _is_base_branch(self, branch: str) -> bool:
        is_listed = any(fnmatchcase(branch, pattern) for pattern in self._base_branches)
        return is_listed or branch == self._default_branch()

    def _default_branch(self) -> str | None:
        repository = self._event.payload.repository
        if repository is not None and repository.default_branch:
            return repository.default_branch
        # A schedule's payload may not say, but schedules run on the default branch only.
        if self._event.name == "schedule":
            return self._event.branch
        return self._repository.default_branch()


def _only_pull(pulls: Sequence[PullRequest]) -> PullRequest | None:
    if len(pulls) > 1:
        numbers = " and ".join(str(pull.number) for pull in pulls)
        raise UsageError(f"the branch has open pull requests {numbers}; set `pr-number`")
    return pulls[0] if pulls else None


def _for_pull(tested: str, pull: PullRequest, base: str | None, head: str | None = None) -> Commits:
    return Commits(tested, head or pull.head.sha, base, pull.base.ref or None, pull.number)
