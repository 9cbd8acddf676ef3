"""Finding the stored baseline of a commit, in a workflow and on a laptop alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from turngate.model.comparison import Baseline, BaselineInfo
from turngate.model.errors import UsageError
from turngate.model.results import Results
from turngate.model.suite import Case, Suite
from turngate.store.baseline_index import Entry, SuiteKey
from turngate.store.baselines import DEFAULT_BRANCH, BaselineStore, Snapshot
from turngate.store.checkout import Checkout
from turngate.store.history import History
from turngate.store.origin import NotOnOrigin, open_origin


@dataclass(frozen=True, slots=True)
class Sought:
    """The suite whose baseline is wanted."""

    key: SuiteKey
    # To know the suite by when both its name and its file have changed.
    cases: Sequence[Case] = ()
    # The name tells apart several runs of one file, so another name is another suite.
    name_is_fixed: bool = False


@dataclass(frozen=True, slots=True)
class Found:
    baseline: Baseline
    # What it was stored under. It differs from the sought key after a rename.
    key: SuiteKey


def suite_key(name: str, file: Path | None, root: Path) -> SuiteKey:
    """`file` is absolute, and `root` is the repository's."""
    inside = file is not None and file.resolve().is_relative_to(root)
    return SuiteKey(name, file.resolve().relative_to(root).as_posix() if file and inside else "")


def find_stored(sought: Sought, commit: str, snapshot: Snapshot, history: History) -> Found | None:
    """The baseline of `commit` or of its nearest stored ancestor, following renames."""
    for entries, must_resemble in _candidates(sought, snapshot.index.baselines, history.checkout):
        ancestor = history.nearest(commit, {entry.commit for entry in entries})
        if ancestor is None:
            continue
        stored = [(e, snapshot.read(e)) for e in entries if e.commit == ancestor.commit]
        entry, results = max(stored, key=lambda pair: _resemblance(sought.cases, pair[1]))
        if must_resemble and _resemblance(sought.cases, results) < 0.5:
            continue
        info = BaselineInfo(
            branch=entry.branch,
            commit=entry.commit,
            created_at=results.created_at,
            commits_behind=ancestor.commits_behind,
            source="stored",
        )
        return Found(Baseline(results, info), entry.key)
    return None


def _candidates(
    sought: Sought, entries: Sequence[Entry], checkout: Checkout | None
) -> list[tuple[list[Entry], bool]]:
    """Groups of entries that may be this suite's, the surest first."""
    key = sought.key

    def may_have_moved(entry: Entry) -> bool:
        return checkout is None or not (entry.suite_file and _exists(checkout, entry.suite_file))

    same = [entry for entry in entries if entry.key == key]
    others = [entry for entry in entries if entry.key != key]
    moved = [e for e in others if e.suite == key.name and (not key.file or may_have_moved(e))]
    # Without a checkout, a file that moved cannot be told from a namesake in another folder.
    unsure = bool(sought.cases) and (checkout is None or not key.file)
    groups = [(same, False), (moved, unsure)]
    if not sought.name_is_fixed:
        groups.append(([e for e in others if key.file and e.suite_file == key.file], False))
        groups.append(([e for e in others if e.suite != key.name and may_have_moved(e)], True))
    return groups


def _exists(checkout: Checkout, file: str) -> bool:
    """By the index, which also lists the files that a sparse checkout leaves out."""
    return bool(checkout.git.with_env(GIT_LITERAL_PATHSPECS="1").ask("ls-files", "--", file))


def _resemblance(cases: Sequence[Case], results: Results) -> float:
    """The share of conversations that open alike, of the smaller of the two suites."""
    ours = {case.turns[0].input for case in cases}
    theirs = {result.turns[0].input for result in results.results}
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))


def find_local_baseline(
    suite_name: str,
    base: str,
    cwd: Path,
    env: Mapping[str, str],
    baseline_branch: str = DEFAULT_BRANCH,
    suite: Suite | None = None,
) -> Baseline | None:
    """The stored baseline of the commit at which the checkout left `base`.

    With `suite`, renames are followed and suites of one name are told apart. Raises a
    `TurngateError` when a baseline may exist but cannot be had.
    """
    checkout = Checkout.find(cwd, env)
    head = checkout.commit() if checkout else None
    if checkout is None or head is None:
        raise UsageError(f"--base needs a git checkout with a commit, and {cwd} is not in one")
    key = suite_key(suite_name, cwd / suite.path if suite else None, checkout.root)
    with open_origin(checkout, env) as origin:
        history = History(checkout, origin)
        try:
            fork = history.local_merge_base(head, base, f"refs/remotes/origin/{base}")
            fork = fork or history.merge_base(head, base.removeprefix("origin/"))
        except NotOnOrigin:
            fork = None
        if fork is None:
            raise UsageError(
                f'--base: "{base}" is not a branch or commit that shares history with this '
                "checkout; check the name, or fetch more history"
            )
        snapshot = BaselineStore(origin, baseline_branch).snapshot()
        found = find_stored(Sought(key, suite.test_cases if suite else ()), fork, snapshot, history)
    return found.baseline if found else None
