"""The view of one run on its own."""

from collections.abc import Iterator, Sequence

from turngate.report.causes import failure_causes, turn_outcome
from turngate.report.options import RenderOptions
from turngate.report.reproduce import reproduction
from turngate.report.runs import Run, first_pass, rate_text
from turngate.report.view import (
    CaseSummary,
    Detail,
    RepeatRate,
    ResultsReport,
    TurnOutcome,
    TurnSummary,
)
from turngate.report.wording import listed, quote, score_text, shorten
from turngate.results.record import CaseResult, MetricResult, Results, TurnRate, TurnResult
from turngate.text import counted
from turngate.text import shorten_middle as clip

_WORST_FIRST: tuple[TurnOutcome, ...] = ("failed", "errored", "skipped", "passed")
_MARKS = {True: " ✓", False: " ✗", None: ""}
_CAUSES_A_TURN = 8
_NOTES = 20
INTERRUPTED = (
    "The run was interrupted: its unfinished conversations were not graded. "
    "`--resume` finishes them."
)


def score_sentence(metric: MetricResult) -> str:
    score = "not graded" if metric.errored else score_text(metric.score, metric.threshold)
    return f"{quote(metric.key, 80)} {score}{_MARKS[metric.passed]}"


def _tools_sentence(turn: TurnResult) -> str | None:
    if turn.tools_matched is None and not turn.tool_calls:
        return None
    return f"tools{_MARKS[turn.tools_matched]} {listed(turn.tool_calls) or 'none called'}"


def worst_turn(turns: Sequence[TurnResult]) -> TurnResult:
    return min(turns, key=lambda turn: _WORST_FIRST.index(turn_outcome(turn)))


def turn_summary(trials: Sequence[CaseResult], index: int, characters: int) -> TurnSummary:
    """Scores are those of the worst trial; causes are those of every trial."""
    held = {trial.trial: trial.turns[index] for trial in trials if index < len(trial.turns)}
    shown = worst_turn(list(held.values()))
    trials_by_cause: dict[str, list[str]] = {}
    for number, turn in held.items():
        for cause in failure_causes(turn):
            trials_by_cause.setdefault(shorten(cause, characters), []).append(str(number + 1))
    causes = [
        cause
        if len(numbers) == len(held)
        else f"trial{'s' * (len(numbers) > 1)} {clip(', '.join(numbers), 40)}: {cause}"
        for cause, numbers in trials_by_cause.items()
    ]
    outcomes = [turn.outcome for turn in held.values()]
    return TurnSummary(
        turn=index + 1,
        outcome=turn_outcome(shown),
        input=clip(shown.input, characters),
        scores=tuple(map(score_sentence, shown.metric_results)),
        tools=_tools_sentence(shown),
        causes=capped(causes, _CAUSES_A_TURN),
        rate=rate_text(TurnRate.of(outcomes)) if len(outcomes) > 1 else None,
    )


def capped(sentences: Sequence[str], limit: int) -> tuple[str, ...]:
    if len(sentences) <= limit:
        return tuple(sentences)
    return (*sentences[: limit - 1], f"… and {len(sentences) - limit + 1:,} more")


def case_summary(run: Run, name: str, characters: int) -> CaseSummary:
    trials = first_pass(run.trials[name])
    repeated = len(trials) > 1
    length = max(len(trial.turns) for trial in trials)
    return CaseSummary(
        name=clip(name, 200),
        outcome=run.outcome(name),
        rate=f"{sum(trial.passed for trial in trials)}/{len(trials)}" if repeated else None,
        scores=() if repeated else tuple(map(score_sentence, trials[0].metric_results)),
        turns=tuple(turn_summary(trials, index, characters) for index in range(length)),
    )


def passing_sentence(results: Results) -> str:
    summary = results.summary
    noun = "conversation passes" if summary.total_tests == 1 else "conversations pass"
    return f"{summary.passed:,} of {summary.total_tests:,} {noun}"


