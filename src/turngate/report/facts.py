"""Writes the figures, warnings and notes that stand under a headline."""

from collections.abc import Iterator, Mapping, Sequence

from turngate.compare.comparison import ComparedRuns
from turngate.report.headlines import Standings, blocks
from turngate.report.options import RenderOptions
from turngate.report.reuse import reuse_facts
from turngate.report.sentences import capped, code_span, percents, shorten_sentence
from turngate.results.record import RunResult
from turngate.text import counted

_COUNTED_KINDS = {
    "fails_on_base": "failing on the base too",
    "fixed": "fixed",
    "passes_again": "passing again",
    "flaky": "flaky",
    "score_drop": "passing with changes",
    "still_failing": "still failing",
    "known_failure": "known to fail",
    "suspect": "suspect",
    "errored": "not graded",
    "added": "added",
    "edited": "edited",
    "removed": "removed",
}
_NOT_IN_THE_RATE = ("known_failure", "added", "edited", "errored")
_AGES = ((86_400, "day"), (3_600, "hour"), (60, "minute"))
_NOTES = 20
_INTERRUPTED = "The run was interrupted: its unfinished conversations were not graded."


def results_facts(results: RunResult, cases: Standings) -> Iterator[str]:
    if cases["failed"] or cases["errored"]:
        yield counted(len(cases["passed"]), "conversation", "passes", "pass")
        if cases["known_failure"]:
            yield f"{len(cases['known_failure']):,} known to fail"
    if cases["errored"] and (cases["failed"] or results.run.stopped_by):
        yield f"{len(cases['errored']):,} could not be graded"
    trials = [trial for trial in results.trials if not trial.confirming]
    turns = sum(len(trial.turns) for trial in trials)
    passed = sum(turn.passed for trial in trials for turn in trial.turns)
    repeats = _repeats(results)
    if turns:
        over = f" over {repeats} trials" if repeats > 1 else ""
        yield f"{passed:,} of {counted(turns, 'turn', 'passes', 'pass')}{over}"
    if results.commit:
        yield f"at {code_span(results.commit[:7])}"


def results_warnings(results: RunResult) -> Iterator[str]:
    if results.partial:
        yield _unfinished(results)
    yield from _left_out(results, len(results.run.not_run))


def note_sentences(notes: Sequence[str], characters: int) -> tuple[str, ...]:
    limit = max(characters, 400)
    return capped([shorten_sentence(note, limit) for note in dict.fromkeys(notes)], _NOTES)


def comparison_facts(compared: ComparedRuns, kinds: Mapping[str, int]) -> Iterator[str]:
    """Yields the figures. `kinds` counts the turns in each section of the report."""
    comparison = compared.comparison
    base, head, rate = comparison.base_summary, comparison.head_summary, comparison.pass_rate
    if compared.base is not None or base is not None:
        yield _against(compared)
    passing = f"{head.passed:,} of {counted(head.total_tests, 'conversation', 'passes', 'pass')}"
    # The base's count includes the cases that a filter left out here.
    if base is None or comparison.not_run:
        yield passing
    elif compared.base is not None and not _are_counted_alike(compared.base, compared.head):
        repeats = _repeats(compared.head)
        yield f"{passing} over {repeats} trials" if repeats > 1 else passing
    elif base.total_tests == head.total_tests:
        yield f"{passing} (was {base.passed:,})"
    else:
        yield f"{passing} (was {base.passed:,} of {base.total_tests:,})"
    if rate is not None:
        before, after = percents(rate.before, rate.after)
        which = "compared turns" if any(map(kinds.get, _NOT_IN_THE_RATE)) else "turns"
        # The base's replies were graded under the edited checks, so its run showed another rate.
        how = " under these checks" if kinds.get("edited") and before != after else ""
        yield f"{after} of {which} pass (was {before}{how})"
    yield from reuse_facts(compared)
    # The headline of an inconclusive run already counts its suspect and errored turns.
    is_doubt = comparison.verdict == "inconclusive" and not compared.head.partial
    told = ("suspect", "errored") if is_doubt else ()
    # The first count names its unit, since a figure before it counts conversations.
    present = [kind for kind in _COUNTED_KINDS if kinds.get(kind) and kind not in told]
    for position, kind in enumerate(present):
        count, label = kinds[kind], _COUNTED_KINDS[kind]
        yield f"{count:,} {label}" if position else counted(count, "turn", label)


