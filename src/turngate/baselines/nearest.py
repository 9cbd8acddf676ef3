"""Finding the stored baseline of a commit, in a workflow and on a laptop alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from turngate.baselines.branch import DEFAULT_BRANCH, BaselineStore, Snapshot
from turngate.baselines.checkout import Checkout
from turngate.baselines.history import History
from turngate.baselines.index import Entry, SuiteKey
from turngate.baselines.origin import NotOnOrigin, open_origin
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.compare.crashes import without_excuses
from turngate.errors import UsageError
from turngate.results.record import Results
from turngate.suite.models import Case, Suite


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
    # Its key differs from the sought one after a rename.
    entry: Entry


def suite_key(name: str, file: Path | None, root: Path) -> SuiteKey:
    """`root` is the repository's. A file outside it is no help in knowing the suite."""
    try:
        return SuiteKey(name, file.resolve().relative_to(root).as_posix() if file else "")
    except ValueError:
        return SuiteKey(name)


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
        return Found(without_excuses(Baseline(results, info), entry.lasting_crashes), entry)
    return None


def _candidates(
    sought: Sought, entries: Sequence[Entry], checkout: Checkout | None
) -> Iterator[tuple[list[Entry], bool]]:
    """Entries that may be this suite's, the surest first, and whether the cases must agree."""
    key = sought.key
    yield [entry for entry in entries if entry.key == key], False

    others = [entry for entry in entries if entry.key != key]
    namesakes = [entry for entry in others if entry.suite == key.name]
    if checkout is None or not key.file:
        # A file that moved cannot be told from a namesake in another folder.
        yield namesakes, bool(sought.cases)
        gone = set()
    else:
        gone = {file for file in {e.suite_file for e in others} if file and not checkout.has(file)}
        yield [e for e in namesakes if e.suite_file in gone or not e.suite_file], False
    if not sought.name_is_fixed:
        yield [entry for entry in others if key.file and entry.suite_file == key.file], False
        yield [entry for entry in others if entry.suite_file in gone], True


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
