"""Masks the credentials that pass through an agent's tools, which no variable of the run holds."""

from turngate.results.record import Trial
from turngate.secrets.finding import credentials_in_data
from turngate.secrets.redaction import Redactor
from turngate.suite.models import Case


def without_credentials(trial: Trial, case: Case, redactor: Redactor) -> Trial:
    """Takes a graded trial, so that its checks have seen the real text.

    What the run's `redactor` knows is left to it, since it can restore that. What the case itself
    says is in the repository already.
    """
    calls = (call for turn in trial.turns for call in turn.tool_invocations)
    found = set(credentials_in_data([[call.args, call.result, call.error] for call in calls]))
    if not found:
        return trial
    written = case.model_dump_json()
    unknown = (each for each in found if each not in written and redactor.text(each) == each)
    return Redactor(sorted(unknown)).record(trial)