def _repeats(results: RunResult) -> int:
    return max((trial.number for trial in results.trials if not trial.confirming), default=0) + 1


def _are_counted_alike(base: RunResult, head: RunResult) -> bool:
    """Tells whether as many conversations would pass, had both runs made the same trials.

    A flaky conversation passes five trials less often than it passes one.
    """
    for case in base.trials_by_case.keys() & head.trials_by_case.keys():
        sides = (run.trials_by_case[case] for run in (base, head))
        fewer, more = sorted(([t.outcome for t in s if not t.confirming] for s in sides), key=len)
        if len(fewer) < len(more) and len(set(more)) > 1:
            return False
    return True


def comparison_warnings(
    compared: ComparedRuns, options: RenderOptions, failing: int
) -> Iterator[str]:
    comparison, head = compared.comparison, compared.head
    if comparison.verdict == "no_baseline" and not options.becomes_baseline:
        yield _how_to_get_a_baseline(options)
        if failing and options.fail_on in ("regression", "weakened"):
            yield (
                "Until then, any failing turn fails this check. Fix it, or give its case or turn "
                '`known_failure: "why"`: it is then listed, and does not block.'
            )
    if comparison.verdict == "inconclusive":
        yield "This is not a pass: some turns could not be checked, so a regression may be missed."
    # Against a baseline, the comparison's own notes tell of an interruption.
    if head.partial and (comparison.verdict == "no_baseline" or head.run.stopped_by):
        yield _unfinished(head)
    yield from _left_out(head, comparison.not_run)
    # An old baseline needs no warning if every blocking turn was also run on the base commit.
    controls = [change.control_rate for change in comparison.changes if blocks(change)]
    is_controlled = bool(controls) and all(controls)
    if comparison.baseline and comparison.baseline.commits_behind and not is_controlled:
        behind = counted(comparison.baseline.commits_behind, "commit")
        yield (
            f"The nearest baseline is {behind} behind the base, "
            "so a change shown here may come from the base branch."
        )


def _how_to_get_a_baseline(options: RenderOptions) -> str:
    branch = code_span(options.base_branch, 60) if options.base_branch else "the base branch"
    how = "(on `push`, with `contents: write`)"
    if options.suite_is_new:
        return (
            f"This suite is not on {branch} yet. Once it is merged, the workflow's run there {how} "
            "stores the first baseline, and later pull requests are compared with it."
        )
    return (
        "Without a baseline, a turn that this change broke looks like one that always failed. "
        f"To get one, run this workflow on {branch} {how}, then run this check again. If this "
        "change adds the workflow, merging it stores the first. Elsewhere, pass `--baseline FILE`."
    )


def _unfinished(results: RunResult) -> str:
    if why := results.run.stopped_by:
        why = why[:1].upper() + why[1:].removesuffix(".")
        return f"{why}. `--resume` with a larger budget finishes the run."
    return f"{_INTERRUPTED} `--resume` finishes them."


def _left_out(results: RunResult, not_run: int) -> Iterator[str]:
    if not_run:
        shard = results.run.shard
        why = "A filter" if shard is None else f"Shard {shard.index} of {shard.count}"
        left_out = counted(not_run, "conversation")
        them = "them" if not_run > 1 else "it"
        yield f"{why} left out {left_out}. This says nothing about {them}."


def _against(compared: ComparedRuns) -> str:
    info = compared.comparison.baseline
    text = "Against the baseline"
    if info is None:
        return text
    if info.branch:
        text = f"Against {code_span(info.branch, 60)}"
    if info.commit:
        text += f" at {code_span(info.commit[:7])}"
    asides = []
    if info.source == "rerun":
        asides.append("run just now")
    elif info.created_at is not None:
        age = compared.head.created_at.timestamp() - info.created_at.timestamp()
        ages = (counted(int(age // size), unit, "old") for size, unit in _AGES if age >= size)
        asides.append(next(ages, ""))
    if info.commits_behind:
        asides.append(counted(info.commits_behind, "commit", "behind"))
    aside = ", ".join(filter(None, asides))
    return f"{text} ({aside})" if aside else text
