"""Finds the edits to a test: to what the agent is told, or to what is expected of it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct, field

from turngate.compare.comparison import Edit
from turngate.compare.differences import FieldPath, canonical, differences
from turngate.compare.loosening import loosens
from turngate.compare.tool_renames import ToolRenames, following, uses_tool
from turngate.results.record import RunResult, Trial
from turngate.suite.expected_tools import ExpectedTool
from turngate.suite.metrics import Metric, metric_name, needs_ground_truth, threshold_of
from turngate.suite.models import Case, Turn

# All of a turn that matters to the agent or to grading.
TURN_CONTENT = attrgetter(*(name for name in Turn.model_fields if name not in ("id", "line")))

_OF_MOCKS = ("mocks", "unmocked")
_COMPARED_SEPARATELY = {"id", "line", "evaluations", "expected_tools", "files", "mocks"}
# An edit to one of these changes the agent's input, so the baseline's replies no longer apply.
_INPUT_FIELDS = frozenset(
    {"input", "files", "retrieval_context", "user_context", "action", "goal"}
    | {"history", "simulator", "hooks", *_OF_MOCKS}
)
_SETTING = attrgetter(
    "user_context", "evaluations", "always", "history", "simulator", "hooks", "known_failure"
)
_GRADED_IN_AN_ACTION = frozenset(
    {"args", "document", "expects_clarification", "asked_first_required"}
)

_Entry = tuple[str, Any]


class TurnEdits(Struct, frozen=True):
    edits: tuple[Edit, ...]
    # The agent is told something else, so the baseline's reply cannot be graded again.
    reworded: bool
    # Only the input changed, so the checks are the same as in the baseline.
    only_reworded: bool
    # Only its `known_failure` changed, or mocks that give the base's calls the same answers.
    same_test: bool = False
    # The renamed tools whose new names it has taken.
    renames: ToolRenames = field(default_factory=dict)


def edits_by_turn(
    base: Case,
    base_trials: Sequence[Trial],
    head: Case,
    first_trial: Trial,
    base_turns: Sequence[int | None],
    renames: ToolRenames,
) -> dict[int, TurnEdits]:
    """Returns the edits to each turn that has any, by its index in the head."""
    # An earlier release left these ground truths unchecked, which is no edit of the suite.
    if head.adds_answer and not base.adds_answer and base.evaluations == head.evaluations:
        base = base.model_copy(update={"adds_answer": True})
    same_setting = _same_setting(base, head)
    found = {}
    answered_otherwise: set[int] | None = None
    for index, base_index in enumerate(base_turns):
        if base_index is None:
            continue
        before, after = base.turns[base_index], head.turns[index]
        if same_setting and _is_identical(before, after):
            continue
        old, before, used = following(base, before, head, after, renames)
        changed: dict[FieldPath, Edit] = {
            ("tool", name): Edit(field="tool", before=name, after=used[name])
            for name in used
            # The case's mocks and rules follow a rename in all of its turns.
            if uses_tool(base.turns[base_index], (t.turns[base_index] for t in base_trials), name)
        }
        if changed := changed | _between(*_as_defined(old, before, head, after)):
            unread = {"known_failure"}
            if any(path[0] in _OF_MOCKS for path in changed):
                # Only a suite with mocks should wait for this import.
                from turngate.compare.mock_edits import turns_answered_otherwise

                if answered_otherwise is None:
                    answered_otherwise = turns_answered_otherwise(
                        base, base_trials, head, first_trial, base_turns, renames
                    )
                unread.update(() if index in answered_otherwise else _OF_MOCKS)
            said = [_is_input(path) for path in changed if path[0] not in unread]
            only_said = bool(said) and all(said)
            found[index] = TurnEdits(tuple(changed.values()), any(said), only_said, not said, used)
    return found


def suite_edits(base: RunResult, head: RunResult) -> tuple[Edit, ...]:
    """Returns the edits to the comparison's own settings, which a pull request can loosen too."""
    before, after = (
        {"comparison": run.comparison.model_dump(), "control": {"trust": run.run.trusts_control}}
        for run in (base, head)
    )
    edits = list(_between(before, after).values())
    gates = {case.name: case.gate for case in base.cases}
    for old, new in sorted({(gates.get(case.name, case.gate), case.gate) for case in head.cases}):
        edits += _between({"gate": old}, {"gate": new}).values()
    return tuple(edits)


def _same_setting(old: Case, new: Case) -> bool:
    # Python's `==` takes `true` and 1 to be equal, but as a mock's results they differ.
    same_mocks = old.unmocked == new.unmocked and repr(old.mocks) == repr(new.mocks)
    return same_mocks and bool(_SETTING(old) == _SETTING(new))


def _is_identical(before: Turn, after: Turn) -> bool:
    if TURN_CONTENT(before) != TURN_CONTENT(after):
        return False
    if not (after.expected_tools or after.action or after.mocks) and after.expected_state is None:
        return True
    # Python's `==` takes `true` and 1 to be equal, but as expected arguments they differ.
    return repr(_arguments(before)) == repr(_arguments(after))


def _arguments(turn: Turn) -> list[object]:
    choices = (choice for tool in turn.expected_tools for choice in tool.choices)
    values = turn.action and turn.action.args, turn.expected_state, turn.mocks
    return [*values, *(one.args for one in choices)]


