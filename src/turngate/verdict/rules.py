"""The settings and facts that hold for every case of one comparison."""

from collections.abc import Set

from msgspec import Struct

from turngate.verdict.significance import SuitePrior


class Rules(Struct, frozen=True, kw_only=True):
    prior: SuitePrior
    # The most confirming trials that the run allowed a case.
    budget: int
    max_drop: float = 0.0
    interrupted: bool = False
    # The baseline is of an older commit than the base, which may have fixed turns since.
    is_stale: bool = False
    # The baseline was run in this job, so like a control it may have used the change's files.
    is_rerun: bool = False
    # The baseline has only the calls and tokens that its agent reported, and the head has all.
    base_saw_less: bool = False
    # The suite's `control.trust`: a control excuses a failure with no proof.
    trusts_control: bool = False
    # Controls have shown drift, so the base's agent is no longer as its history has it.
    drifted: bool = False
    # The case hangs, which takes fewer trials to show than a wrong answer.
    hangs: bool = False


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a run in progress can do and is for. This affects its trials, never a ruling."""

    # The base commit's agent can be run, as far as is known.
    has_control: bool = False
    # The cases of which the baseline has a recording.
    recorded: Set[str] = frozenset()
    # The run becomes history, which needs to know of every case whether it broke or was fixed.
    on_base_branch: bool = False
    # The suite limits tokens, cost or latency, and only a live trial measures those.
    checks_costs: bool = False
