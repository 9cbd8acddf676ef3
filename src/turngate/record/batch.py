"""Makes the cases of one `record` command, and the remarks that it prints about them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from turngate.record.cases import Recipe, case_from, checks_nothing, name_from, unchecked_replies
from turngate.record.mocks import handoff_tools, with_results_as_data, without_results
from turngate.record.paths import one_for_each_path
from turngate.results.storable import storable_text, storable_value
from turngate.results.transcript import Exchange, Reply
from turngate.run.replies import record_reply
from turngate.secrets.finding import credentials_in_data, secrets_in_data
from turngate.secrets.personal import Kind, PersonalData
from turngate.secrets.redaction import MASK, Redactor, rewritten
from turngate.secrets.spellings import SHORTEST_SECRET
from turngate.suite.models import Suite
from turngate.text import counted, first_few, listed, quote
from turngate.transcripts.conversation import RecordedConversation
from turngate.values import replace

_PLURALS = {"e-mail address": "e-mail addresses"}


def safe_to_write(conversation: RecordedConversation, redactor: Redactor) -> RecordedConversation:
    """Applies to a conversation from a file the limits and redaction that a live one has had."""

    def safe(said: Exchange) -> Exchange:
        reply = Reply(said.response, said.tool_invocations, said.asks)
        reply = replace(
            reply, stop_reason=said.stop_reason, agent=said.agent, calls_unknown=said.calls_unknown
        )
        return record_reply(storable_text(said.input), reply)

    others = {
        key: storable_value(getattr(conversation, key))
        for key in ("name", "unanswered", "goal", "user_context")
    }
    exchanges = tuple(safe(said) for said in conversation.exchanges if said.input.strip())
    return redactor.record(replace(conversation, exchanges=exchanges, usages=(), **others))


def record_cases(
    conversations: Sequence[RecordedConversation],
    suite: Suite | None,
    name: str | None,
    *,
    as_goal: bool,
    mask: bool,
    with_mocks: bool,
    keep_all: bool,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns the cases, and what the user should be told about them."""
    calls = [c for each in conversations for said in each.exchanges for c in said.tool_invocations]
    recipe = Recipe(as_goal, with_mocks, {call.name for call in calls}, bool(suite and suite.judge))
    kept = conversations if keep_all else one_for_each_path(conversations)
    names = _Names(case.name for case in (suite.test_cases if suite else ()))
    cases = []
    masked: Counter[Kind] = Counter()
    unanswered: list[str] = []
    handoffs: list[str] = []
    for logged in kept:
        conversation = _without_secrets(logged, with_mocks=with_mocks)
        safe, personal = conversation.masked() if mask else (conversation, PersonalData(()))
        opening = safe.exchanges[0].input if safe.exchanges else safe.unanswered
        wanted = name or (safe.name or "").strip() or name_from(opening or "")
        cases.append(case_from(names.take(wanted), safe, personal, recipe))
        masked.update(personal.kinds[each] for each in personal.stand_ins_in(repr(cases[-1])))
        if with_mocks:
            unanswered += without_results(safe)
            handoffs += handoff_tools(safe.exchanges)
    remarks = [
        *_on_paths(len(conversations) - len(kept)),
        *_on_masks(masked, with_mocks=with_mocks),
        *_on_mocks(cases, unanswered, handoffs),
        *_on_gaps(cases, suite),
    ]
    if with_mocks and (nested := [call.name for call in calls if call.nested]):
        remarks.append(
            f"Calls of {listed(nested)} were made within a tool that is now mocked, so they are not"
            " expected. To test them, give that tool `run: true` and add them to `expected_tools`."
        )
    if unknown := [call.name for call in calls if call.args_unknown]:
        remarks.append(f"The trace lacks the arguments of {listed(unknown)}, so none are expected.")
    unseen = (said.calls_unknown for each in conversations for said in each.exchanges)
    remarks += (f"Calls may be missing: {why}" for why in dict.fromkeys(unseen) if why)
    if ignored := [key for conversation in conversations for key in conversation.ignored]:
        remarks.append(f"Not imported: {listed(ignored)}.")
    return cases, remarks


