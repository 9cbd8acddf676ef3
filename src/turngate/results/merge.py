"""Joins the results of shards, or of runs of different cases, into those of one run."""

from collections import Counter
from collections.abc import Callable, Mapping

from turngate.errors import UsageError
from turngate.results.record import RunResult
from turngate.secrets.redaction import united_redactions
from turngate.values import replace

_MUST_AGREE: dict[str, Callable[[RunResult], object]] = {
    "suites": lambda part: part.suite,
    "commits": lambda part: part.commit,
    "versions of the suite": lambda part: part.run.suite_digest,
    "versions of Turngate": lambda part: part.versions.get("turngate"),
    "numbers of shards": lambda part: part.run.shard and part.run.shard.count,
    "numbers of repeats": lambda part: part.run.repeats,
}


def merge_results(parts: Mapping[str, RunResult]) -> RunResult:
    """Joins the parts, whose keys name their files. A missing or duplicate shard is an error."""
    if not parts:
        raise UsageError("there are no results files to merge")
    _check_same_run(parts)
    _check_shards(parts)
    owners = _owners(parts)
    every = list(parts.values())
    first = every[0]

    left_out = dict.fromkeys(n for part in every for n in part.run.not_run if n not in owners)
    filtered = any(part.run.filtered for part in every)
    if not owners or (left_out and not filtered):
        missing = f'"{next(iter(left_out))}"' if left_out else "any case"
        raise UsageError(f"none of {', '.join(parts)} holds a result for {missing}")

    position = dict.fromkeys(owners, 0)
    for part in every:
        position.update(zip(part.trials_by_case, part.run.positions, strict=False))
    trials = sorted((t for part in every for t in part.trials), key=lambda t: position[t.case])
    cases = sorted((c for part in every for c in part.cases), key=lambda c: position[c.name])
    controls = [part.run.control for part in every if part.run.control]
    run = {
        "shard": None,
        "confirm": min(part.run.confirm for part in every),
        "filtered": filtered and (bool(left_out) or first.run.shard is not None),
        "control": max(controls, key=lambda control: control.problem or "", default=None),
        "stopped_by": next(filter(None, (part.run.stopped_by for part in every)), None),
        "searches": tuple(search for part in every for search in part.run.searches),
        "not_run": tuple(left_out),
        "positions": tuple(sorted(position.values())) if left_out else (),
    }
    evidence = {(e.key, e.source): e for part in every for e in part.baseline_evidence}
    return replace(
        first,
        created_at=max((part.created_at for part in every), key=lambda t: t.timestamp()),
        versions={name: v for part in every for name, v in part.versions.items()},
        partial=any(part.partial for part in every),
        run=first.run.model_copy(update=run),
        notices=tuple(dict.fromkeys(notice for part in every for notice in part.notices)),
        trials=tuple(trials),
        controls=tuple(trial for part in every for trial in part.controls),
        cases=tuple(cases),
        baseline_evidence=tuple(evidence.values()),
        recordings=tuple(recording for part in every for recording in part.recordings),
        redactions=united_redactions(every),
    )


def _check_same_run(parts: Mapping[str, RunResult]) -> None:
    first_file, first = next(iter(parts.items()))
    for file, part in parts.items():
        for what, read in _MUST_AGREE.items():
            if read(part) != read(first):
                raise UsageError(
                    f"{first_file} and {file} are not parts of one run: they have different "
                    f"{what} ({read(first) or 'none'} and {read(part) or 'none'})"
                )


def _check_shards(parts: Mapping[str, RunResult]) -> None:
    shards = {file: part.run.shard for file, part in parts.items() if part.run.shard is not None}
    if not shards:
        return
    count = next(iter(shards.values())).count
    seen = Counter(shard.index for shard in shards.values())
    for index, times in seen.items():
        if times > 1:
            files = " and ".join(file for file, shard in shards.items() if shard.index == index)
            raise UsageError(f"duplicate shard {index}/{count}: it is in {files}")
    missing = next((index for index in range(1, count + 1) if index not in seen), None)
    if missing is not None:
        more = count - len(seen) - 1
        raise UsageError(
            f"missing shard {missing}/{count}{f' and {more} more' if more > 0 else ''}: "
            f"got only {', '.join(shards)}. See whether that job failed before it wrote results"
        )


def _owners(parts: Mapping[str, RunResult]) -> dict[str, str]:
    owners: dict[str, str] = {}
    for file, part in parts.items():
        for name in part.trials_by_case:
            if owners.setdefault(name, file) != file:
                raise UsageError(f'duplicate case "{name}": it is in {owners[name]} and {file}')
    return owners
