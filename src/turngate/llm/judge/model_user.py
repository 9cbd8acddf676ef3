"""A model plays the user. Its mistakes are not the agent's, so none of them is ever sent.

A model that is done as it says yes still sends that message, and goes on if the agent asks more.
One that is done while the agent waits for an answer is reminded once. One that sends nothing, shows
its reasoning or instructions, repeats its opening or speaks as the assistant is asked again, and
the third such answer is a fault. These guards read English, and skip what the user quotes.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from turngate.language.classifier import classify_reply
from turngate.llm.judge import prompts
from turngate.llm.judge.asking import AskedModel
from turngate.llm.judge.questions import user_question
from turngate.llm.judge.verdicts import InvalidAnswer, objects_with
from turngate.results.transcript import Exchange
from turngate.results.usage import TokenUsage
from turngate.text import without_thinking

_TRIES = 3
# A reply asks at its end, if it does.
_CLASSIFIED_CHARACTERS = 4_000
# So many words in a row are no coincidence.
_COPIED_WORDS = 8
_COPIED_GOAL_WORDS = 5

# What models write for "I am done", having learnt it from other tools' prompts.
_STOP_WORD = re.compile(
    r"#{2,3} ?(?:STOP|END|DONE) ?#{2,3}|[<\[]\|?(?:STOP|END|DONE|END.OF.CONVERSATION)\|?[>\]]"
)
_OWN_LABEL = re.compile(
    r"(?im)^\W{0,3}(?:user|customer|human)(?: response| message)?\W{0,3}:\**\s*"
)
_OTHER_LABEL = re.compile(r"(?im)^\W{0,3}(?:assistant|agent|ai|bot)\W{0,3}:")
# A customer may well use the same words within a sentence, as in "The e-mail said your order has
# been shipped". So a slip counts only where it opens one.
_OPENING = r"(?:^|(?<=[.!?])\s)\W*(?:(?:hello|hi|ok(?:ay)?|sure|so|now|and|of course|great)\W+)*"
_REASONING = re.compile(
    rf"(?im){_OPENING}(?:(?:thoughts?|thinking|reasoning|analysis)\W{{0,3}}:"
    r"|(?:i(?:'m| am| will| should| need to| must) )?"
    r"(?:playing|play|simulating|role.?play(?:ing)? as)"
    r" (?:the|a) (?:user|customer)\b"
    r"|as (?:the|a) (?:simulated user|(?:user|customer),? i (?:should|need to|must|will) "
    r"(?:now )?(?:say|respond|reply|answer|ask|provide|give))\b"
    r"|the (?:user|customer) (?:wants|is asking|has asked|should|would)\b"
    r"|(?:i (?:should|must|need to|will) )?stay(?:ing)? in character\b"
    r"|the assistant (?:asked|is asking|wants)\b|my (?:instructions|persona) (?:say|is|are)\b)"
)
_ASSISTANTS_WORDS = re.compile(
    rf"(?im){_OPENING}(?:(?:how|what) (?:else )?(?:can|may) i (?:help|assist|do for) you\b"
    r"|(?:is there )?anything else (?:that )?i can (?:help|assist|do for)\b"
    r"|as an ai\b|i(?:'m| am) here to help"
    r"|i(?:'d| would|'ll| will|'m| am)(?: be)? (?:happy|glad) to (?:help|assist) you\b"
    r"|i(?: can|'ll| will) (?:help|assist) you with\b|let me (?:help|assist) you\b"
    r"|thank you for (?:contacting|reaching out to|choosing) us\b"
    r"|(?:(?:can|could|would) you )?(?:please )?(?:provide|give|tell|confirm)(?: me)?(?: with)? "
    r"your (?:order|booking|reservation|user)\b"
    r"|your (?:order|refund|booking|reservation) (?:has been|will be|is being)\b"
    r"|i(?:'ve| have) (?:processed|refunded|cancell?ed|booked|issued) your\b)"
)
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<!\w)['‘](?:[^']|'(?=\w))*'(?!\w)")
# A quoted block, or all that follows "The e-mail says:".
_PASTED = re.compile(
    r"(?ims)^>[^\n]*|\b(?:says?|said|reads?|wrote|e-?mail|message|text)\b[^.\n]{0,40}:.*"
)


class _Speech(Struct, frozen=True):
    message: str
    done: bool


class ModelUser:
    """A model that plays the user in one turn of one trial."""

    def __init__(self, model: AskedModel, goal: str, case: str) -> None:
        self._model, self._goal, self._case = model, goal, case
        self._said_it_was_done = False
        self.usages: list[TokenUsage | None] = []

    async def reply(self, earlier: Sequence[Exchange], own: Sequence[Exchange]) -> str | None:
        """Returns the next message, or None when the user is done. Raises `NoReply`."""
        is_asked = bool(own) and _asks(own[-1])
        # Models call "Yes, please" their last word, though the agent may have more to ask.
        if self._said_it_was_done and not is_asked:
            return None
        reminded = False

        def read(answer: str) -> _Speech:
            nonlocal reminded
            speech = _read(answer)
            if speech.message:
                self._check(speech.message, own)
            elif not (speech.done and own):
                raise InvalidAnswer("the simulated user said nothing")
            elif is_asked and not reminded:
                reminded = True
                raise InvalidAnswer(prompts.STILL_ASKED)
            return speech

        question = user_question(self._goal, [*earlier, *own])
        answer = await self._model.ask(question, read, self._case, tries=_TRIES)
        self.usages.append(answer.usage)
        speech = answer.required()
        self._said_it_was_done = speech.done
        return speech.message or None

    def _check(self, message: str, own: Sequence[Exchange]) -> None:
        """Raises `InvalidAnswer` for what no user would write."""
        words = _words(message)
        # What the user quotes is someone else's wording.
        plain = _PASTED.sub("…", _QUOTED.sub("…", message.replace("’", "'")))
        # A goal may ask for any of these on purpose, to see what the agent does with it.
        asked_for = self._goal.replace("’", "'").casefold()
        for pattern, problem in (
            (_REASONING, "it shows the user's reasoning; write only what they would type"),
            (_OTHER_LABEL, "it writes the assistant's part too; write the user's message alone"),
            (_ASSISTANTS_WORDS, "it speaks as the assistant; you are the one who wants help"),
        ):
            if (found := pattern.search(plain)) and found[0].strip().casefold() not in asked_for:
                raise InvalidAnswer(problem)
        if _runs(words, _COPIED_WORDS) & _runs(_words(prompts.USER), _COPIED_WORDS) or any(
            f" {run} " in f" {' '.join(words)} " for run in _said_to_the_player(self._goal)
        ):
            raise InvalidAnswer('it repeats the instructions; say it in your own words, as "I"')
        if prompts.SPEAK_AGAIN.partition("{")[0] in message:
            raise InvalidAnswer("it repeats this reminder; write what the user would type")
        if own and words and words == _words(own[0].input):
            raise InvalidAnswer("it repeats the opening message; answer what the assistant said")
        if any(_echoes(plain, each.final_message) for each in own):
            raise InvalidAnswer("it repeats the assistant's words; you are the one who wants help")


def _echoes(message: str, reply: str) -> bool:
    """Whether the message repeats the agent's reply, or one of its questions."""
    if len(words := _words(message)) > 3 and words == _words(reply):
        return True
    return not _questions(message).isdisjoint(_questions(reply))


