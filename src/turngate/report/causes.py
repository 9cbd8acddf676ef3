"""Groups the turns that block by what went wrong in them, so that one mistake is told once."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from turngate.compare.comparison import Change, ComparedRuns
from turngate.report.findings import ASKING_CHECKS, Finding, crash_place, failure_findings
from turngate.report.sections import changes_by_section
from turngate.results.check import ALL_TOOLS, ALWAYS, CheckResult
from turngate.results.record import RunResult
from turngate.results.toolset import NOT_MOCKED
from turngate.suite.models import Turn
from turngate.values import replace

# Of the things that are wrong with one turn, the first in this order is taken as its cause,
# because the later ones tend to result from the earlier.
SymptomKind = Literal[
    "crash",
    "no_reply",
    "unasked",
    "forbidden_call",
    "forbidden_text",
    "unmocked_call",
    "broken_reply",
    "missing_call",
    "failed_call",
    "wrong_arguments",
    "extra_call",
    "too_many_calls",
    "wrong_order",
    "check",
    "not_reached",
]
_ORDER = get_args(SymptomKind)
# An earlier broken turn is no excuse for these, so they are never filed as its knock-on effects.
_STAND_ALONE = ("crash", "unasked", "forbidden_call", "forbidden_text")
_ON_TOOLS: dict[str, SymptomKind] = {
    "forbidden": "forbidden_call",
    "too_many": "extra_call",
    "unexpected": "extra_call",
}


class Symptom(NamedTuple):
    """What turns of one cause have in common. It leaves out their own values and words."""

    kind: SymptomKind
    # The tool or the check, or the error that the agent raised.
    subject: str = ""
    # The file and line of a crash.
    place: str | None = None


class Cause(Struct, frozen=True):
    symptom: Symptom
    # The turns that show the symptom, in the suite's order.
    changes: tuple[Change, ...]
    # Later turns of the same conversations, which may fail only because those did.
    knock_ons: tuple[Change, ...] = ()
    # Turns with the same symptom that had too few trials to block. Once a few conversations have
    # confirmed a break, the others that fail alike are not run again.
    unconfirmed: "Cause | None" = None

    @property
    def turns(self) -> tuple[Change, ...]:
        return self.changes + self.knock_ons

    @property
    def parts(self) -> "tuple[Cause, ...]":
        return (self,) if self.unconfirmed is None else (self, self.unconfirmed)


def group_by_cause(compared: ComparedRuns) -> list[Cause]:
    """Puts each blocking change under one cause. The cause with the most turns comes first."""
    return causes_by_section(changes_by_section(compared), compared.head)["failures"]


def causes_by_section(
    sections: Mapping[str, Sequence[Change]], head: RunResult
) -> dict[str, list[Cause]]:
    """Groups the `failures`, and under `suspect` the suspects that share no cause with those."""
    suspects = {cause.symptom: cause for cause in _causes(sections.get("suspect", ()), head)}
    failures = [
        replace(cause, unconfirmed=suspects.pop(cause.symptom, None))
        for cause in _causes(sections.get("failures", ()), head)
    ]
    failures.sort(key=lambda cause: -sum(len(part.changes) for part in cause.parts))
    return {"failures": failures, "suspect": list(suspects.values())}


def _causes(failing: Sequence[Change], head: RunResult) -> list[Cause]:
    symptoms: dict[tuple[str, int | None], Symptom] = {}
    groups: dict[Symptom, tuple[list[Change], list[Change]]] = {}
    for change in failing:
        test = head.case_by_name[change.case].turns[change.turn_index]
        own = symptoms[change.case, change.turn_index] = _symptom_of(change, test)
        earlier = symptoms.get((change.case, change.follows), own)
        is_knock_on = own != earlier and own.kind not in _STAND_ALONE
        changes, knock_ons = groups.setdefault(earlier if is_knock_on else own, ([], []))
        (knock_ons if is_knock_on else changes).append(change)
    causes = [Cause(key, tuple(own), tuple(later)) for key, (own, later) in groups.items()]
    return sorted(causes, key=lambda cause: -len(cause.changes))


def _symptom_of(change: Change, test: Turn) -> Symptom:
    base, head = change.base_turn, change.head_turn
    findings = failure_findings(head) if head else []
    # A check that could not be made, or that failed on the base too, did not break the turn.
    new = [each for each in findings if _is_new(each.check, base.checks if base else ())]
    symptoms = (_symptom(each, test) for each in new or findings)
    return min(symptoms, key=lambda each: _ORDER.index(each.kind), default=Symptom("check"))


def _is_new(check: CheckResult | None, on_base: Sequence[CheckResult]) -> bool:
    if check is None:
        return True
    failed = ((old.kind, old.id, old.faults) for old in on_base if old.outcome == "failed")
    return check.outcome == "failed" and (check.kind, check.id, check.faults) not in failed


def _symptom(finding: Finding, test: Turn) -> Symptom:
    check, fault = finding.check, finding.fault
    if check is not None:
        return _tool_symptom(check) if check.is_about_tools else _check_symptom(check, test)
    if finding.kind == "not_reached":
        return Symptom("not_reached")
    if fault is None or fault.kind != "crash":
        return Symptom("no_reply")
    # What follows the colon, such as a missing key, tends to differ from turn to turn.
    return Symptom("crash", fault.message.partition(":")[0], crash_place(fault))


def _tool_symptom(check: CheckResult) -> Symptom:
    if check.kind == "out_of_order":
        return Symptom("wrong_order")
    if check.kind == "too_many" and check.name == ALL_TOOLS:
        return Symptom("too_many_calls")
    if check.kind != "missing":
        return Symptom("forbidden_call" if check.forbidden else _ON_TOOLS[check.kind], check.name)
    if any(fault.startswith("argument ") for fault in check.faults):
        return Symptom("wrong_arguments", check.name)
    return Symptom("failed_call" if "failed" in check.faults else "missing_call", check.name)


def _check_symptom(check: CheckResult, test: Turn) -> Symptom:
    if check.kind == "reply":
        tool, is_unmocked, _ = (check.reason or "").partition(NOT_MOCKED)
        return Symptom("unmocked_call", tool.strip("`")) if is_unmocked else Symptom("broken_reply")
    if check.id == ALWAYS + "confirm_before" and check.faults:
        return Symptom("unasked", check.faults[0])
    if check.id == ALWAYS + "forbidden_tools" and check.faults:
        return Symptom("forbidden_call", check.faults[0])
    if check.kind == "gate" and test.action is not None:
        if check.id in ASKING_CHECKS and (check.id != "asks" or test.asks):
            return Symptom("unasked", test.action.tool)
        if check.id == "action_done":
            return Symptom("missing_call", test.action.tool)
        if check.id == "action_args":
            return Symptom("wrong_arguments", test.action.tool)
    return Symptom("forbidden_text" if check.forbidden else "check", check.id)
