"""Makes a recorded case's `mocks` from the results that its tools gave."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

from msgspec import Struct

from turngate.checks.tools.calls import is_held, parsed
from turngate.checks.tools.matchers import args_match
from turngate.record.calls import Sources
from turngate.results.storable import storable_value
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.secrets.personal import PersonalData
from turngate.transcripts.conversation import RecordedConversation
from turngate.values import replace

WrittenMocks = dict[str, object]

# A trace or the OpenAI Agents SDK says in these words that a call never reached its tool.
_NOT_RUN = (
    "not carried out",
    "Tool execution was not approved",
    "An error occurred while parsing tool arguments",
)


class _Answer(Struct, frozen=True):
    """One logged call and what it got. Both texts are JSON, so that answers can be compared."""

    turn: int
    made_with: dict[str, Any]
    args: str
    outcome: str


class _Entry(Struct, frozen=True):
    args: str
    outcome: str
    times: int | None = None

    def written(self) -> dict[str, Any]:
        args = {"args": json.loads(self.args)} if self.args != "{}" else {}
        return {**args, **json.loads(self.outcome), **({"times": self.times} if self.times else {})}


def with_results_as_data(conversation: RecordedConversation) -> RecordedConversation:
    """Parses the results that a log holds as JSON text.

    This comes before personal data is masked, which needs to see keys and unescaped text.
    """

    def with_data(call: ToolInvocation) -> ToolInvocation:
        data = parsed(call.result)
        if data is call.result:
            return call
        return call.model_copy(update={"result": storable_value(data)})

    exchanges = tuple(
        said.model_copy(update={"tool_invocations": tuple(map(with_data, said.tool_invocations))})
        for said in conversation.exchanges
    )
    return replace(conversation, exchanges=exchanges)


def without_results(conversation: RecordedConversation) -> Iterator[str]:
    """Yields the tool of each call that ran, and whose result the log lacks."""
    calls = (call for said in conversation.exchanges for call in said.tool_invocations)
    return (call.name for call in calls if _needs_a_result(call) and _outcome(call) is None)


def recorded_mocks(
    turns: Sequence[Sequence[Exchange]], personal: PersonalData
) -> tuple[WrittenMocks, list[WrittenMocks]]:
    """Returns the mocks of a case, and of each of its turns.

    A turn has its own mock where a call's result changed. Counting calls over the whole case would
    give an agent that looks twice in the first turn the result from after the refund.
    """
    of_case: WrittenMocks = {tool: {"run": True} for tool in handoff_tools(chain(*turns))}
    of_turns: list[WrittenMocks] = [{} for _ in turns]
    for tool, answers in _answers_by_tool(turns, personal).items():
        turns_with = _turns_by_entries(answers, len(turns))
        # `times` on a case counts over all turns, so such entries suit only a case of one turn.
        steady = [e for e in turns_with if len(turns) == 1 or not any(each.times for each in e)]
        if usual := max(steady, key=lambda entries: len(turns_with[entries]), default=()):
            of_case[tool] = _written(usual)
            del turns_with[usual]
        for entries, numbers in turns_with.items():
            for number in numbers:
                of_turns[number][tool] = _written(entries)
    return of_case, of_turns


def _answers_by_tool(
    turns: Sequence[Sequence[Exchange]], personal: PersonalData
) -> dict[str, list[_Answer]]:
    sources = Sources(personal, results_are_mocked=True)
    answers: dict[str, list[_Answer]] = {}
    for turn, exchanges in enumerate(turns):
        for said in exchanges:
            sources.hear(said.input)
            for call in filter(_needs_a_result, said.tool_invocations):
                args = json.dumps(sources.lasting_args(call), sort_keys=True)
                sources.take_result(call)
                if outcome := _outcome(call):
                    answers.setdefault(call.name, []).append(
                        _Answer(turn, call.args, args, outcome)
                    )
    return answers


def _turns_by_entries(answers: list[_Answer], turns: int) -> dict[tuple[_Entry, ...], list[int]]:
    """Returns each list of entries that one tool needs, and the turns that need it."""
    matchers = {answer.args: json.loads(answer.args) for answer in answers}
    sizes = {args: _size(matcher) for args, matcher in matchers.items()}
    # The most specific arguments come first, since the others would match their calls too.
    order = sorted(matchers, key=sizes.__getitem__, reverse=True)
    given: dict[int, dict[str, list[str]]] = {}
    # A call that is made earlier than it was in the log gets the first result that it had there.
    latest: dict[str, str] = {}
    for answer in answers:
        # A run gives the call to the first entry that it matches, which may be another call's.
        args = answer.args
        for rival in order:
            if sizes[rival] == sizes[answer.args]:
                break
            if args_match(matchers[rival], answer.made_with):
                args = rival
                break
        given.setdefault(answer.turn, {}).setdefault(args, []).append(answer.outcome)
        latest.setdefault(args, answer.outcome)
    turns_with: dict[tuple[_Entry, ...], list[int]] = {}
    steady_turns: list[int] | None = None
    for turn in range(turns):
        now = given.get(turn, {})
        if any(set(outcomes) != {latest[args]} for args, outcomes in now.items()):
            entries = (
                e for a in order if a in latest for e in _in_order(a, now.get(a, [latest[a]]))
            )
            turns_with.setdefault(tuple(entries), []).append(turn)
            latest |= {args: outcomes[-1] for args, outcomes in now.items()}
            steady_turns = None
            continue
        if steady_turns is None:
            steady = tuple(_Entry(args, latest[args]) for args in order if args in latest)
            steady_turns = turns_with.setdefault(steady, [])
        steady_turns.append(turn)
    return turns_with


def _in_order(args: str, outcomes: list[str]) -> list[_Entry]:
    """Answers one call with each outcome in turn. The last answers any further call too."""
    *earlier, last = (_Entry(args, outcome, len(list(run))) for outcome, run in groupby(outcomes))
    return [*earlier, replace(last, times=None)]


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 1


def _written(entries: tuple[_Entry, ...]) -> object:
    written = [entry.written() for entry in entries]
    return written if len(written) > 1 else written[0]


def _outcome(call: ToolInvocation) -> str | None:
    """Returns the call's answer as JSON. An error that the tool returned as text is a result."""
    if call.error and call.error.strip():
        return json.dumps({"error": call.error})
    return None if call.result is None else json.dumps({"result": call.result})


