"""A real bare repository, and what authors and GitHub do to it."""

import gzip
import json
import os
import subprocess
import tempfile
from pathlib import Path

from tests.fakes.github import REPOSITORY

BASELINE_BRANCH = "turngate-baselines"
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, *args, text=True):
    done = subprocess.run(
        ["git", "-c", "safe.directory=*", *map(str, args)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **GIT_ENV},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip() if text else done.stdout


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.git_root = folder / "server"
        self.bare = self.git_root / REPOSITORY
        self.url = self.bare.as_uri()
        self._work = folder / "author"
        git(folder, "init", "-q", "--bare", "--template=", "-b", "main", self.bare)
        with (self.bare / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\n[receive]\nautogc = false\n")
        git(self.bare, "worktree", "add", "-q", "--detach", self._work, self._empty_commit())

    def _empty_commit(self):
        tree = git(self.bare, "hash-object", "-w", "-t", "tree", os.devnull)
        commit = git(self.bare, "commit-tree", tree, "-m", "Start")
        git(self.bare, "update-ref", "refs/heads/main", commit)
        return commit

    def commit(self, files, branch="main", start=None):
        """A file whose content is None is removed. A new branch starts from main."""
        exists = (self.bare / "refs/heads" / branch).exists()
        git(self._work, "checkout", "-q", "--detach", start or (branch if exists else "main"))
        for name, content in files.items():
            path = self._work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        git(self._work, "add", "-A")
        git(self._work, "commit", "-q", "--allow-empty", "-m", f"Change {branch}")
        git(self._work, "update-ref", f"refs/heads/{branch}", "HEAD")
        return self.tip(branch)

    def tip(self, branch="main"):
        return git(self.bare, "rev-parse", branch)

    def trial_merge(self, head, base, ref):
        git(self._work, "checkout", "-q", "--detach", base)
        git(self._work, "merge", "-q", "--no-ff", "-m", "Merge", head)
        git(self._work, "update-ref", ref, "HEAD")
        return self.tip(ref)

    def checkout(self, commit, origin=None):
        """As actions/checkout leaves it: one commit, and no history."""
        folder = Path(tempfile.mkdtemp(prefix="workspace-", dir=self.folder))
        git(folder, "init", "-q", "--template=")
        git(folder, "fetch", "-q", "--depth=1", self.url, f"{commit}:refs/remotes/origin/fetched")
        git(folder, "checkout", "-q", "--detach", commit)
        git(folder, "remote", "add", "origin", origin or self.url)
        return folder

    def clone(self):
        folder = Path(tempfile.mkdtemp(prefix="clone-", dir=self.folder))
        git(folder, "clone", "-q", "--template=", self.url, ".")
        return folder

    def stored(self):
        """The index's entries, oldest first."""
        if not git(self.bare, "branch", "--list", BASELINE_BRANCH):
            return []
        index = git(self.bare, "show", f"{BASELINE_BRANCH}:turngate-index.json")
        return json.loads(index)["baselines"]

    def stored_commits(self):
        return [entry["commit"] for entry in self.stored()]

    def stored_results(self, entry):
        packed = git(self.bare, "show", f"{BASELINE_BRANCH}:{entry['path']}", text=False)
        return json.loads(gzip.decompress(packed))
