"""Tells from a tool's name whether it changes anything. A recording has nothing else to go by."""

import re
from typing import Literal

Effect = Literal["none", "reads", "writes", "unknown"]

_THINKING = {"think", "thinking", "thought", "reflect", "reason", "scratchpad"}
_READING = """
    get list search find lookup look read fetch query retrieve view show describe count check
    calculate compute estimate browse inspect preview
"""
_WRITING = """
    create add insert update edit modify change set put patch write save delete remove clear
    cancel book reserve schedule reschedule send post submit reply forward pay charge refund
    transfer withdraw deposit buy sell purchase place issue apply approve reject assign close
    move rename upload register subscribe unsubscribe reset mark return exchange checkout
"""
_READ_VERBS, _WRITE_VERBS = set(_READING.split()), set(_WRITING.split())
# At the end of a name these make a verb before them a noun: `refund_lookup`, `book_search`.
_READ_ENDINGS = {"get", "search", "find", "lookup", "fetch", "retrieve"}
_READ_NOUNS = {"status", "info", "details", "history", "policy", "balance"}
_CHANGES_A_NOUN = {"create", "add", "update", "edit", "modify", "change", "set", "delete", "clear"}


def effect_of(tool: str) -> Effect:
    own_name = re.split(r"[./:]|__", tool)[-1]
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", own_name)]
    # ADK hands over between agents with one tool, as often as the conversation takes.
    if not words or own_name == "transfer_to_agent":
        return "unknown"
    if words[-1] in _THINKING and len(words) <= 2 and words[0] not in _READ_VERBS | _WRITE_VERBS:
        return "none"
    verbs = [word for word in words if word in _READ_VERBS or word in _WRITE_VERBS]
    if verbs and verbs[0] in _READ_VERBS:
        # `get_or_create_user`, `check_in` and `list_add` do more than read.
        joined = {"and", "or", "then"} & set(words) or words[-1] in _CHANGES_A_NOUN
        if joined and _WRITE_VERBS & set(verbs):
            return "writes"
        is_phrasal = "check in " in " ".join([*words, ""]).replace("check out", "check in")
        return "unknown" if joined or is_phrasal else "reads"
    if words[-1] in _READ_ENDINGS and words[0] not in {*_CHANGES_A_NOUN, "save"}:
        return "reads"
    if words[-1] in _READ_NOUNS and _CHANGES_A_NOUN.isdisjoint(words):
        # `order_status` reads, but `approve_policy` or `freeze_balance` may not.
        return "unknown"
    return "writes" if verbs else "unknown"
