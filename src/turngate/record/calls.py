"""Decides which of the recorded calls a case should expect, and with which arguments."""

import re
from collections.abc import Sequence
from typing import Any, Final

from msgspec import Struct, field

from turngate.checks.tools.calls import failure
from turngate.checks.tools.matchers import args_match
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.secrets.personal import PersonalData
from turngate.secrets.redaction import hides_a_secret
from turngate.suggest.tool_names import Effect, effect_of
from turngate.suite.matchers import MATCHER_KEYS
from turngate.text import as_text

_LEFT_OUT: Final = object()
# An argument whose name ends in one of these words is free text, which a model rewords.
_FREE_TEXT = re.compile(
    r"(?i:summary|reason(?:ing)?|why|rationale|justification|explanation|notes?|memo|comments?"
    r"|message|msg|body|text|content|description|details|subject|title|query|q|keywords?|question"
    r"|prompt|request|instructions?|thoughts?|expression|sql|feedback)"
)
# These have a new value in each run.
_VOLATILE_KEY = re.compile(r"(?i)idempoten|nonce|timestamp|^(?:request|trace|correlation)_?id$")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NAME_WORDS = 4
# Scripts without spaces say a sentence in this many characters.
_UNSPACED_SENTENCE = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{8}|[。，！？]")


class SeenCall(Struct, frozen=True):
    name: str
    effect: Effect
    made_with: dict[str, Any]
    # The arguments that another run should repeat, and those of them that the user gave.
    lasting: dict[str, Any]
    from_user: dict[str, Any]
    # One of those was in the very message that led to the call.
    was_prompted: bool
    # It was made within another call.
    is_nested: bool


def seen_calls(exchanges: Sequence[Exchange], personal: PersonalData) -> list[list[SeenCall]]:
    """Returns each exchange's calls, without those that failed: an agent need not repeat them."""
    sources = Sources(personal)
    seen = []
    for exchange in exchanges:
        sources.hear(exchange.input)
        calls = []
        for call in exchange.tool_invocations:
            if failure(call, or_refusal=True) is None:
                calls.append(sources.see(call, exchange.input.lower()))
        seen.append(calls)
    return seen


def expectations(calls: Sequence[SeenCall], *, every_read: bool, reads: bool) -> list[object]:
    """Returns entries for `expected_tools`. A look-up counts only where the user led to it."""
    acting = [call for call in calls if call.effect in ("writes", "unknown")]
    entries: dict[str, dict[str, Any]] = {}
    for call in calls:
        if call in acting or (every_read and call.effect == "reads"):
            args = call.lasting
        elif reads and call.effect == "reads" and (call.was_prompted or not acting):
            args = call.from_user
        else:
            continue
        entry = entries.setdefault(repr((call.name, args)), {"name": call.name, "args": args})
        if call.effect == "writes":
            made = sum(c.name == call.name and args_match(args, c.made_with) for c in calls)
            entry |= {"exact": True, "count": entry.get("count", 0) + 1, "max_count": made}
    kept = list(entries.values())
    if not every_read:
        # Of look-ups with nothing of the user's, the first shows that the agent did look.
        loose = [e for e in kept if not e["args"] and effect_of(e["name"]) == "reads"]
        kept = [entry for entry in kept if entry not in loose] or loose[:1]
    return list(map(_written, kept))


def _written(entry: dict[str, Any]) -> object:
    fields = {key: value for key, value in entry.items() if value and (key, value) != ("count", 1)}
    return fields if len(fields) > 1 else entry["name"]


