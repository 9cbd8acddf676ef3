"""Replaces the credentials that pass through an agent's tools, which no variable of the run holds.

Each gets a numbered stand-in, and not the usual mask. A masked turn is never graded again, whereas
this one still shows that a call passed on the token which an earlier call returned.
"""

import re
from functools import partial

from turngate.results.record import Trial
from turngate.secrets.finding import credentials_in_data
from turngate.secrets.redaction import CREDENTIAL, Redactor, rewritten
from turngate.suite.models import Case


def without_credentials(trial: Trial, case: Case, redactor: Redactor) -> Trial:
    """Takes a graded trial, so that its checks have seen the real text.

    What the run's `redactor` knows is left to it, since it can restore that. What the case itself
    says is in the repository already.
    """
    calls = (call for turn in trial.turns for call in turn.tool_invocations)
    found = dict.fromkeys(credentials_in_data([[c.args, c.result, c.error] for c in calls]))
    written = case.model_dump_json() if found else ""
    unknown = [each for each in found if each not in written and redactor.text(each) == each]
    if not unknown:
        return trial
    stand_ins = {each: f"{CREDENTIAL}{number}]" for number, each in enumerate(unknown, 1)}
    # The longest comes first, since one credential may start with another.
    anywhere = re.compile("|".join(map(re.escape, sorted(unknown, key=len, reverse=True))))
    safe: Trial = rewritten(trial, partial(anywhere.sub, lambda match: stand_ins[match[0]]))
    return safe
