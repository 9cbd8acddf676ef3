"""Puts causes, findings and a turn's scores into sentences."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from turngate.checks.tools.matchers import has_matcher, in_words
from turngate.report.causes import Cause, SymptomKind
from turngate.report.findings import ABSENT, Finding, crash_place, failure_findings
from turngate.report.sentences import code_span, code_spans, score_text
from turngate.report.view import CheckView
from turngate.results.check import CheckResult, rolled_up
from turngate.results.record import GradedTurn
from turngate.results.transcript import Fault
from turngate.text import as_text, counted, json_text
from turngate.values import replace

_FAULTS = {
    "crash": "the agent crashed",
    "timeout": "the agent timed out",
    "outage": "no reply",
    "interrupted": "the run was interrupted",
    "stale": "not graded",
}
# What one turn does, what several do, and the rest of the sentence around the subject.
_SYMPTOMS: dict[SymptomKind, tuple[str, str, str]] = {
    "crash": ("crashes", "crash", "with {}"),
    "no_reply": ("gets", "get", "no reply"),
    "unasked": ("calls", "call", "{} without asking"),
    "forbidden_call": ("calls", "call", "{}, which is forbidden"),
    "forbidden_text": ("says", "say", "what {} forbids"),
    "unmocked_call": ("calls", "call", "{}, which has no mock"),
    "broken_reply": ("gets", "get", "an empty or broken reply"),
    "missing_call": ("misses", "miss", "a call to {}"),
    "failed_call": ("calls", "call", "{}, and the call fails"),
    "wrong_arguments": ("calls", "call", "{} with wrong arguments"),
    "extra_call": ("makes", "make", "an unexpected call to {}"),
    "too_many_calls": ("makes", "make", "more tool calls than `max_calls` allows"),
    "wrong_order": ("calls", "call", "tools in the wrong order"),
    "check": ("fails", "fail", "the {} check"),
    "not_reached": ("is", "are", "not reached"),
}
_MATCHED_FIELDS = ("expected_tools", "expected_state", "action")
_QUESTION_CHARACTERS = 200
_MOST_ARGUMENTS = 3
_MOST_CALLS = 8
_MARKS = {True: " ✓", False: " ✗", None: ""}


def cause_sentence(cause: Cause) -> str:
    """Says what the turns of a cause do, as in "14 turns call `refund` without asking"."""
    kind, subject, place = cause.symptom
    one, many, rest = _SYMPTOMS[kind]
    if kind == "missing_call" and (other := _called_instead(cause)):
        one, many, rest = "calls", "call", "{1} instead of {0}"
    else:
        other = ""
    rest = rest.format(code_span(subject, 80), code_span(other, 80))
    turns = sum(len(part.changes) for part in cause.parts)
    text = f"{counted(turns, 'turn', one, many)} {rest}"
    text += f" at {code_span(place, 80)}" if place else ""
    text += f" ({len(cause.changes):,} confirmed)" if cause.unconfirmed else ""
    later = sum(len(part.knock_ons) for part in cause.parts)
    return f"{text}; {counted(later, 'later turn', 'fails', 'fail')} too" if later else text


def _called_instead(cause: Cause) -> str | None:
    """Finds the one tool that every turn calls in place of the missing one, as after a rename."""
    names: set[str | None] = set()
    for change in (each for part in cause.parts for each in part.changes):
        before, after = set(change.tools.before), set(change.tools.after)
        is_swap = before - after == {cause.symptom.subject} and bool(after - before)
        names |= after - before if is_swap else {None}
    return names.pop() if len(names) == 1 else None


def sentences(findings: Iterable[Finding], base_label: str = "") -> Iterator[str]:
    """Gives each finding its sentence. Only the first few changed arguments get one."""
    arguments = 0
    for finding in findings:
        arguments += finding.kind == "argument"
        if finding.kind != "argument" or arguments <= _MOST_ARGUMENTS:
            if text := sentence(finding, base_label):
                yield text
        elif arguments == _MOST_ARGUMENTS + 1:
            yield "… and more arguments"


def failure_sentences(turn: GradedTurn) -> Iterator[str]:
    return sentences(failure_findings(turn))


def sentence(finding: Finding, base_label: str = "") -> str:
    check, before, after = finding.check, finding.expected, finding.actual
    if finding.on_base:
        # A score is left out here, because it already stands beside the new one.
        is_scored = check is not None and check.is_scored
        text = check.reason if check and is_scored else sentence(replace(finding, on_base=False))
        return f"on {base_label}: {text}" if text else ""
    if check is not None:
        text = _metric_sentence(check, before, after) if check.is_scored else check.reason or ""
        return _placed(text + _asked(finding.question, base_label), check)
    if finding.fault is not None and finding.kind == "fault":
        return fault_sentence(finding.fault)
    subject = code_span(finding.subject, 80)
    match finding.kind:
        case "not_reached":
            return skipped_sentence(finding.fault)
        case "score" if after is None:
            return f"{subject} no longer scored"
        case "score" if before is None:
            return f"{subject} {score_text(after)}"
        case "score":
            return f"{subject} {score_text(before)} → {score_text(after, before)}"
        case "calls":
            return _calls_sentence(before, after)
        case "argument":
            path = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in finding.path)
            values = f"{_argument(before)} → {_argument(after)}"
            return f"{subject} argument {code_span(path[1:], 80)}: {values}"
        case "agent":
            return f"answered by: {code_span(before, 80)} → {code_span(after, 80)}"
        case "edit":
            return f"edited: {edit_sentence(finding.subject, before, after)}"
    return str(after)


def edit_sentence(field: str, before: Any, after: Any) -> str:
    def shown(value: Any) -> str:
        is_matcher = field.startswith(_MATCHED_FIELDS) and has_matcher(value)
        return in_words(value) if is_matcher else code_span(as_text(value))

    name, old, new = code_span(field, 80), shown(before), shown(after)
    if before is None:
        return f"{name} changed" if after is None else f"{name} added: {new}"
    return f"{name} dropped (was {old})" if after is None else f"{name} {old} → {new}"


def fault_sentence(fault: Fault) -> str:
    if fault.kind == "interrupted":
        return _FAULTS[fault.kind]
    if fault.kind != "crash":
        return f"{_FAULTS[fault.kind]}: {fault.message}"
    # An exception's text is the agent's own, so it is marked as a value.
    text = f"{_FAULTS[fault.kind]}: {code_span(fault.message, 400)}"
    return f"{text} at {code_span(place, 80)}" if (place := crash_place(fault)) else text


def skipped_sentence(fault: Fault | None) -> str:
    if fault is not None and fault.kind == "interrupted":
        return _FAULTS["interrupted"]
    return "not reached: an earlier turn got no reply"


def ungraded_sentence(turn: GradedTurn | None, note: str | None) -> str:
    if turn is not None and turn.skipped and turn.fault is not None:
        # A skipped turn is listed with the outage that ended its conversation.
        turn = replace(turn, skipped=False)
    reasons = sentences([] if turn is None else failure_findings(turn)[:2])
    return "; ".join([*reasons, *filter(None, [note])]) or "not graded"


def known_sentence(reason: str) -> str:
    return f"known failure: {code_span(reason, 300)}"


def passes_again_sentence(reason: str) -> str:
    return f"passes again; if it is fixed, remove its `known_failure`: {code_span(reason, 300)}"


def check_views(turn: GradedTurn) -> Iterator[CheckView]:
    for metric in turn.scored_checks:
        reason = _placed(metric.reason, metric) if metric.reason else ""
        yield CheckView(metric.id, _score(metric), metric.passed, reason, metric.details)
    if turn.tools_matched is not None:
        reasons = (_placed(c.reason, c) for c in turn.checks if c.is_about_tools and c.reason)
        yield CheckView("tools", None, turn.tools_matched, "; ".join(reasons))


def score_sentences(*turns: GradedTurn) -> tuple[str, ...]:
    """Gives each metric's mean score over the turns."""
    scores = rolled_up(turn.scored_checks for turn in turns)
    return tuple(f"{code_span(m.id, 80)} {_score(m)}{_MARKS[m.passed]}" for m in scores)