class Sources(Struct):
    """Where an argument can have come from, in lower case."""

    personal: PersonalData
    # A mock returns the same in each run, even if it stands for a write or holds a stand-in.
    results_are_mocked: bool = False
    said: str = ""
    said_bare: str = ""
    looked_up: str = ""
    # The stand-ins that the agent will be given when the case runs.
    stand_ins: set[str] = field(default_factory=set)

    def hear(self, message: str) -> None:
        self.said += f"\n{message.lower()}"
        self.said_bare += _bare(message.lower())
        self.stand_ins |= self.personal.stand_ins_in(message)

    def take_result(self, call: ToolInvocation) -> None:
        if self.results_are_mocked or effect_of(call.name) != "writes":
            text = as_text(call.result)
            self.looked_up += f"\n{text.lower()}"
            if self.results_are_mocked:
                self.stand_ins |= self.personal.stand_ins_in(text)

    def lasting_args(self, call: ToolInvocation) -> dict[str, Any]:
        """Returns matchers for the arguments that another run should repeat."""
        return self._lasting_fields(call.args)

    def see(self, call: ToolInvocation, message: str) -> SeenCall:
        effect, lasting = effect_of(call.name), self.lasting_args(call)
        self.take_result(call)
        # Only a look-up is expected by what the user gave.
        given = lasting.items() if effect == "reads" else ()
        from_user = {key: value for key, value in given if self._was_said(value, message)}
        prompted = any(_is_in(value, message) for value in from_user.values())
        return SeenCall(call.name, effect, call.args, lasting, from_user, prompted, call.nested)

    def _was_said(self, value: Any, message: str) -> bool:
        return _is_in(value, message) or _is_in(value, self.said, self.said_bare)

    def _lasting_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        # A model may as well leave out what it sets to nothing.
        given = ((key, value) for key, value in fields.items() if value is not None and value != "")
        kept = ((key, self._lasting(key, value)) for key, value in given)
        return {key: value for key, value in kept if value is not _LEFT_OUT}

    def _lasting(self, key: str, value: Any) -> Any:
        if isinstance(value, dict) and value:
            fields = self._lasting_fields(value)
            # It would be read as a matcher.
            if fields and fields.keys() <= MATCHER_KEYS:
                return {"literal": value} if len(fields) == len(value) else _LEFT_OUT
            return fields or _LEFT_OUT
        if isinstance(value, list):
            items = [self._lasting(key, item) for item in value]
            return _LEFT_OUT if any(item is _LEFT_OUT for item in items) else items
        text = as_text(value)
        # The agent will find the real value again, and not its stand-in.
        if hides_a_secret(text) or not self.personal.stand_ins_in(text) <= self.stand_ins:
            return _LEFT_OUT
        is_known = text.lower() in self.said or text.lower() in self.looked_up
        if not is_known and (_VOLATILE_KEY.search(key) or _UUID.fullmatch(text)):
            return _LEFT_OUT
        if isinstance(value, str) and is_free_text(key, value, is_known=is_known):
            return _LEFT_OUT
        return value


def is_free_text(key: str, text: str, *, is_known: bool) -> bool:
    words = text.split()
    last_word = "".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", key)[-1:])
    if _FREE_TEXT.fullmatch(last_word):
        # `reason: out_of_stock` and `query: A-1042` are codes all the same.
        return (
            not re.fullmatch(r"[\w.@-]*[\d_][\w.@-]*", text, re.ASCII) or last_word == "expression"
        )
    if len(words) < 2:
        return bool(_UNSPACED_SENTENCE.search(text)) and not is_known
    is_name = len(words) <= _NAME_WORDS and not any(word[0].islower() for word in words)
    is_sentence = re.search(r"\n|[a-z]{3}[.!?](?: |$)", text) or len(words) > 3 * _NAME_WORDS
    return bool(is_sentence) or not (is_name or is_known)


def _is_in(value: Any, text: str, bare: str | None = None) -> bool:
    """Says whether the text gives this value, or each of its parts. `bare` is `_bare(text)`."""
    bare = _bare(text) if bare is None else bare
    if isinstance(value, dict | list):
        parts = list(value.values() if isinstance(value, dict) else value)
        return bool(parts) and all(_is_in(part, text, bare) for part in parts)
    spelt = as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    words = re.findall(r"[^\W_]+", spelt.lower())
    if not words or isinstance(value, bool):
        return False
    # Compiling a pattern for each value is slow, and most values fail this quick test.
    if "".join(words)[:100] not in bare:
        return False
    # Whatever its punctuation, as with a phone number, but not inside a longer word.
    loosely = r"[\W_]{0,2}".join("".join(words)[:100])
    return re.search(rf"(?<![a-z\d]){loosely}(?![a-z\d])", text) is not None


def _bare(text: str) -> str:
    """Removes all spacing and punctuation."""
    return re.sub(r"[\W_]+", "", text)
