"""Plays GitHub's runner: makes the event and the checkout, and starts the action."""

import io
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import cmarkgfm
from cmarkgfm.cmark import Options

from tests.command import COMMAND, run_turngate
from tests.fakes import github_documents as documents
from tests.fakes.github import REPOSITORY, WRITE_TOKEN, Pull
from turngate.cli.main import cli
from turngate.errors import UsageError

WORKFLOW = ".github/workflows/evals.yml"
IN_WORKFLOW = {"GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{WORKFLOW}@refs/heads/main"}
# Copies of the bare repository after `given_baseline`, by what led to them.
_prepared = {}


def rendered(markdown):
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


@dataclass(frozen=True)
class Event:
    name: str
    sha: str
    ref: str
    payload: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """A step that is ready to start, and afterwards what it left."""

    workspace: Path
    temp: Path
    env: dict
    code: int | None = None
    log: str = ""

    @property
    def outputs(self):
        return read_outputs(self.temp / "output")

    @property
    def verdict(self):
        return self.outputs["verdict"]

    @property
    def result(self):
        return self.code, self.verdict

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def file(self, output):
        return self.workspace / self.outputs[f"{output}-path"]

    @property
    def results(self):
        return json.loads(self.file("results").read_text())

    @property
    def diff(self):
        return json.loads(self.file("diff").read_text())

    @property
    def kinds(self):
        """The kind of each case's first change."""
        return {change["case"]: change["kind"] for change in reversed(self.diff["changes"])}

    @property
    def commands(self):
        """The lines that the runner would obey."""
        obeyed, resume = [], None
        for line in re.split(r"[\r\n]", self.log):
            if resume is not None:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.rpartition('::')[2]}::"
            elif line.lstrip().startswith("::") or "##[" in line:
                obeyed.append(line)
        assert resume is None, "commands were never turned on again"
        return obeyed

    def annotations(self, level):
        return [line for line in self.commands if line.startswith(f"::{level} ")]

    def in_process(self):
        """Spares the start of an interpreter."""
        log = io.StringIO()
        with (
            redirect_stdout(log),
            redirect_stderr(log),
            patch.dict(os.environ, self.env, clear=True),
        ):
            try:
                code = cli.main(["action"], standalone_mode=False)
            except UsageError:
                code = 2
        return replace(self, code=code, log=log.getvalue())

    def start(self, command=(*COMMAND, "action")):
        return subprocess.Popen(
            command,
            cwd=self.workspace,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def wait_for(self, process):
        log, _ = process.communicate(timeout=900)
        return replace(self, code=process.returncode, log=log)

    def as_process(self):
        done = run_turngate("action", cwd=self.workspace, env=self.env)
        return replace(self, code=done.returncode, log=done.stdout + done.stderr)


def read_outputs(path):
    outputs, lines = {}, iter(path.read_text().splitlines())
    for line in lines:
        if match := re.fullmatch(r"([\w-]+)<<(.+)", line):
            outputs[match[1]] = "\n".join(iter(lines.__next__, match[2]))
        else:
            name, value = line.split("=", 1)
            outputs[name] = value
    return outputs


class Runner:
    def __init__(self, repository, github):
        self.repository, self.github = repository, github
        self.start_as = Step.in_process
        self.inputs = {}
        # The checkout's `origin`. Tests that are not about git over HTTP use a quicker file URL.
        self.origin = self.http_origin = f"{github.server_url}/{REPOSITORY}"

    def push(self, files=None, branch="main"):
        before = self.repository.tip(branch) if branch == "main" else "0" * 40
        sha = self.repository.commit(files or {}, branch)
        return Event("push", sha, f"refs/heads/{branch}", {"before": before})

    def pull_request(self, files, number=7, branch="feature", base="main", source=REPOSITORY):
        """Pushes to the PR's branch. As on GitHub, the payload's `base.sha` then lags."""
        head = self.repository.commit(files, branch)
        opened = Pull(number, head, branch, source, base, self.repository.tip(base))
        pull = self.github.pulls.setdefault(number, opened)
        pull.head_sha = head
        ref = f"refs/pull/{number}/merge"
        merge = self.repository.trial_merge(head, base, ref)
        document = documents.pull(self.github.server_url, REPOSITORY, pull)
        return Event("pull_request", merge, ref, {"number": number, "pull_request": document})

    def merge(self, number=7):
        """Merges a PR, and gives the push that follows."""
        pull, before = self.github.pulls[number], self.repository.tip()
        sha = self.repository.trial_merge(pull.head_sha, before, "refs/heads/main")
        pull.state, pull.merged_as = "closed", (sha,)
        return Event("push", sha, "refs/heads/main", {"before": before})

    def queued(self, number=7, behind=None):
        """A PR's entry in the merge queue, on top of main or of another entry."""
        base = behind.sha if behind else self.repository.tip()
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        sha = self.repository.trial_merge(self.github.pulls[number].head_sha, base, ref)
        group = {"base_ref": "refs/heads/main", "base_sha": base, "head_sha": sha, "head_ref": ref}
        return Event("merge_group", sha, ref, {"merge_group": group})

    def dispatch(self, branch, name="workflow_dispatch"):
        return Event(name, self.repository.tip(branch), f"refs/heads/{branch}")

    def after(self, pull_event):
        """The `workflow_run` event that follows a PR's run. For a fork it names no PR."""
        head = pull_event.payload["pull_request"]["head"]
        run = {
            "event": "pull_request",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "head_repository": head["repo"],
            "pull_requests": [],
        }
        return replace(self.dispatch("main", "workflow_run"), payload={"workflow_run": run})

    def checkout(self, commit):
        return self.repository.checkout(commit, self.origin)

    def prepare(self, event, *, workspace=None, files=None, token=WRITE_TOKEN, env=None, **inputs):
        """`files` are written over the checkout, as an earlier step might."""
        workspace = workspace or self.checkout(event.sha)
        for name, text in (files or {}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        temp = Path(tempfile.mkdtemp(prefix="runner-", dir=self.repository.folder))
        repository = documents.repository(self.github.server_url, REPOSITORY)
        (temp / "event.json").write_text(json.dumps({"repository": repository, **event.payload}))
        (temp / "output").touch()
        (temp / "summary").touch()
        inputs = {"github_token": token, **self.inputs, **inputs}
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(temp),
            "CI": "true",
            "NO_PROXY": "127.0.0.1",
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.server_url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": "4242",
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_SHA": event.sha,
            "GITHUB_REF": event.ref,
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            **{f"INPUT_{name.upper().replace('_', '-')}": str(v) for name, v in inputs.items()},
        }
        return Step(workspace, temp, {**variables, **(env or {})})

    def run(self, event, **options):
        return self.start_as(self.prepare(event, **options))

    def store(self, files=None, branch="main", **options):
        """A push whose baseline is stored."""
        event = self.push(files, branch)
        step = self.run(event, **options)
        assert step.code == (step.verdict == "regressed"), step.log
        assert event.sha in self.repository.stored_commits(), step.log
        return event.sha

    def given_baseline(self, files=None, **inputs):
        """As `store`, for a test's first run. Tests that start alike share the work."""
        key = repr((self.repository.tip(), files, self.inputs, inputs))
        if key in _prepared:
            self.repository.restore(_prepared[key])
        else:
            self.store(files, **inputs)
            _prepared[key] = self.repository.saved()
        return self.repository.tip()

    def with_artifact(self, event, earlier, **options):
        """A step that is to publish what an earlier step left."""
        step = self.prepare(event, results="artifact", **options)
        shutil.copytree(earlier.workspace / "turngate-results", step.workspace / "artifact")
        return step

    @property
    def comment(self):
        (only,) = self.github.comments
        return only.body
