"""The baseline branch, on a real bare repository."""

import base64
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.builders import make_case, make_results
from tests.fakes.github import READ_TOKEN, REPOSITORY, WRITE_TOKEN, FakeGitHub
from tests.fakes.repository import BASELINE_BRANCH, Repository, git
from turngate.baselines.branch import BaselineStore
from turngate.baselines.checkout import Checkout
from turngate.baselines.git import GitError
from turngate.baselines.history import History
from turngate.baselines.index import StoreError, SuiteKey
from turngate.baselines.nearest import find_local_baseline
from turngate.baselines.origin import Hosting, open_origin
from turngate.errors import UsageError
from turngate.results.transcript import Fault

KEY = SuiteKey("finance", "turngate.yaml")
CASE = make_case("cash-flow", ("2009?", "206588"))
RESULTS = make_results((CASE, ["206588"], ["206588"]))
ENV = {"PATH": os.environ["PATH"]}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setattr("turngate.baselines.origin.FETCH_PAUSES", ())
    monkeypatch.setattr("turngate.baselines.branch.PUSH_PAUSES", ())
    return Repository(tmp_path)


@contextmanager
def store_of(folder, hosting=None, env=ENV):
    with open_origin(Checkout.find(folder, env), env, hosting) as origin:
        yield BaselineStore(origin)


def sha(number):
    return f"{number:040x}"


def test_writing_touches_nothing_in_the_checkout(repository):
    clone = repository.clone()
    (clone / "staged.txt").write_text("work in progress")
    git(clone, "add", "staged.txt")

    def contents():
        return {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}

    before = contents()
    hook_env = {**ENV, "GIT_INDEX_FILE": str(clone / ".git/index"), "GIT_DIR": str(clone / ".git")}
    with store_of(clone, env=hook_env) as store:
        store.write(RESULTS, KEY, sha(1), "main", keep=5)
        snapshot = store.snapshot()
        assert snapshot.read(snapshot.index.find(KEY, sha(1))) == RESULTS
    assert contents() == before


def test_each_suite_and_branch_keeps_its_latest_and_history_does_not_grow(repository):
    with store_of(repository.clone()) as store:
        store.write(RESULTS, KEY, sha(1), "release", keep=2)
        store.write(RESULTS, SuiteKey("support"), sha(2), "main", keep=2)
        for number in (3, 4, 5):
            store.write(RESULTS, KEY, sha(number), "main", keep=2)
    assert repository.stored_commits() == [sha(1), sha(2), sha(4), sha(5)]
    files = git(repository.bare, "ls-tree", "-r", "--name-only", BASELINE_BRANCH).splitlines()
    assert sum(name.endswith(".json.gz") for name in files) == 4
    assert git(repository.bare, "rev-list", "--count", BASELINE_BRANCH) == "1"
    git(repository.bare, "fsck", "--strict")


def test_a_write_downloads_none_of_the_baselines_that_stay(repository):
    with store_of(repository.clone()) as store:
        store.write(RESULTS, KEY, sha(1), "main", keep=5)
        (entry,) = repository.stored()
        blob = git(repository.bare, "rev-parse", f"{BASELINE_BRANCH}:{entry['path']}")
        store.write(make_results((CASE, ["0"])), KEY, sha(2), "main", keep=5)
        scratches = list(store.snapshot().git.folder.iterdir())
        listing = ("cat-file", "--batch-all-objects", "--batch-check")
        assert sum(blob in git(scratch, *listing) for scratch in scratches) == 1


def test_six_writers_at_once_all_land(repository):
    clone = repository.clone()

    def write(number):
        with store_of(clone) as store:
            store.write(RESULTS, SuiteKey(f"suite-{number % 2}"), sha(number), "main", keep=9)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(1, 7)))
    assert sorted(repository.stored_commits()) == [sha(number) for number in range(1, 7)]


def test_where_force_pushes_are_forbidden_the_baseline_still_lands(repository):
    git(repository.bare, "config", "receive.denyNonFastForwards", "true")
    with store_of(repository.clone()) as store:
        for number in (1, 2):
            store.write(RESULTS, KEY, sha(number), "main", keep=1)
    assert repository.stored_commits() == [sha(2)]