def _between(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[FieldPath, Edit]:
    return {
        found.path: Edit(
            field=".".join(found.path[found.path[0] == "metrics" :]),
            before=found.before,
            after=found.after,
            loosened=loosens(found),
        )
        for found in sorted(differences(before, after), key=lambda found: found.path)
    }


def _is_input(path: FieldPath) -> bool:
    if path[0] == "action" and len(path) > 1:
        return path[1] not in _GRADED_IN_AN_ACTION
    return path[0] in _INPUT_FIELDS


def _as_defined(old: Case, before: Turn, new: Case, after: Turn) -> Sequence[dict[str, Any]]:
    # The `teardown` hook affects no check, and `state` only where both sides expect a state.
    hooks = (
        {"setup"} if None in (before.expected_state, after.expected_state) else {"setup", "state"}
    )
    trees = [_plain_fields(old, before, hooks), _plain_fields(new, after, hooks)]
    tools = [_tools(before, after), _tools(after, before)]
    keyed = {
        "metrics": _keyed(_metrics(old, before), _metrics(new, after)),
        "expected_tools": _keyed(*tools),
        "always": _keyed(_rules(old), _rules(new)),
    }
    in_order = before.tool_order == after.tool_order == "in_order"
    for side, tree in enumerate(trees):
        tree.update((name, entries[side]) for name, entries in keyed.items())
        if in_order and not any(keyed["expected_tools"]):
            tree["expected_tools order"] = [
                {name: entry.get("args", entry.get("any_of"))} for name, entry in tools[side]
            ]
    return trees


def _plain_fields(case: Case, turn: Turn, hooks: set[str]) -> dict[str, Any]:
    tree = turn.model_dump(mode="json", exclude=_COMPARED_SEPARATELY)
    tree["forbidden_tools"].sort()
    tree["allowed_tools"].sort()
    truths = sorted(set(turn.ground_truths))
    tree["ground_truth"] = truths if len(truths) > 1 else "".join(truths) or None
    tree["input"] = turn.input or None
    tree["known_failure"] = turn.known_failure or case.known_failure
    tree["user_context"] = case.user_context
    tree["history"] = [past.model_dump(exclude_defaults=True) for past in case.history] or None
    tree["simulator"] = case.simulator if turn.is_simulated else None
    tree["hooks"] = case.hooks.model_dump(include=hooks, exclude_none=True) if case.hooks else {}
    tree["unmocked"] = case.unmocked
    tree["mocks"] = {
        name: [entry.model_dump(exclude_defaults=True) for entry in entries]
        for name, entries in case.mocks_for(turn).items()
    }
    tree["files"] = [
        f"{file.path or file.url} ({file.digest[:8]})" if file.digest else file.path or file.url
        for file in turn.files
    ]
    return tree


def _tools(turn: Turn, other: Turn) -> list[_Entry]:
    return [_tool(tool, other.expected_tools) for tool in turn.expected_tools]


def _tool(tool: ExpectedTool, others: Sequence[ExpectedTool]) -> _Entry:
    """An entry that gained or lost a choice is still one entry, named for the choice it kept."""
    names = {choice.name for choice in tool.choices}
    related = (
        (kept, bool(other.any_of))
        for other in sorted(others, key=lambda other: other.name != tool.name)
        if (kept := names.intersection(choice.name for choice in other.choices))
    )
    kept, was_a_choice = next(related, ({tool.name}, False))
    if not (tool.any_of or was_a_choice):
        return tool.name, tool.model_dump(mode="json", exclude={"name", "any_of"})
    of_a_call = {"exact", "args", "only_args"}
    settings = tool.model_dump(mode="json", exclude={"name", "any_of", *of_a_call})
    choices = [(c.name, c.model_dump(mode="json", include=of_a_call)) for c in tool.choices]
    return min(kept), {**settings, "any_of": _numbered(choices, Counter())}


def _rules(case: Case) -> list[_Entry]:
    rules: list[_Entry] = [(metric_name(rule), _settings(rule)) for rule in case.always_metrics]
    for key in ("forbidden_tools", "confirm_before"):
        if tools := case.always_tools(key):
            rules.append((key, sorted(set(tools))))
    return rules


def _metrics(case: Case, turn: Turn) -> list[_Entry]:
    return [
        (metric_name(metric), _settings(metric))
        for metric in case.metrics_for(turn)
        if turn.ground_truth is not None or not needs_ground_truth(metric)
    ]


def _settings(metric: Metric) -> dict[str, Any]:
    settings = metric.model_dump(mode="json", exclude={"name", "enabled"}, exclude_none=True)
    if (threshold := threshold_of(metric)) is not None:
        # Written out, so that a first explicit threshold is seen to be lower or higher.
        settings["threshold"] = threshold
    if "model" in settings:
        settings["model"] = settings["model"]["model"]
    return {key: value for key, value in settings.items() if key != "type" or value != "standard"}


def _keyed(before: Sequence[_Entry], after: Sequence[_Entry]) -> list[dict[str, Any]]:
    """Keys each side's entries by name, leaving out those that both sides have in any order."""
    shared = Counter(map(canonical, before)) & Counter(map(canonical, after))
    return [_numbered(entries, shared.copy()) for entries in (before, after)]


def _numbered(entries: Iterable[_Entry], skip: Counter[str]) -> dict[str, Any]:
    keyed = {}
    uses: Counter[str] = Counter()
    for name, settings in entries:
        if skip[text := canonical((name, settings))]:
            skip[text] -= 1
        else:
            uses[name] += 1
            keyed[name if uses[name] == 1 else f"{name} #{uses[name]}"] = settings
    return keyed
