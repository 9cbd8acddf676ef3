"""A real bare repository, and what authors and GitHub do to it."""

import atexit
import gzip
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.fakes.github import REPOSITORY

BASELINE_BRANCH = "turngate-baselines"
_MOMENT = "1767225600 +0000"
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": _MOMENT for role in ("AUTHOR", "COMMITTER")},
    "GIT_CONFIG_PARAMETERS": "'maintenance.auto=false'",
}
_SHARED = tempfile.TemporaryDirectory(prefix="turngate-test-git-")
atexit.register(_SHARED.cleanup)


def git(folder, *args, text=True, stdin=b""):
    done = subprocess.run(
        ["git", "-c", "safe.directory=*", *map(str, args)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **GIT_ENV},
        input=stdin,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip() if text else done.stdout


class Repository:
    """The same changes always give the same commits, so tests can share their checkouts."""

    def __init__(self, folder, copy_of=None):
        self.folder = folder
        self.git_root = folder / "server"
        self.bare = self.git_root / REPOSITORY
        self.url = self.bare.as_uri()
        if copy_of is not None:
            shutil.copytree(copy_of, self.bare)
            return
        git(folder, "init", "-q", "--bare", "--template=", "-b", "main", self.bare)
        with (self.bare / "config").open("a") as config:
            config.write("[receive]\nautogc = false\n")
        self._import(_commit("main", "Start", {}))

    def commit(self, files, branch="main", start=None, count=1):
        """Content of None removes a file, and a `Path` links it. A new branch starts from main."""
        parent = start or self.tip(branch) or self.tip()
        first = _commit(branch, f"Change {branch}", files, parent)
        self._import(first + _commit(branch, "Change more", {}) * (count - 1))
        return self.tip(branch)

    def _import(self, stream):
        git(self.bare, "fast-import", "--quiet", "--force", stdin=stream)

    def tip(self, branch="main"):
        path = self.bare / "refs/heads" / branch
        return path.read_text().strip() if path.exists() else None

    def set_tip(self, branch, commit):
        git(self.bare, "update-ref", f"refs/heads/{branch}", commit)

    def trial_merge(self, head, base, ref):
        tree = git(self.bare, "merge-tree", "--write-tree", base, head)
        merge = git(self.bare, "commit-tree", tree, "-p", base, "-p", head, "-m", "Merge")
        git(self.bare, "update-ref", ref, merge)
        return merge

    def checkout(self, commit, origin=None):
        """As actions/checkout leaves it: one commit, and no history."""
        shared = Path(_SHARED.name, commit)
        if not shared.exists():
            git(self.folder, "init", "-q", "--template=", shared)
            git(shared, "fetch", "-q", "--depth=1", self.url, f"{commit}:refs/remotes/origin/sent")
            git(shared, "checkout", "-q", "--detach", commit)
        folder = Path(tempfile.mkdtemp(prefix="workspace-", dir=self.folder))
        shutil.copytree(shared, folder, symlinks=True, dirs_exist_ok=True)
        with (folder / ".git/config").open("a") as config:
            config.write(f'[remote "origin"]\nurl = {origin or self.url}\n')
        return folder

    def saved(self):
        """A copy that outlives the test, for `restore`."""
        return shutil.copytree(self.bare, Path(tempfile.mkdtemp(dir=_SHARED.name), "saved"))

    def restore(self, saved):
        shutil.rmtree(self.bare)
        shutil.copytree(saved, self.bare)

    def clone(self):
        folder = Path(tempfile.mkdtemp(prefix="clone-", dir=self.folder))
        git(folder, "clone", "-q", "--template=", self.url, ".")
        return folder

    def stored(self):
        """The index's entries, oldest first."""
        if self.tip(BASELINE_BRANCH) is None:
            return []
        index = git(self.bare, "show", f"{BASELINE_BRANCH}:turngate-index.json")
        return json.loads(index)["baselines"]

    def stored_commits(self):
        return [entry["commit"] for entry in self.stored()]

    def stored_results(self, entry):
        packed = git(self.bare, "show", f"{BASELINE_BRANCH}:{entry['path']}", text=False)
        return json.loads(gzip.decompress(packed))


def _commit(branch, message, files, parent=None):
    """One commit in the language of `git fast-import`."""

    def data(content):
        content = content if isinstance(content, bytes) else content.encode()
        return b"data %d\n%s\n" % (len(content), content)

    head = f"commit refs/heads/{branch}\ncommitter Test <test@example.invalid> {_MOMENT}\n"
    parts = [head.encode(), data(f"{message}\n"), f"from {parent}\n".encode() if parent else b""]
    for name, content in files.items():
        if content is None:
            parts.append(f"D {name}\n".encode())
        elif isinstance(content, Path):
            parts += [f"M 120000 inline {name}\n".encode(), data(str(content))]
        else:
            parts += [f"M 100644 inline {name}\n".encode(), data(content)]
    return b"".join(parts)