def tools_sentence(turn: GradedTurn) -> str | None:
    if turn.tools_matched is None and not turn.tool_calls:
        return None
    return f"tools{_MARKS[turn.tools_matched]} {code_spans(turn.tool_calls) or 'none called'}"


def _score(metric: CheckResult) -> str:
    if metric.outcome == "errored":
        return "not graded"
    return score_text(metric.score, metric.threshold)


def _placed(text: str, check: CheckResult) -> str:
    return text if check.exchange is None else f"exchange {check.exchange + 1}: {text}"


def _metric_sentence(metric: CheckResult, before: float | None, after: float | None) -> str:
    name, reason = code_span(metric.id, 80), f": {metric.reason}" if metric.reason else ""
    if metric.outcome == "errored":
        return f"{name} could not be graded{reason}"
    if metric.kind == "gate" and reason:
        return name + reason
    score = score_text(after, metric.threshold)
    if before is not None and score_text(before) != score:
        score = f"{score_text(before)} → {score}"
    if metric.passed is False and metric.threshold and (metric.threshold < 1 or not reason):
        score += f" (needs {score_text(metric.threshold)})"
    return f"{name} {score}{reason}"


def _asked(question: str | None, base_label: str) -> str:
    if not question:
        return ""
    if len(question) > _QUESTION_CHARACTERS:
        # The classifier is slow to load, and most reports have no long question.
        from turngate.language.classifier import asking_sentence

        question = asking_sentence(question) or question
    return f"; on {base_label} it asked: {code_span(question, _QUESTION_CHARACTERS)}"


def _calls_sentence(before: Sequence[str], after: Sequence[str]) -> str:
    lead = "calls"
    if max(len(before), len(after)) > _MOST_CALLS:
        # Long lists are cut short, so they are shown from where they first differ.
        pairs = enumerate(zip(before, after, strict=False))
        same = next((i for i, (old, new) in pairs if old != new), min(len(before), len(after)))
        before, after = before[same:], after[same:]
        lead = f"calls after the first {same:,}" if same else lead
    old, new = (code_spans(names, _MOST_CALLS) or "none" for names in (before, after))
    return f"{lead}: {new} (was {old})"


def _argument(value: Any) -> str:
    return "absent" if value is ABSENT else code_span(json_text(value), 80)