def _without_secrets(logged: RecordedConversation, *, with_mocks: bool) -> RecordedConversation:
    """Masks each secret that a call holds, wherever it was said."""
    conversation = with_results_as_data(logged) if with_mocks else logged
    calls = [call for said in conversation.exchanges for call in said.tool_invocations]
    data = [[call.args, call.result, call.error] for call in calls]
    if with_mocks:
        found = list(secrets_in_data(data))
    else:
        # A word after "password:" in a search or a help text may be all over the user's messages.
        args = (item for call in calls for item in call.args.items())
        whole = (value for key, value in args if value in secrets_in_data(value, key))
        found = [*whole, *credentials_in_data(data)]
    if not (secrets := list(dict.fromkeys(found))):
        return conversation
    safe = Redactor(secrets).record(conversation)
    # The redactor masks a short secret only where text calls it a password, which a key cannot do.
    if short := [re.escape(secret) for secret in secrets if len(secret) < SHORTEST_SECRET]:
        alone = re.compile(rf"(?<!\w)(?:{'|'.join(short)})(?!\w)")
        safe = rewritten(safe, partial(alone.sub, MASK))
    return safe


class _Names:
    """Gives each case a name of its own, by numbering those that are taken."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._last_number: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._last_number[wanted] = number = self._last_number.get(wanted, 1) + 1
            name = f"{wanted}-{number}"
        self._taken.add(name)
        return name


def _on_paths(left_out: int) -> Iterator[str]:
    if left_out:
        yield (
            f"Left out {counted(left_out, 'conversation')} that took the same path as an earlier "
            "one. To keep every conversation, give --keep-all."
        )


def _on_masks(masked: Counter[Kind], *, with_mocks: bool) -> Iterator[str]:
    if masked:
        what = ", ".join(
            f"{count:,} {kind if count == 1 else _PLURALS.get(kind, f'{kind}s')}"
            for kind, count in sorted(masked.items())
        )
        advice = (
            " If the agent looks them up, give your test data the stand-ins, or use --no-mask. "
            "Names and street addresses are not masked."
        )
        yield f"Masked {what}.{'' if with_mocks else advice}"


def _on_mocks(
    cases: Sequence[dict[str, Any]], unanswered: Sequence[str], handoffs: Sequence[str]
) -> Iterator[str]:
    if any("mocks" in each for case in cases for each in (case, *case["turns"])):
        yield (
            "The mocks hold the tools' results. Names, street addresses and dates of birth in them "
            "are not masked, so read them before you commit them."
        )
    if unanswered:
        calls = f"{counted(len(unanswered), 'call')} of {listed(unanswered)}"
        yield (
            f"The log has no result for {calls}. Add a mock for each: without one the call fails, "
            "and the tool does not run."
        )
    if handoffs:
        yield f"These look like handoffs, so their mocks let them really run: {listed(handoffs)}."


def _on_gaps(cases: Sequence[dict[str, Any]], suite: Suite | None) -> Iterator[str]:
    if idle := [case["name"] for case in cases if checks_nothing(case)]:
        yield (
            f"No answer or call is expected in {listed(idle)}: none was definite enough to last. "
            "Add a `ground_truth` or a judged check."
        )
    turns = [(case["name"], number) for case in cases for number in unchecked_replies(case)]
    if len({name for name, _ in turns}) > len(idle):
        which = first_few(f"{quote(name)} turn {number}" for name, number in turns)
        yield (
            f"{counted(len(turns), 'turn', 'checks', 'check')} no reply: {which}. A comment above "
            "each case lists them. Where the reply matters, add a `ground_truth` or a judged check."
        )
    has_goal = any("goal" in turn for case in cases for turn in case["turns"])
    if has_goal and not (suite and (suite.simulator or suite.judge)):
        where = quote(str(suite.path)) if suite else "the suite"
        yield f"To play a goal turn's user against a live agent, add a `simulator` to {where}."
