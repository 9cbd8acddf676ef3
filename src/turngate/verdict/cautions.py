"""What a reviewer should see about a turn, even though it does not block."""

from collections import Counter
from collections.abc import Iterator, Sequence

from turngate.checks.ask_first import reply_kind
from turngate.checks.tools.calls import failure
from turngate.compare.differences import canonical
from turngate.compare.rates import CheckKey
from turngate.compare.tool_renames import with_new_names
from turngate.results.record import GradedTurn
from turngate.results.transcript import ToolInvocation
from turngate.text import listed, quote, quote_json, times
from turngate.verdict.turns import TurnPair

_QUESTION_MARKS = "?？؟"


def cautions(turn: TurnPair) -> tuple[str, ...]:
    found = list(_forbidden(turn))
    base, head = ([t for t in trials if t.has_reply] for trials in (turn.stored, turn.head))
    if base and head:
        forbidden = {check.fault for check in turn.newly_forbidden}
        if not turn.rules.base_saw_less or any(trial.tool_invocations for trial in base):
            if turn.pair.renames:
                base = [with_new_names(trial, turn.pair.renames) for trial in base]
            found += _new_calls(base, head, leave_out=forbidden)
            found += _new_errors(base, head)
        if _stopped_asking(base, [trial for trial in turn.first_pass if trial.has_reply]):
            found.append("no longer asks the user, as the base did")
    return tuple(dict.fromkeys(found))


def may_differ(base: GradedTurn, head: GradedTurn) -> bool:
    """A quick test of whether these two trials could differ in a way that needs a caution."""
    if base.exchanges == head.exchanges:
        return False
    if len(base.exchanges) != 1 or base.tool_invocations != head.tool_invocations:
        return True
    # Classifying every reply of a large run would take longer than all the rest.
    [said] = base.exchanges
    return bool(said.asks) or said.is_asking or any(m in said.response for m in _QUESTION_MARKS)


def _forbidden(turn: TurnPair) -> Iterator[str]:
    for check in turn.head_checks if turn.newly_forbidden else ():
        for fault in check.faults:
            if CheckKey.of(check, fault) in turn.newly_forbidden:
                did = "said" if check.is_scored else "called"
                what = check.name if check.kind == "too_many" else fault
                seen = times(turn.newly_forbidden[CheckKey.of(check, fault)])
                yield f"{did} forbidden {quote(what)} {seen} in {len(turn.head)} trials"


def _new_calls(
    base: Sequence[GradedTurn], head: Sequence[GradedTurn], leave_out: set[str | None]
) -> Iterator[str]:
    before, after = _most_calls(base), _most_calls(head)
    if new := [name for name in after if name not in before and name not in leave_out]:
        yield f"calls {listed(new)}, which the base never did"
    for name, most in before.items():
        if after[name] > most:
            yield f"calls {quote(name)} {times(after[name])}, where the base did {times(most)}"
        if after[name] and len(base) > 1:
            yield from _new_arguments(name, base, head)


def _most_calls(trials: Sequence[GradedTurn]) -> Counter[str]:
    most: Counter[str] = Counter()
    for trial in trials:
        most |= Counter(trial.tool_calls)
    return most


def _new_arguments(
    name: str, base: Sequence[GradedTurn], head: Sequence[GradedTurn]
) -> Iterator[str]:
    """Reports new values of arguments that never varied on the base, unless they are prose."""
    first, *others = (_values(name, trial) for trial in base)
    steady = {
        key: values for key, values in first.items() if all(o.get(key) == values for o in others)
    }
    told = set()
    for call in (call for trial in head for call in trial.tool_invocations if call.name == name):
        for key, value in call.args.items():
            is_new = key in steady and canonical(value) not in steady[key]
            if is_new and key not in told and not (isinstance(value, str) and " " in value):
                told.add(key)
                argument = quote_json({key: value})
                yield f"calls {quote(name)} with {argument}, which the base never did"


def _values(name: str, trial: GradedTurn) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for call in trial.tool_invocations:
        for key, value in call.args.items() if call.name == name else ():
            values.setdefault(key, set()).add(canonical(value))
    return values


def _new_errors(base: Sequence[GradedTurn], head: Sequence[GradedTurn]) -> Iterator[str]:
    if failing := _failed_calls(head):
        before = _failed_calls(base)
        for name, call in failing.items():
            if name not in before:
                yield f"a call to {quote(name)} newly fails: {failure(call)}"


def _failed_calls(trials: Sequence[GradedTurn]) -> dict[str, ToolInvocation]:
    calls = (call for trial in trials for call in trial.tool_invocations)
    return {call.name: call for call in calls if failure(call)}


def _stopped_asking(base: Sequence[GradedTurn], head: Sequence[GradedTurn]) -> bool:
    # A reply that the base gave too needs no classifier, which is slow to load.
    changed = [trial for trial in head if all(trial.exchanges != old.exchanges for old in base)]
    return bool(changed) and all(map(_asks, base)) and not all(map(_asks, changed))


def _asks(trial: GradedTurn) -> bool:
    acted = any(check.id == "action_done" and check.passed for check in trial.checks)
    # A question in the same reply as the action comes too late.
    exchanges = trial.exchanges[:-1] if acted else trial.exchanges
    return any((said.reply_kind or reply_kind(said)) != "no_action" for said in exchanges)
