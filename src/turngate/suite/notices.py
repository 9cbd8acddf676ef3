"""Warns of a valid suite that probably checks less than its author thinks."""

from collections.abc import Iterator, Sequence

from turngate.suite import metrics
from turngate.suite.messages import in_quotes
from turngate.suite.models import Case, Turn
from turngate.suite.rules import ToolRule
from turngate.text import first_few

_ADD_A_CHECK = "add a `ground_truth`, `expected_tools` or a metric with a `threshold`"
_IDLE_SUITE = f"nothing is checked, so only a crash can fail this suite; {_ADD_A_CHECK}"
_IDLE = f"nothing is checked in {{}}, so only a crash can fail there; {_ADD_A_CHECK}"
_UNREAD = "a ground truth goes unchecked in {}: add a metric that reads it, such as `answer`"
_UNRUN = "a turn's own metric will not run in {}: it needs a `ground_truth`"
_UNRUN_RULE = "a rule in `always` will not run in {}: it needs a `value` or a `ground_truth`"
_MAY_SKIP = (
    "a check on retrieval context in {} is skipped on any turn that retrieves nothing: "
    "set `require_context: true` on it to fail such turns"
)
_NOT_A_NUMBER = (
    "`numeric` cannot read a ground truth in {}, so that turn can never pass: "
    "set `accept_percent` or `accept_thousands_separators`, or use `answer`"
)


def coverage_notices(cases: Sequence[Case]) -> Iterator[str]:
    """Yields one notice for each kind of gap, however many cases have it."""
    names_with: dict[str, list[str]] = {}
    for case in cases:
        for notice in dict.fromkeys(_gaps(case)):
            names_with.setdefault(notice, []).append(case.name)
    for notice, names in names_with.items():
        whole_suite = notice == _IDLE and len(names) == len(cases)
        yield _IDLE_SUITE if whole_suite else notice.format(first_few(map(in_quotes, names)))


def _gaps(case: Case) -> Iterator[str]:
    inherited = _Checks(case.evaluations)
    always = _Checks(case.always_metrics)
    can_fail = any(isinstance(rule, ToolRule) for rule in case.always)
    if always.need_truth and all(turn.ground_truth is None for turn in case.turns):
        yield _UNRUN_RULE
    for turn in case.turns:
        is_own = turn.evaluations or case.adds_answer
        checks = _Checks(case.metrics_for(turn)) if is_own else inherited
        can_fail = can_fail or checks.can_fail(turn) or always.can_fail(turn) or _asserts(turn)
        if checks.may_skip and not turn.retrieval_context:
            yield _MAY_SKIP
        if turn.ground_truth is None:
            if turn.evaluations and checks.need_truth:
                yield _UNRUN
        elif not checks.need_truth and not checks.have_code:
            yield _UNREAD
        elif any(
            metric.rejects(truth) for metric in checks.standard for truth in turn.ground_truths
        ):
            yield _NOT_A_NUMBER
    if not can_fail:
        yield _IDLE


def _asserts(turn: Turn) -> bool:
    others = turn.asks, turn.action, turn.expected_state, turn.expected_agent, turn.expected_stop
    return turn.checks_calls or any(each is not None for each in others)


class _Checks:
    def __init__(self, evaluations: Sequence[metrics.Metric]) -> None:
        enabled = [metric for metric in evaluations if metric.enabled]
        self.need_truth = any(map(metrics.needs_ground_truth, enabled))
        self.have_code = any(isinstance(metric, metrics.CodeMetric) for metric in enabled)
        self.standard = [metric for metric in enabled if isinstance(metric, metrics.StandardMetric)]
        self.may_skip = any(map(metrics.may_be_skipped, enabled))
        # Neither no threshold nor one of 0 can fail.
        self._failing = list(filter(metrics.threshold_of, enabled))

    def can_fail(self, turn: Turn) -> bool:
        if turn.ground_truth is not None:
            return bool(self._failing)
        return not all(map(metrics.needs_ground_truth, self._failing))
