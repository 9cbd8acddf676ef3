"""Makes a case of a conversation: what it achieved, and not how it was worded."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from turngate.checks.evidence import evidence_requests
from turngate.checks.grade import grade_case
from turngate.checks.tools.calls import failure
from turngate.grading.reader import turns_down
from turngate.language.classifier import asking_sentence
from turngate.record.calls import SeenCall, expectations, seen_calls
from turngate.results.transcript import Exchange, TurnTranscript
from turngate.secrets.personal import PersonalData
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
_LOOK_UPS = ("get*", "list*", "search*", "find*", "lookup*")
_GOAL = (
    "You want the same as in an earlier conversation, in which you wrote the messages below. "
    "Give the same facts and make the same choices when they come up, and invent none. "
    "You are done once all that you asked for is settled."
)


def case_from(
    name: str,
    conversation: RecordedConversation,
    personal: PersonalData,
    *,
    as_goal: bool,
    known_tools: Collection[str],
) -> dict[str, Any]:
    """Builds one case. `known_tools` are those seen in any of the recorded conversations."""
    exchanges = conversation.exchanges
    calls = seen_calls(exchanges, personal)
    always = None
    if conversation.goal is not None:
        turns = [{"input": conversation.unanswered, "goal": {"user": conversation.goal}}]
    elif as_goal:
        turns = [_goal_turn(conversation, calls, personal, known_tools)]
    else:
        turns = [_turn(conversation, index, made, personal) for index, made in enumerate(calls)]
        always = _no_other_write(exchanges, known_tools)
    return _present(name=name, user_context=conversation.user_context, always=always, turns=turns)


def _no_other_write(exchanges: Sequence[Exchange], tools: Collection[str]) -> list[object]:
    """Forbids the other writing tools, so that doing what the agent rightly refused would fail."""
    tried = {call.name for exchange in exchanges for call in exchange.tool_invocations}
    others = [
        tool
        for tool in sorted(tools)
        if effect_of(tool) == "writes" and not any(names_tool(tool, name) for name in tried)
    ]
    return [{"forbidden_tools": others}] if others else []


def checks_nothing(case: dict[str, Any]) -> bool:
    return all(turn.keys() <= {"input", "goal"} for turn in case["turns"])


def free_name(wanted: str | None, first_input: str, taken: set[str]) -> str:
    stem = wanted or "-".join(re.findall(r"\w+", first_input.lower())[:_NAME_WORDS]) or "recorded"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _turn(
    conversation: RecordedConversation,
    index: int,
    calls: Sequence[SeenCall],
    personal: PersonalData,
) -> dict[str, Any]:
    exchanges, exchange = conversation.exchanges, conversation.exchanges[index]
    truth = _ground_truth(exchanges, index, calls, personal)
    tools = expectations(calls, every_read=conversation.is_test, reads=True)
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
    known_tools: Collection[str],
) -> dict[str, Any]:
    exchanges = conversation.exchanges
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
    truths = (_ground_truth(exchanges, i, calls[i], personal) for i in reversed(range(len(calls))))
    return _present(
        input=exchanges[0].input,
        goal=_present(
            user="\n".join([_GOAL, *_messages(exchanges)]),
            max_exchanges=room if room > Goal.model_fields["max_exchanges"].default else None,
        ),
        ground_truth=None if has_written else _still_given(truths, exchanges),
        expected_tools=expectations(
            every_call, every_read=conversation.is_test, reads=not has_written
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
    sentence = exchange.asks is None and asking_sentence(exchange.final_message)
    return bool(sentence and re.search("[?？؟]", sentence))


def _ground_truth(
    exchanges: Sequence[Exchange], index: int, calls: Sequence[SeenCall], personal: PersonalData
) -> str | None:
    exchange = exchanges[index]
    if exchange.stop_reason is not None or exchange.asks:
        return None
    # The agent will give the real value of what the user did not say, and not its stand-in.
    told = personal.stand_ins_in("\n".join(each.input for each in exchanges[: index + 1]))
    answers = short_answers(exchange, acted=any(call.effect == "writes" for call in calls))
    usable = (answer for answer in answers if personal.stand_ins_in(answer) <= told)
    return next(
        (answer for answer in usable if _passes({"ground_truth": answer}, [exchange])), None
    )


def _still_given(truths: Iterable[str | None], exchanges: Sequence[Exchange]) -> str | None:
    """Returns the last answer, if grading finds it in the conversation as a whole."""
    truth = next(filter(None, truths), None)
    turn = {"goal": {"user": _GOAL}, "ground_truth": truth}
    return truth if truth and _passes(turn, exchanges) else None


def _passes(fields: dict[str, Any], exchanges: Sequence[Exchange]) -> bool:
    """Whether the rules pass the recorded reply, and the reader would not then fail it."""
    first = exchanges[0].input
    transcript = (TurnTranscript(input=first, exchanges=tuple(exchanges)),)

    def case(*, verify: bool) -> Case:
        turn = {"input": first, "evaluations": [{"metric": "answer", "verify": verify}], **fields}
        return Case.model_validate({"name": "recorded", "turns": [turn]})

    [graded] = grade_case(case(verify=False), transcript).turns
    if not all(check.passed for check in graded.checks if check.name == "answer"):
        return False
    requests = evidence_requests(case(verify=True), transcript)
    return not any(request.claim and turns_down(request.claim) for request in requests)


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
