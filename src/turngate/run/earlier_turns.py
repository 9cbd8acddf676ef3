"""Finds in the baseline the turns that `--from-turn` does not pay for again."""

from operator import attrgetter

from turngate.errors import UsageError
from turngate.results.record import RunResult
from turngate.results.transcript import Transcript
from turngate.run.plan import Plan
from turngate.settings.resolved import agent_settings
from turngate.suite.models import Case

_SAID = attrgetter("input", "goal")


def earlier_turns(plan: Plan, base: RunResult | None) -> dict[str, Transcript]:
    """Returns each case's earlier turns. Raises `UsageError` if they cannot be found or used."""
    count = (plan.options.from_turn or 1) - 1
    if not count:
        return {}
    if base is None:
        raise UsageError(
            "--from-turn takes earlier turns from a baseline; add --base or --baseline"
        )
    for suite in plan.suites:
        if cause := agent_settings(suite, plan.options).history_problem():
            raise UsageError(f"{suite.path}: --from-turn: {cause}")
    return {case.name: _of_case(case, base, count) for case in plan.cases}


def _of_case(case: Case, base: RunResult, count: int) -> Transcript:
    old = base.case_by_name.get(case.name)
    place = f'--from-turn {count + 1}: "{case.name}"'
    if old is None:
        raise UsageError(f"{place} is not in the baseline; choose other cases with -k")
    if list(map(_SAID, old.turns[:count])) != list(map(_SAID, case.turns[:count])):
        raise UsageError(f"{place} has other turns before that one in the baseline")
    whole = [
        trial.turns[:count]
        for trial in base.trials_by_case[case.name]
        if all(turn.has_reply for turn in trial.turns[:count])
    ]
    if not whole:
        raise UsageError(f"{place} ends before that turn in the baseline")
    return max(whole, key=lambda turns: sum(turn.passed for turn in turns))
