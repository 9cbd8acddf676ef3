"""Makes a case of a conversation: what it achieved, and not how it was worded."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec import Struct

from turngate.checks.evidence import evidence_requests
from turngate.checks.grade import grade_case
from turngate.checks.tools.calls import failure
from turngate.grading.reader import turns_down
from turngate.language.classifier import asking_sentence
from turngate.record.calls import SeenCall, expectations, seen_calls
from turngate.record.mocks import recorded_mocks
from turngate.results.transcript import Exchange, TurnTranscript
from turngate.secrets.personal import PersonalData
from turngate.secrets.redaction import hides_a_secret
from turngate.suggest.answers import short_answers
from turngate.suggest.tool_names import effect_of
from turngate.suite.goal import Goal
from turngate.suite.matchers import names_tool
from turngate.suite.models import Case
from turngate.text import excerpt
from turngate.transcripts.conversation import RecordedConversation

_NAME_WORDS = 6
# A message this short, such as "Yes" or "The second", means little without its question.
_BARE_ANSWER_WORDS = 6
_QUESTION_MARK = re.compile("[?？؟]")
_LOOK_UPS = ("get*", "list*", "search*", "find*", "lookup*")
_GOAL = (
    "You want the same as in an earlier conversation, in which you wrote the messages below. "
    "Give the same facts and make the same choices when they come up, and invent none. "
    "You are done once all that you asked for is settled."
)


class Recipe(Struct, frozen=True):
    """How the cases of one command are made."""

    as_goal: bool
    with_mocks: bool
    # The tools that any of the recorded conversations called.
    known_tools: Collection[str]
    # In a suite with a judge, the reader has no say in whether an answer passes.
    has_judge: bool


def case_from(
    name: str, conversation: RecordedConversation, personal: PersonalData, recipe: Recipe
) -> dict[str, Any]:
    exchanges = conversation.exchanges
    calls = seen_calls(exchanges, personal)
    always = None
    turns: list[dict[str, Any]]
    if conversation.goal is not None:
        turns = [{"input": conversation.unanswered, "goal": {"user": conversation.goal}}]
    elif recipe.as_goal:
        turns = [_goal_turn(conversation, calls, personal, recipe)]
    else:
        turns = [_turn(conversation, n, made, personal, recipe) for n, made in enumerate(calls)]
        always = _no_other_write(exchanges, recipe.known_tools)
    case = _present(name=name, user_context=conversation.user_context, always=always, turns=turns)
    if not recipe.with_mocks:
        return case
    by_turn = [exchanges] if len(turns) == 1 else [[said] for said in exchanges]
    of_case, of_turns = recorded_mocks(by_turn, personal)
    for turn, mocks in zip(turns, of_turns, strict=True):
        turn.update(_present(mocks=mocks))
    # The log's customers are real, so a tool that the log has no result for must not run either.
    return case | _present(unmocked="fail", mocks=of_case)


def _no_other_write(exchanges: Sequence[Exchange], tools: Collection[str]) -> list[object]:
    """Forbids the other writing tools, so that doing what the agent rightly refused would fail."""
    tried = {call.name for exchange in exchanges for call in exchange.tool_invocations}
    others = [
        tool
        for tool in sorted(tools)
        if effect_of(tool) == "writes" and not any(names_tool(tool, name) for name in tried)
    ]
    return [{"forbidden_tools": others}] if others else []


def _repeatable(calls: Sequence[SeenCall], recipe: Recipe) -> list[SeenCall]:
    """A mocked tool does not run, so the calls that were made within it will not be made again."""
    return [call for call in calls if not (recipe.with_mocks and call.is_nested)]


def checks_nothing(case: dict[str, Any]) -> bool:
    return all(turn.keys() <= {"input", "goal", "mocks"} for turn in case["turns"])


def unchecked_replies(case: dict[str, Any]) -> list[int]:
    """Returns the number of each turn that would pass whatever its reply says."""
    checks = {"ground_truth", "asks", "expected_stop"}
    return [number for number, turn in enumerate(case["turns"], 1) if checks.isdisjoint(turn)]


def name_from(first_input: str) -> str:
    return "-".join(re.findall(r"\w+", first_input.lower())[:_NAME_WORDS]) or "recorded"


def _turn(
    conversation: RecordedConversation,
    index: int,
    calls: Sequence[SeenCall],
    personal: PersonalData,
    recipe: Recipe,
) -> dict[str, Any]:
    exchanges, exchange = conversation.exchanges, conversation.exchanges[index]
    truth = _ground_truth(exchanges, index, calls, personal, recipe)
    tools = expectations(_repeatable(calls, recipe), every_read=conversation.is_test, reads=True)
    failed = {call.name for call in exchange.tool_invocations if failure(call, or_refusal=True)}
    writes = {call.name for call in calls if call.effect == "writes"}
    before = exchanges[index - 1].agent if index else None
    return _present(
        input=exchange.input,
        ground_truth=truth,
        # After an answer or a deed, a question is an offer that the agent need not make again.
        asks=exchange.asks or (not truth and not writes and _plainly_asks(exchange)),
        expected_tools=tools,
        successful_calls_only=bool(failed & writes),
        expected_agent=exchange.agent if before not in (None, exchange.agent) else None,
        expected_stop=exchange.stop_reason if exchange.stop_reason == "guardrail" else None,
    )


def _goal_turn(
    conversation: RecordedConversation,
    calls: Sequence[Sequence[SeenCall]],
    personal: PersonalData,
    recipe: Recipe,
) -> dict[str, Any]:
    exchanges, known_tools = conversation.exchanges, recipe.known_tools
    every_call = [call for made in calls for call in made]
    has_written = any(call.effect == "writes" for call in every_call)
    # Other users' words lead to other look-ups, but the writes must be these and no more.
    writes = [tool for tool in known_tools if effect_of(tool) == "writes"]
    allowed = [each for each in _LOOK_UPS if not any(names_tool(each, tool) for tool in writes)]
    allowed += [
        tool
        for tool in sorted(known_tools)
        if tool not in writes and not any(names_tool(each, tool) for each in allowed)
    ]
    room = 2 * len(exchanges)
    truths = (
        _ground_truth(exchanges, i, calls[i], personal, recipe) for i in reversed(range(len(calls)))
    )
    return _present(
        input=exchanges[0].input,
        goal=_present(
            user="\n".join([_GOAL, *_messages(exchanges)]),
            max_exchanges=room if room > Goal.model_fields["max_exchanges"].default else None,
        ),
        ground_truth=None if has_written else _still_given(truths, exchanges, recipe),
        expected_tools=expectations(
            _repeatable(every_call, recipe), every_read=conversation.is_test, reads=not has_written
        ),
        only_expected_tools=bool(known_tools),
        allowed_tools=allowed if known_tools else None,
        successful_calls_only=bool(known_tools),
    )


def _messages(exchanges: Sequence[Exchange]) -> Iterable[str]:
    question = None
    for exchange in exchanges:
        is_bare = question and len(exchange.input.split()) <= _BARE_ANSWER_WORDS
        lead = f'(asked "{excerpt(question or "", 160)}") ' if is_bare else ""
        yield f"- {lead}{' '.join(exchange.input.split())}"
        question = asking_sentence(exchange.final_message)


def _plainly_asks(exchange: Exchange) -> bool:
    """Requires a question mark, since a request without one comes and goes with the wording."""
    reply = exchange.final_message
    sentence = exchange.asks is None and _QUESTION_MARK.search(reply) and asking_sentence(reply)
    return bool(sentence and _QUESTION_MARK.search(sentence))


def _ground_truth(
    exchanges: Sequence[Exchange],
    index: int,
    calls: Sequence[SeenCall],
    personal: PersonalData,
    recipe: Recipe,
) -> str | None:
    exchange = exchanges[index]
    if exchange.stop_reason is not None or exchange.asks:
        return None
    for answer in short_answers(exchange, acted=any(call.effect == "writes" for call in calls)):
        # The agent will give the real value of what the user did not say, and not its stand-in.
        is_usable = not hides_a_secret(answer) and all(
            any(stand_in in personal.stand_ins_in(each.input) for each in exchanges[: index + 1])
            for stand_in in personal.stand_ins_in(answer)
        )
        if is_usable and _passes({"ground_truth": answer}, [exchange], recipe):
            return answer
    return None


def _still_given(
    truths: Iterable[str | None], exchanges: Sequence[Exchange], recipe: Recipe
) -> str | None:
    """Returns the last answer, if grading finds it in the conversation as a whole."""
    truth = next(filter(None, truths), None)
    turn = {"goal": {"user": _GOAL}, "ground_truth": truth}
    return truth if truth and _passes(turn, exchanges, recipe) else None


def _passes(fields: dict[str, Any], exchanges: Sequence[Exchange], recipe: Recipe) -> bool:
    """Whether the rules pass the recorded reply, and the reader would not then fail it."""
    first = exchanges[0].input
    transcript = (TurnTranscript(input=first, exchanges=tuple(exchanges)),)

    def case(*, verify: bool) -> Case:
        turn = {"input": first, "evaluations": [{"metric": "answer", "verify": verify}], **fields}
        return Case.model_validate({"name": "recorded", "turns": [turn]})

    [graded] = grade_case(case(verify=False), transcript).turns
    if not all(check.passed for check in graded.checks if check.name == "answer"):
        return False
    requests = () if recipe.has_judge else evidence_requests(case(verify=True), transcript)
    return not any(request.claim and turns_down(request.claim) for request in requests)


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
