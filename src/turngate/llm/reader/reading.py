"""Puts a claim to the model as premises and hypotheses. This runs in the reader's own process.

Of a reply longer than about 200 words, it reads the sentences around the ground truth and at both
ends.
"""

import re
import textwrap
from collections.abc import Iterator

from msgspec import Struct

from turngate.language.answers.markup import without_markup
from turngate.language.answers.qualifiers import SENTENCE_END
from turngate.llm.reader.deberta import EntailmentModel
from turngate.results.evidence import Claim
from turngate.values import replace


class _Prompt(Struct, frozen=True):
    premise: str
    hypothesis: str
    # How likely the hypothesis has to be. The model's scale differs from one wording to another.
    threshold: float


# Raise `SOURCE` in files.py with any change here that could change a verdict.
_EXCHANGE = "User: {question}\nAssistant: {reply}"
_GIVES = _Prompt(_EXCHANGE, 'The answer to the question "{question}" is {answer}.', 0.75)
# What that turns down gets a second look: one for a question, and one for "Yes." or "Cancel it."
_ANSWERS = _Prompt(
    "Question: {question}\nAnswer: {reply}", "Question: {question}\nAnswer: {answer}.", 0.9
)
_CONFIRMS = _Prompt(_EXCHANGE, "The assistant confirms: {answer}.", 0.25)
# A message that asks nothing may also be answered with a value to use, such as a code.
_HANDS_OVER = _Prompt(_EXCHANGE, "The assistant recommends {answer}.", _ANSWERS.threshold)
# These speak against a pass, so they need less.
_GIVES_TOO = replace(_GIVES, threshold=0.15)
_GIVES_ANOTHER = _Prompt(_EXCHANGE, 'The answer to the question "{question}" is not {answer}.', 0.5)
_AGREES = _Prompt(
    "Assistant: {question}\nCustomer: {reply}", "The customer agrees to go ahead.", 0.8
)
_AGREES_TO = replace(_AGREES, hypothesis="The customer agrees to the {answer}.")
# A tool's name is seldom how a question words the step, so this asks for little.
_OFFERS = _Prompt("Assistant: {question}", "The assistant offers to {answer}.", 0.15)

# A question as short as "And in 2008?" says too little to be read as one.
_ASKS = re.compile(r"(?i)[?？؟](?<=.{13})|\b(?:who|what|when|where|which|why|how)\b")

# One word that has both letters and digits.
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])\S+")

# The model reads 512 tokens. It is slower and less sure long before that.
_REPLY_TOKENS = 256
_QUESTION_CHARACTERS = 300
_PIECE_CHARACTERS = 300
_MOST_PIECES = 60


def doubt_about(claim: Claim, model: EntailmentModel) -> str | None:
    """Why the claim does not hold, or None if it does."""
    question = _shortened(" ".join(without_markup(claim.question).split()))
    reply = _excerpt(claim.reply, claim.answer or "", model)

    def holds(prompt: _Prompt, answer: str = "", text: str = reply) -> bool:
        premise = prompt.premise.format(question=question, reply=text)
        hypothesis = prompt.hypothesis.format(question=question, answer=answer)
        return model.entailment(premise, hypothesis) >= prompt.threshold

    if claim.answer is None:
        if claim.offered and not holds(_OFFERS, claim.offered):
            return "the reader finds that the question was about something else"
        agrees = claim.is_plain or holds(_AGREES)
        if agrees and claim.agreed and not claim.is_plain:
            agrees = holds(_AGREES_TO, claim.agreed)
        return None if agrees else "the reader does not take that for a yes"
    looks = [_GIVES, _ANSWERS if _ASKS.search(question) else _CONFIRMS]
    # To recommend a state, such as "cancelled", is not to report it. So this is for codes alone.
    if _CONFIRMS in looks and _CODE.fullmatch(claim.answer):
        looks.append(_HANDS_OVER)
    if not (claim.is_plain or any(holds(look, claim.answer) for look in looks)):
        return "the reader does not find that it gives this as its answer"
    gives_too = _GIVES if claim.is_plain and claim.rival in ("yes", "no") else _GIVES_TOO
    if claim.rival is not None and holds(gives_too, claim.rival):
        return "the reader finds that it gives another answer too"
    for message in claim.later:
        if holds(_GIVES_ANOTHER, claim.answer, _excerpt(message, "", model)):
            return "the reader finds that a later reply gives another answer"
    return None


def _shortened(question: str) -> str:
    """A long message asks at its start or at its end."""
    if len(question) <= _QUESTION_CHARACTERS:
        return question
    return f"{question[: _QUESTION_CHARACTERS // 3]} … {question[-2 * _QUESTION_CHARACTERS // 3 :]}"


def _excerpt(reply: str, answer: str, model: EntailmentModel) -> str:
    """As many sentences as fit: those nearest to the answer, to the end and to the start."""
    pieces = list(_pieces(without_markup(reply)))
    wanted = re.compile(rf"(?<![\d.,]){re.escape(answer)}(?![.,]?\d)", re.IGNORECASE)
    holding = [place for place, piece in enumerate(pieces) if answer and wanted.search(piece)]
    anchors = [*holding[-1:], len(pieces) - 1, *holding[:1], 0]

    def remoteness(place: int) -> tuple[int, int]:
        return min((abs(place - anchor), rank) for rank, anchor in enumerate(anchors))

    chosen: list[int] = []
    room = _REPLY_TOKENS
    for place in sorted(range(len(pieces)), key=remoteness)[:_MOST_PIECES]:
        room -= model.length(pieces[place])
        if room < 0 and chosen:
            break
        chosen.append(place)
    return " ".join(pieces[place] for place in sorted(chosen))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    for end in (*(match.end() for match in SENTENCE_END.finditer(text)), len(text)):
        yield from textwrap.wrap(text[start:end], _PIECE_CHARACTERS, break_on_hyphens=False)
        start = end
