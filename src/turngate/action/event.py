"""Reads the event that started the workflow, from the runner's variables and the payload."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from pydantic import ValidationError

from turngate.errors import UsageError
from turngate.suite.fields import Record


class OwnRepository(Record):
    default_branch: str | None = None


class SourceRepository(Record):
    full_name: str | None = None


class BranchTip(Record):
    sha: str
    ref: str = ""
    # None once a fork has been deleted.
    repo: SourceRepository | None = None


class PullRequest(Record):
    """A pull request, as both payloads and the REST API give it."""

    number: int
    head: BranchTip
    base: BranchTip
    merged_at: str | None = None

    def comes_from(self, repository: str | None, branch: str | None) -> bool:
        source = self.head.repo and self.head.repo.full_name
        return self.head.ref == branch and (source or "").lower() == (repository or "").lower()


class MergeGroup(Record):
    base_ref: str
    base_sha: str
    head_ref: str = ""

    @property
    def pull_number(self) -> int | None:
        """The queued pull request's number, which only the name of the queue's branch gives."""
        match = re.search(r"/pr-(\d{1,9})(-[0-9a-f]+)?$", self.head_ref)
        return int(match[1]) if match else None


class TriggeringRun(Record):
    event: str
    head_sha: str
    head_branch: str | None = None
    head_repository: SourceRepository | None = None


class Payload(Record):
    repository: OwnRepository | None = None
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    workflow_run: TriggeringRun | None = None
    # Only a push has these two.
    before: str | None = None
    forced: bool = False


class WorkflowEvent(Struct, frozen=True):
    name: str
    payload: Payload
    repository: str
    sha: str
    # None for a tag or a pull request.
    branch: str | None
    api_url: str
    server_url: str
    run_url: str | None
    workspace: Path
    # The running workflow's path from the repository's root.
    workflow_file: str | None
    # Counts from 1, and rises when a job is run again.
    attempt: int

    @property
    def is_privileged(self) -> bool:
        """Whether a stranger's pull request can start this job, with secrets and write access."""
        return self.name in ("pull_request_target", "workflow_run")

    @property
    def head(self) -> str:
        """The author's commit that the event is about. For a PR, `sha` is its trial merge."""
        if self.payload.workflow_run is not None:
            return self.payload.workflow_run.head_sha
        return self.payload.pull_request.head.sha if self.payload.pull_request else self.sha


def read_event(env: Mapping[str, str]) -> WorkflowEvent:
    name = env.get("GITHUB_EVENT_NAME")
    if not name:
        raise UsageError(
            "`turngate action` is the entrypoint of the GitHub Action, and GITHUB_EVENT_NAME is "
            "not set; elsewhere, use `turngate run`"
        )
    repository, ref = env.get("GITHUB_REPOSITORY", ""), env.get("GITHUB_REF", "")
    server_url, run_id = env.get("GITHUB_SERVER_URL", "").rstrip("/"), env.get("GITHUB_RUN_ID")
    attempt = env.get("GITHUB_RUN_ATTEMPT", "")
    has_run = server_url and run_id
    return WorkflowEvent(
        name=name,
        payload=_read_payload(env.get("GITHUB_EVENT_PATH")),
        repository=repository,
        sha=env.get("GITHUB_SHA", ""),
        branch=ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None,
        api_url=env.get("GITHUB_API_URL", "").rstrip("/"),
        server_url=server_url,
        run_url=f"{server_url}/{repository}/actions/runs/{run_id}" if has_run else None,
        workspace=Path(env.get("GITHUB_WORKSPACE") or ".").resolve(),
        workflow_file=_running_workflow(env),
        attempt=int(attempt) if attempt.isdecimal() else 1,
    )


def _running_workflow(env: Mapping[str, str]) -> str | None:
    """Takes the path out of the `OWNER/REPOSITORY/PATH@REF` that GitHub gives."""
    return env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1] or None


def _read_payload(path: str | None) -> Payload:
    if not path:
        return Payload()
    try:
        return Payload.model_validate(json.loads(Path(path).read_bytes()))
    except OSError as error:
        cause = f"cannot read: {error.strerror}"
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
    except ValueError:
        cause = "it is not JSON"
    raise UsageError(f"the event in {path} (GITHUB_EVENT_PATH): {cause}")