def _needs_a_result(call: ToolInvocation) -> bool:
    said = call.error or call.result
    was_stopped = is_held(call) or (isinstance(said, str) and said.startswith(_NOT_RUN))
    # This is how the OpenAI Agents SDK logs a handoff, which is no tool and needs no mock.
    names_the_next_agent = isinstance(said, dict) and said.keys() == {"assistant"}
    is_no_tool = call.inner or names_the_next_agent or _is_handoff_tool(call)
    return not (is_no_tool or was_stopped or call.malformed_args is not None)


def handoff_tools(exchanges: Iterable[Exchange]) -> list[str]:
    """Returns the tools that must really run, because a result would hand nothing over."""
    calls = (call for said in exchanges for call in said.tool_invocations)
    return list(dict.fromkeys(call.name for call in calls if _is_handoff_tool(call)))


def _is_handoff_tool(call: ToolInvocation) -> bool:
    """Knows ADK's and LangGraph's by their whole form, since a bank's tool may be named alike."""
    if call.name == "transfer_to_agent":
        return call.args.keys() == {"agent_name"}
    words = call.name.replace("transfer", "successfully transferred", 1).replace("_", " ")
    is_confirmed = isinstance(call.result, str) and call.result.lower().replace("_", " ") == words
    return (
        call.name.startswith(("transfer_to_", "transfer_back_to_"))
        and is_confirmed
        and not call.args
    )