def left_out_warning(results: Results, not_run: int) -> Iterator[str]:
    if not_run:
        shard = results.run.shard
        why = "A filter" if shard is None else f"Shard {shard.index} of {shard.count}"
        left_out = counted(not_run, "conversation")
        them = "them" if not_run > 1 else "it"
        yield f"{why} left out {left_out}. This says nothing about {them}."


def note_sentences(notes: Sequence[str], characters: int) -> tuple[str, ...]:
    return capped([shorten(note, max(characters, 400)) for note in dict.fromkeys(notes)], _NOTES)


def results_headline(results: Results) -> str:
    summary, suite = results.summary, quote(results.suite, 80)
    failed = summary.failed - summary.errored
    total = counted(summary.total_tests, "conversation")
    if failed:
        return f"{failed:,} of {total} {'fails' if failed == 1 else 'fail'} in {suite}"
    if summary.errored:
        return f"{summary.errored:,} of {total} could not be graded in {suite}"
    if results.partial:
        return f"the run of {suite} was interrupted"
    if not summary.total_tests:
        return f"no conversation of {suite} was run"
    return f"{passing_sentence(results)} in {suite}"


def _facts(results: Results) -> Iterator[str]:
    summary = results.summary
    if summary.failed:
        yield counted(summary.passed, "conversation", "passes", "pass")
    if 0 < summary.errored < summary.failed:
        yield f"{summary.errored:,} could not be graded"
    trials = [trial for trial in results.results if not trial.confirming]
    turns = sum(len(trial.turns) for trial in trials)
    passed = sum(
        len(trial.turns) if trial.passed else sum(turn.passed for turn in trial.turns)
        for trial in trials
    )
    repeats = max((trial.trial for trial in trials), default=0) + 1
    if turns:
        over = f" over {repeats} trials" if repeats > 1 else ""
        yield f"{passed:,} of {counted(turns, 'turn', 'passes', 'pass')}{over}"
    tokens = sum(trial.token_usage.total_tokens for trial in results.results if trial.token_usage)
    if tokens:
        yield counted(tokens, "token")
    if results.commit:
        yield f"at {quote(results.commit[:7])}"


def _repeat_rates(results: Results) -> tuple[RepeatRate, ...]:
    at_k, power_k = results.summary.pass_at_k, results.summary.pass_power_k
    ks = list({**power_k, **at_k})
    if len(ks) < 2:
        return ()
    return tuple(
        RepeatRate(clip(k, 12), *(f"{r[k]:.3f}" if k in r else "–" for r in (at_k, power_k)))
        for k in (ks if len(ks) <= 10 else [*ks[:9], ks[-1]])
    )


def build_results_report(run: Run, options: RenderOptions, detail: Detail) -> ResultsReport:
    """`detail.rows` limits the conversations that did not pass, and `quiet_rows` the others."""
    results = run.results
    by_outcome: dict[str, list[str]] = {"failed": [], "errored": [], "passed": []}
    for name in run.trials:
        by_outcome[run.outcome(name)].append(name)
    failing, passing = by_outcome["failed"] + by_outcome["errored"], by_outcome["passed"]
    shown_failing, shown_passing = failing[: detail.rows], passing[: detail.quiet_rows]
    outcome: TurnOutcome = "errored" if failing or results.partial else "passed"
    again = reproduction(results, failing, options.working_directory)
    return ResultsReport(
        suite=results.suite,
        outcome="failed" if by_outcome["failed"] else outcome,
        headline=results_headline(results),
        facts=tuple(_facts(results)),
        warnings=(
            *[INTERRUPTED] * results.partial,
            *left_out_warning(results, len(results.run.not_run)),
        ),
        repeats=_repeat_rates(results),
        cases=tuple(
            case_summary(run, name, detail.characters) for name in shown_failing + shown_passing
        ),
        failing_omitted=len(failing) - len(shown_failing),
        passing_omitted=len(passing) - len(shown_passing),
        notes=note_sentences(results.notices, detail.characters),
        reproduce=again.command,
        reproduce_label=again.label,
        run_url=options.run_url,
        shortened=detail.shortened,
    )