def test_a_rerun_replaces_a_commits_baseline_unless_it_graded_less(repository):
    patchy = make_results((CASE, ["206588"], [Fault(kind="outage", message="503")]))
    with store_of(repository.clone()) as store:
        written = [store.write(r, KEY, sha(1), "main", keep=5) for r in (patchy, RESULTS, patchy)]
    assert written == [True, True, False]
    (entry,) = repository.stored()
    assert all(result["passed"] for result in repository.stored_results(entry)["results"])


@pytest.mark.parametrize(
    ("index", "message"), [(json.dumps({"format": 2}), "upgrade"), ("[]", "is damaged")]
)
def test_an_index_that_cannot_be_read_is_not_overwritten(repository, index, message):
    tip = repository.commit({"turngate-index.json": index}, BASELINE_BRANCH)
    with store_of(repository.clone()) as store, pytest.raises(StoreError, match=message):
        store.write(RESULTS, KEY, sha(1), "main", keep=5)
    assert repository.tip(BASELINE_BRANCH) == tip


def test_history_is_deepened_until_the_answer_is_in_it(repository, monkeypatch):
    monkeypatch.setattr("turngate.baselines.history.DEPTHS", (2, 50))
    first = repository.tip()
    *_, tip = (repository.commit({}, "feature") for _ in range(4))
    checkout = Checkout.find(repository.checkout(tip), ENV)
    with open_origin(checkout, ENV) as origin:
        history = History(checkout, origin)
        assert history.merge_base(tip, "main") == first
        assert history.nearest(tip, {first, sha(1)}).commits_behind == 4
        assert history.nearest(tip, {sha(1)}) is None


def test_a_laptop_is_told_what_is_wrong_with_its_base(repository, tmp_path):
    clone = repository.clone()
    assert find_local_baseline("finance", "main", clone, ENV) is None
    with pytest.raises(UsageError, match='"mian" is not a branch'):
        find_local_baseline("finance", "mian", clone, ENV)
    with pytest.raises(UsageError, match="needs a git checkout"):
        find_local_baseline("finance", "main", tmp_path, ENV)
    shutil.rmtree(repository.bare)
    with pytest.raises(GitError):
        find_local_baseline("finance", "main", clone, ENV)


class TestCredentials:
    @pytest.fixture
    def github(self, repository):
        with FakeGitHub(repository.git_root) as fake:
            yield fake

    @pytest.fixture
    def checkout(self, repository, github):
        return repository.checkout(repository.tip(), f"{github.server_url}/{REPOSITORY}")

    def test_the_token_is_in_no_argument_and_no_error(self, github, checkout, tmp_path):
        spy = tmp_path / "bin" / "git"
        spy.parent.mkdir()
        spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/argv\nexec {shutil.which("git")} "$@"\n')
        spy.chmod(0o755)
        env = {
            "PATH": f"{spy.parent}:{ENV['PATH']}",
            "GIT_TRACE_CURL": "1",
            "GIT_TRACE_REDACT": "0",
        }
        hosting = Hosting(github.server_url, REPOSITORY, READ_TOKEN)
        with store_of(checkout, hosting, env) as store, pytest.raises(GitError) as refusal:
            store.write(RESULTS, KEY, sha(1), "main", keep=5)
        seen = (tmp_path / "argv").read_text() + str(refusal.value)
        assert "push" in seen
        assert "403" in str(refusal.value)
        assert READ_TOKEN not in seen
        assert github.git_calls[0][2][0].split()[-1] not in seen

    def test_the_checkouts_own_credential_is_used_alone(self, github, checkout, tmp_path):
        basic = base64.b64encode(f"x-access-token:{WRITE_TOKEN}".encode()).decode()
        included = tmp_path / "credentials.config"
        header = f"http.{github.server_url}/.extraheader"
        git(checkout, "config", "--file", included, header, f"AUTHORIZATION: basic {basic}")
        git(checkout, "config", f"includeIf.gitdir:{checkout}/.git.path", included)
        with store_of(checkout, Hosting(github.server_url, REPOSITORY, READ_TOKEN)) as store:
            assert store.write(RESULTS, KEY, sha(1), "main", keep=5)

    def test_an_origin_elsewhere_never_sees_the_token(self, github, checkout):
        with FakeGitHub() as home:
            hosting = Hosting(home.server_url, REPOSITORY, WRITE_TOKEN)
            with store_of(checkout, hosting) as store, pytest.raises(GitError):
                store.snapshot()
        assert [authorizations for *_, authorizations in github.git_calls] == [[]]
