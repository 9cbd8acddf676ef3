"""Makes the cases of one `record` command, and the remarks that it prints about them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from turngate.record.cases import case_from, checks_nothing, free_name
from turngate.results.storable import storable_text, storable_value
from turngate.results.transcript import Exchange, Reply
from turngate.run.replies import record_reply
from turngate.secrets.personal import Kind, PersonalData
from turngate.secrets.redaction import Redactor
from turngate.suite.models import Suite
from turngate.text import listed, quote
from turngate.transcripts.conversation import RecordedConversation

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
) -> tuple[list[dict[str, Any]], list[str]]:
    taken = {case.name for case in suite.test_cases} if suite else set()
    calls = [c for each in conversations for said in each.exchanges for c in said.tool_invocations]
    tools = {call.name for call in calls}
    cases = []
    masked: Counter[Kind] = Counter()
    for conversation in conversations:
        safe, personal = conversation.masked() if mask else (conversation, PersonalData(()))
        opening = safe.exchanges[0].input if safe.exchanges else safe.unanswered
        taken.add(chosen := free_name(name or (safe.name or "").strip(), opening or "", taken))
        cases.append(case_from(chosen, safe, personal, as_goal=as_goal, known_tools=tools))
        masked.update(personal.kinds[each] for each in personal.stand_ins_in(repr(cases[-1])))
    remarks = [*_on_masks(masked), *_on_gaps(cases, suite)]
    if unknown := [call.name for call in calls if call.args_unknown]:
        remarks.append(f"The trace lacks the arguments of {listed(unknown)}, so none are expected.")
    unseen = (said.calls_unknown for each in conversations for said in each.exchanges)
    remarks += (f"Calls may be missing: {why}" for why in dict.fromkeys(unseen) if why)
    if ignored := [key for conversation in conversations for key in conversation.ignored]:
        remarks.append(f"Not imported: {listed(ignored)}.")
    return cases, remarks


def _on_masks(masked: Counter[Kind]) -> Iterator[str]:
    if masked:
        what = ", ".join(
            f"{count:,} {kind if count == 1 else _PLURALS.get(kind, f'{kind}s')}"
            for kind, count in sorted(masked.items())
        )
        yield (
            f"Masked {what}. If the agent looks them up, give your test data the stand-ins, or use "
            "--no-mask. Names and street addresses are not masked."
        )


def _on_gaps(cases: Sequence[dict[str, Any]], suite: Suite | None) -> Iterator[str]:
    if idle := [case["name"] for case in cases if checks_nothing(case)]:
        yield (
            f"No answer or call is expected in {listed(idle)}: none was definite enough to last. "
            "Add a `ground_truth` or a judged check."
        )
    has_goal = any("goal" in turn for case in cases for turn in case["turns"])
    if has_goal and not (suite and (suite.simulator or suite.judge)):
        where = quote(str(suite.path)) if suite else "the suite"
        yield f"To play a goal turn's user against a live agent, add a `simulator` to {where}."
