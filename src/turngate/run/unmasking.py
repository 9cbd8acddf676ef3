"""Puts secrets back into saved results, so that grading sees what the agent really said."""

from collections.abc import Iterable

from turngate.checks.case import grade_case
from turngate.results.record import CaseResult, Results
from turngate.secrets.redaction import Redactor, could_be, is_masked
from turngate.suite.models import Case
from turngate.version import GRADING_VERSION


def unmasked(saved: Results, cases: Iterable[Case], redactor: Redactor) -> Results:
    """With its masks undone, unless a variable turns out to have another value than it had."""
    real = redactor.restored(saved)
    if real is saved:
        return saved
    now = {case.name: _unplaced(case) for case in cases}
    for masked, spec in zip(saved.cases, real.cases, strict=True):
        case = now.get(spec.name)
        # The suite still has the value that was masked, and it is not the one put back.
        if could_be(_unplaced(masked), case) and not could_be(_unplaced(spec), case):
            return saved
    if saved.versions.get("grading") != GRADING_VERSION:
        return real
    specs = {case.name: case for case in real.cases}
    restored = (new for new, old in zip(real.results, saved.results, strict=True) if new is not old)
    return real if all(_earns_its_grades(r, specs.get(r.test_name)) for r in restored) else saved


def _unplaced(case: Case) -> object:
    return case.model_dump(exclude={"file": True, "turns": {"__all__": {"line"}}})


def _earns_its_grades(stored: CaseResult, spec: Case | None) -> bool:
    transcript = stored.transcript()
    if spec is None or is_masked((spec, transcript)):
        return True
    again = grade_case(spec, transcript, evidence=stored.evidence())
    for old, new in zip(stored.turns, again.turns, strict=True):
        grades = {result.key: result.passed for result in new.metric_results}
        pairs = [(result.passed, grades.get(result.key)) for result in old.metric_results]
        pairs.append((old.tools_matched, new.tools_matched))
        if (True, False) in pairs or (False, True) in pairs:
            return False
    return True
