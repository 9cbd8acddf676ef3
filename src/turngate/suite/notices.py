"""What is allowed, but probably checks less than its author thinks."""

from collections.abc import Iterator, Sequence

from turngate.model import metrics
from turngate.model.suite import Case, Turn
from turngate.suite.wording import some

_OVERLAP = (metrics.OverlapMetric, metrics.RougeMetric, metrics.MeteorMetric)


def coverage_notices(cases: Sequence[Case]) -> Iterator[str]:
    idle: list[str] = []
    unread: dict[str, None] = {}
    unrun: dict[str, None] = {}
    for case in cases:
        inherited = _Checks(case.evaluations)
        can_fail = False
        for turn in case.turns:
            checks = _Checks(turn.evaluations) if turn.evaluations else inherited
            if turn.ground_truth is None:
                can_fail = can_fail or checks.fail_without_truth or _asserts(turn)
                if turn.evaluations and checks.need_truth:
                    unrun[case.name] = None
            else:
                can_fail = can_fail or checks.fail_with_truth or _asserts(turn)
                if not checks.need_truth and not checks.see_truth:
                    unread[case.name] = None
        if not can_fail:
            idle.append(case.name)
    advice = "add a `ground_truth`, `expected_tools` or a metric with a `threshold`"
    if len(idle) == len(cases):
        yield f"nothing is checked, so only a crash can fail this suite; {advice}"
    elif idle:
        yield f"nothing is checked in {some(idle)}, so only a crash can fail there; {advice}"
    if unread:
        advice = "add a metric that does, such as `answer` or `rouge`"
        yield f"a ground truth goes unchecked in {some(unread)}: no metric reads it; {advice}"
    if unrun:
        yield f"a turn's own metric will not run in {some(unrun)}: it needs a `ground_truth`"


def _asserts(turn: Turn) -> bool:
    on_tools = turn.expected_tools or turn.forbidden_tools or turn.only_expected_tools
    return bool(on_tools) or turn.asks is not None or turn.action is not None


class _Checks:
    def __init__(self, evaluations: Sequence[metrics.Metric]) -> None:
        self.need_truth = self.see_truth = self.fail_with_truth = self.fail_without_truth = False
        for metric in evaluations:
            if not metric.enabled:
                continue
            needs_truth = metrics.needs_ground_truth(metric)
            can_fail = metric.threshold != 0 and (
                metric.threshold is not None or not isinstance(metric, _OVERLAP)
            )
            self.need_truth |= needs_truth
            self.see_truth |= isinstance(metric, metrics.CodeMetric)
            self.fail_with_truth |= can_fail
            self.fail_without_truth |= can_fail and not needs_truth