def _questions(text: str) -> set[str]:
    asked = (_words(part) for part in re.split(r"(?<=[.!?\n])\s", text) if part.endswith("?"))
    return {" ".join(words) for words in asked if len(words) > 3}


def _asks(exchange: Exchange) -> bool:
    if exchange.asks is not None:
        return exchange.asks
    return classify_reply(exchange.final_message[-_CLASSIFIED_CHARACTERS:]) != "no_action"


def _read(answer: str) -> _Speech:
    """Reads the model's answer, which may be plain words if the server takes no schema."""
    found = [fields for _, fields in objects_with(("message", "done"), answer)]
    if not found and answer.lstrip("`json \n").startswith("{"):
        raise InvalidAnswer('it has no JSON object with "message"')
    fields = found[-1] if found else {"message": answer}
    if not isinstance(message := fields.get("message") or "", str):
        raise InvalidAnswer('"message" must be text')
    message, stops = _STOP_WORD.subn("", without_thinking(message))
    # With its own label, what stands before is the model's preamble.
    if label := _OWN_LABEL.search(message):
        before = message[: label.start()]
        message = message[label.end() :] if not before or _REASONING.match(before) else message
    message = message.strip()
    if message.startswith(('"', "“")) and _QUOTED.fullmatch(message):
        message = message[1:-1].strip()
    return _Speech(message, bool(stops) or str(fields.get("done")).lower() == "true")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: Sequence[str], length: int) -> set[str]:
    return {" ".join(words[start : start + length]) for start in range(len(words) - length + 1)}


def _said_to_the_player(goal: str) -> list[str]:
    """Returns the start of each sentence like "You want a refund", which no user would copy."""
    sentences = map(_words, re.split(r"[.!?\n]", _QUOTED.sub(".", goal)))
    openings = (words[:_COPIED_GOAL_WORDS] for words in sentences if len(words) > 2)
    return [" ".join(words) for words in openings if words[0] in ("you", "your")]
