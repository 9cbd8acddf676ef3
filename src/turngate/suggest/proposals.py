"""Decides, for each failing turn of a run, what it should expect instead or why it must stay."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from turngate.checks.ask_first import check_gate
from turngate.checks.metrics.score import LocalMetric
from turngate.checks.tools.calls import holds_name
from turngate.checks.tools.problems import check_tools
from turngate.compare.differences import canonical
from turngate.patterns import PatternTimeout
from turngate.results.check import CheckResult
from turngate.results.record import GradedTurn, RunResult, known_failure
from turngate.secrets.finding import is_secret_name
from turngate.secrets.redaction import hides_a_secret, rewritten, without_passwords
from turngate.suggest.rewrites import CannotAccept, Rewrite, rewritten_case, value_rewrites
from turngate.suggest.tools import Renames, action_rewrites, tool_rewrites, until_action
from turngate.suite.metrics import StandardMetric, metric_name, needs_ground_truth
from turngate.suite.models import Case
from turngate.text import counted, json_text, quote

HOLDS_A_SECRET = "its new value may hold a secret, which is never written to a suite"
_LONGEST_VALUE = 1_000
# The metrics that compare a reply with a short answer. The others score its wording.
_SHORT_ANSWER_METRICS = ("answer", "numeric", "equality", "contains")
_REWRITABLE_GATES = ("action_done", "action_args", "expected_state")
# A report looks at no more failing turns than this before it leaves the command unmentioned.
_TURNS_FOR_A_HINT = 50


class Proposal(Struct, frozen=True):
    case: str
    turn_index: int
    rewrites: tuple[Rewrite, ...]
    # Why the turn is left. It may still have rewrites, which an anchor that it shares can bring.
    obstacle: str | None = None


def proposals(results: RunResult) -> list[Proposal]:
    """Returns one for each turn that did not pass in every trial, except known failures."""
    alone = [_propose(results, *place, {}) for place in _failing_turns(results)]
    known = renamed_tools(results, [each for p in alone if not p.obstacle for each in p.rewrites])
    return [
        _propose(results, each.case, each.turn_index, known) if known and each.obstacle else each
        for each in alone
    ]


def can_accept(results: RunResult, turns: Iterable[tuple[str, int]] | None = None) -> bool:
    """Says whether any of these `turns`, by case and index, or else any turn has a rewrite."""
    failing = _failing_turns(results) if turns is None else turns
    return any(
        _propose(results, *place, {}).obstacle is None
        for place in islice(failing, _TURNS_FOR_A_HINT)
    )


def renamed_tools(results: RunResult, rewrites: Sequence[Rewrite]) -> dict[str, str]:
    """Returns the tools that the agent no longer calls anywhere, and that have one replacement."""
    called = {name for t in results.trials for turn in t.turns for name in turn.tool_calls}
    found: dict[str, set[str]] = {}
    for rewrite in rewrites:
        if rewrite.kind == "tool":
            found.setdefault(rewrite.before, set()).add(rewrite.after)
    return {
        old: min(names)
        for old, names in found.items()
        if len(names) == 1 and not any(holds_name(old, name) for name in called - names)
    }


def why_it_stays(check: CheckResult) -> str:
    """Explains a failed check that no rewrite answers."""
    reason = check.reason or f"{quote(check.name)} fails"
    if check.is_always:
        return f"it breaks an `always` rule: {reason}"
    if check.forbidden or check.kind in ("too_many", "unexpected"):
        return f"it breaks a prohibition: {reason}"
    if check.kind == "gate" and check.id in ("asked_first", "asks"):
        return f"it fails a gate on asking: {reason}"
    if check.is_scored and check.kind != "gate" and check.reason:
        reason = f"{quote(check.name)}: {reason}"
    return f"it would still fail: {reason}"


def _failing_turns(results: RunResult) -> Iterator[tuple[str, int]]:
    for name, trials in results.trials_by_case.items():
        case = results.case_by_name[name]
        for index in range(len(case.turns)):
            passes = all(trial.turns[index].passed for trial in trials)
            if not passes and not known_failure(case, index, trials):
                yield name, index


def _propose(results: RunResult, name: str, index: int, known: Renames) -> Proposal:
    case = results.case_by_name[name]
    trials = [trial.turns[index] for trial in results.trials_by_case[name]]
    rewrites: list[Rewrite] = []
    try:
        _require_a_steady_failure(trials)
        failed = [check for trial in trials for check in trial.checks if check.is_problem]
        metrics = _short_answer_metrics(case, index)
        if lasting := next((c for c in failed if not _is_rewritable(c, metrics)), None):
            with suppress(CannotAccept):
                rewrites += _steady_rewrites(case, index, trials, known)
            raise CannotAccept(why_it_stays(lasting))
        rewrites += _steady_rewrites(case, index, trials, known)
        if wrong := [metrics[n] for n in dict.fromkeys(c.name for c in failed) if n in metrics]:
            # The rules for prose are slow to import, and a report on tools does not need them.
            from turngate.suggest.truths import truth_rewrite

            replies = [trial.exchanges[-1] for trial in trials]
            rewrites.append(truth_rewrite(case.turns[index], wrong, replies, ("turns", index)))
        _require_writable(rewrites)
        if not rewrites:
            raise CannotAccept(why_it_stays(failed[0]))
        _require_passing_calls(rewritten_case(case, rewrites), index, trials)
    except (CannotAccept, PatternTimeout) as obstacle:
        return Proposal(name, index, tuple(rewrites), str(obstacle))
    return Proposal(name, index, tuple(rewrites))


def _require_a_steady_failure(trials: Sequence[GradedTurn]) -> None:
    if any(trial.skipped for trial in trials):
        raise CannotAccept("it was not reached, since an earlier turn got no reply")
    if any(trial.crashed for trial in trials):
        raise CannotAccept("it crashed")
    if any(trial.is_ungraded or not trial.has_reply for trial in trials):
        raise CannotAccept("it could not be graded")
    if passes := sum(trial.passed for trial in trials):
        raise CannotAccept(f"it is unsteady: it passes {passes} of {counted(len(trials), 'trial')}")


def _short_answer_metrics(case: Case, index: int) -> dict[str, LocalMetric]:
    """Returns the metrics that a new ground truth could satisfy, by name."""
    own = [metric for metric in case.metrics_for(case.turns[index]) if needs_ground_truth(metric)]
    is_a_rule = any(map(needs_ground_truth, case.always_metrics))
    # Where the ground truth is also what must not be said, changing it would drop that.
    if is_a_rule or any(isinstance(m, StandardMetric) and m.metric == "not_contains" for m in own):
        return {}
    return {
        metric_name(metric): metric
        for metric in own
        if isinstance(metric, LocalMetric) and metric.metric in _SHORT_ANSWER_METRICS
    }


def _is_rewritable(check: CheckResult, metrics: dict[str, LocalMetric]) -> bool:
    """Says whether the check may pass once names and values are rewritten."""
    if check.is_always or check.forbidden:
        return False
    if check.kind == "gate":
        return check.id in _REWRITABLE_GATES
    # A call under a new name is unexpected only until its entry has that name too.
    return check.name in metrics if check.kind == "standard" else check.is_about_tools


def _trial_rewrites(case: Case, index: int, trial: GradedTurn, known: Renames) -> list[Rewrite]:
    turn, at = case.turns[index], ("turns", index)
    rewrites = action_rewrites(turn, trial, at, known)
    if rewrites:
        turn = rewritten_case(case, rewrites).turns[index]
    said = until_action(turn.action, trial)
    rewrites += tool_rewrites(turn, said, at, known)
    if turn.expected_state is not None:
        changes = list(value_rewrites(turn.expected_state, said.state, (*at, "expected_state")))
        if changes and said is not trial:
            raise CannotAccept("its state was read after exchanges that it will no longer have")
        rewrites += changes
    return rewrites


def _steady_rewrites(
    case: Case, index: int, trials: Sequence[GradedTurn], known: Renames
) -> list[Rewrite]:
    by_trial = [_trial_rewrites(case, index, trial, known) for trial in trials]
    if len({canonical([(r.path, r.after) for r in each]) for each in by_trial}) > 1:
        raise CannotAccept("it is unsteady: its trials fail in different ways")
    return by_trial[0]


def _require_writable(rewrites: Sequence[Rewrite]) -> None:
    for rewrite in rewrites:
        value = rewrite.after
        if hides_a_secret(value) or rewritten(value, without_passwords) != value:
            raise CannotAccept(HOLDS_A_SECRET)
        if rewrite.kind == "value" and _has_a_secret_field(value, rewrite.path[3:]):
            raise CannotAccept(HOLDS_A_SECRET)
        if len(json_text(value)) > _LONGEST_VALUE:
            raise CannotAccept(f"its new value has more than {_LONGEST_VALUE:,} characters")


def _has_a_secret_field(value: object, keys: Sequence[object]) -> bool:
    """Finds text under a name such as `api_key`, which may come from where no mask can know."""
    if isinstance(value, dict):
        return any(_has_a_secret_field(item, (*keys, key)) for key, item in value.items())
    if isinstance(value, list):
        return any(_has_a_secret_field(item, keys) for item in value)
    return isinstance(value, str) and any(isinstance(k, str) and is_secret_name(k) for k in keys)


def _require_passing_calls(case: Case, index: int, trials: Sequence[GradedTurn]) -> None:
    turn = case.turns[index]
    for said in (until_action(turn.action, trial) for trial in trials):
        checks = [*check_gate(turn, said).checks, *check_tools(turn, said.exchanges, finished=True)]
        if problem := next((check for check in checks if check.is_problem), None):
            raise CannotAccept(why_it_stays(problem))
