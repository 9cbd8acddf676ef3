"""Grades a reply against a ground truth that is a number.

Where one side has a `%`, both scales match, but two bare numbers are never rescaled. Other
languages' forms are read: "2.602 €" is 2602, and "2,5 Millionen" is never 2.5. Among several
numbers it prefers a declared answer, then one in bold, then the result of the working, and last the
one whose words are closest to the question's. Operands, years, labels and asides are ignored, and
the ground truth's value plays no part in the choice.
"""

import re
from collections.abc import Callable

from turngate.checks.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.language.answers.final import Answer, ReplyNumbers
from turngate.language.answers.mentions import ABOUT, STATING, Mention
from turngate.language.answers.plain import Asked, is_courtesy, topic_of
from turngate.language.answers.qualifiers import Qualifier
from turngate.language.answers.spelling import has_english, is_foreign
from turngate.language.numbers import Number, is_ambiguous
from turngate.results.evidence import Claim
from turngate.text import quote_start
from turngate.values import replace

_NONE = re.compile(
    r"(?i)^(?:none|nothing)\b|\b(?:there(?: is|'s| are| was| were)|you (?:have|had|owe)|found) "
    r"(?:currently )?(?:none|nothing|no(?! (?:data|info|record|way|access|figure|value|answer)))\b"
    r"|\bno (?:change|difference)\b"
)
_FALL = r"(?:decreas|declin|drop|f[ae]ll|down|reduc|shr[au]nk|los[st]|deficit|lower|less|fewer)\w*"
_FALL_BEFORE = re.compile(rf"\b{_FALL}(?:(?: \w+){{0,3}} by| of| is| was|:)? {ABOUT}$")
_FALL_AFTER = re.compile(rf"(?: \w+)? (?!down){_FALL}")
_UNIT = re.compile(r"(?:x| ?°[cf]| ?(?:[kmc]?[gm]|[kmgt]b|ms|lbs?))\b")
_THINGS_COUNTED = re.compile(
    r"(?: (?!(?:[a-z]{1,2}|and|but|for|per|the|has|was|are|will|with|from|that|this"
    r"|hundred|dozen|grand)\b)[a-z]+){1,3}"
)
_APOLOGY = topic_of("sorry actually correction apologies mistake oops make mean wait done ok now")

# Whether a number equals the ground truth, within the metric's tolerance.
SameNumber = Callable[[Number, Number], bool]


def score_number(same_number: SameNumber, sample: Sample, truth: Number, asked: Asked) -> Score:
    """Grades the last message that has the number, unless one after it gives another."""
    later: list[ReplyNumbers] = []
    for message in (sample.reply, *reversed(sample.earlier)):
        reading = ReplyNumbers(message, asked.question, truth)
        agreeing = [mention for mention in reading.mentions if _agrees(same_number, mention, truth)]
        if not agreeing and is_foreign(reading.text):
            agreeing = [m for m in reading.mentions if _agrees_in_thousands(same_number, m, truth)]
        if agreeing or (truth.value == 0 and _NONE.search(reading.text)):
            score = _score_message(same_number, reading, agreeing, sample, truth, asked)
            if not score.value:
                score = replace(score, message=message)
            return _with_later(score, reading, agreeing, later, sample)
        if not is_courtesy(message):
            later.insert(0, reading)
    for reading in reversed(later):
        if answer := reading.answer():
            return replace(_wrong(same_number, answer, truth, []), message=reading.source)
    reason = f"expected {quote_start(truth.text)}, found no answer in {quote_start(sample.reply)}"
    return Score(0.0, reason, undecided=bool(sample.reply.strip()))


def _score_message(
    same_number: SameNumber,
    reading: ReplyNumbers,
    agreeing: list[Mention],
    sample: Sample,
    truth: Number,
    asked: Asked,
) -> Score:
    lower = reading.text.lower().replace("’", "'")
    answer = reading.answer()
    # A plain statement has few numbers, and a declared answer stands at the end.
    for mention in reversed(reading.mentions[-4:]):
        before, after = lower[: mention.number.start].lstrip(), lower[mention.number.end :]
        if before.endswith("(") and after.startswith(")"):
            before, after = before[:-1], after[1:]
        if not (mention.qualifier or mention.operand) and asked.is_answered_plainly(before, after):
            plain = Answer([mention], [], [])
            return PERFECT if mention in agreeing else _wrong(same_number, plain, truth, agreeing)
    if not agreeing:
        # It says "none" or "no change", for a ground truth of 0.
        claim = Claim(sample.question, reading.source, "none")
        if answer and STATING.search(answer.forms[0].before):
            return _wrong(same_number, answer, truth, [])
        return Score(1.0, claim=claim)
    if all(mention.qualifier for mention in agreeing):
        qualifier = agreeing[-1].qualifier or Qualifier.DOUBTED
        reason = f"{mismatch(truth.text, reading.text)} (the reply {qualifier.value})"
        return Score(0.0, reason, undecided=qualifier is not Qualifier.DENIED)
    given = [form for form in answer.forms if form in agreeing] if answer else []
    if answer and given and not all(rival in agreeing for rival in answer.rivals):
        return _wrong(same_number, answer, truth, agreeing)
    if given:
        # The reader cannot follow arithmetic, so it is shown only what the working comes to.
        is_worked = any(mention.result for mention in reading.mentions)
        shown = [m for m in agreeing if not m.operand][-1] if is_worked else given[0]
        text = reading.text[shown.sentence :] if is_worked else reading.source
        return Score(1.0, claim=Claim(sample.question, text, _with_its_unit(shown, reading)))
    offered = [mention for mention in agreeing if not mention.qualifier and not mention.operand]
    if answer is None:
        return Score(0.0, mismatch(truth.text, reading.text), undecided=True)
    wrong = _wrong(same_number, answer, truth, agreeing)
    if not offered or answer.rivals:
        return wrong
    # The rules chose another figure, and may have chosen wrongly. The reader can choose better only
    # with a question that says what it is about.
    if topic_of(asked.question).isdisjoint(topic_of(lower)) or answer.forms[0].result:
        return replace(wrong, undecided=True)
    rival = answer.forms[0].number.text
    return replace(
        wrong, claim=Claim(sample.question, reading.source, offered[-1].number.text, rival)
    )


def _with_later(
    score: Score,
    reading: ReplyNumbers,
    agreeing: list[Mention],
    later: list[ReplyNumbers],
    sample: Sample,
) -> Score:
    """Adjusts the score for the messages that follow the one with the ground truth."""
    if not later or not (score.value or score.claim):
        return score
    written = agreeing[-1].number.text if agreeing else "none"
    claim = score.claim or Claim(sample.question, reading.source, written, is_plain=True)
    subject = topic_of(f"{sample.question} {reading.text}".lower()) - _APOLOGY
    for message in later:
        answer = message.answer()
        if answer is None:
            claim = replace(claim, later=(*claim.later, message.source))
            continue
        claim, other = replace(claim, reply=f"{claim.reply}\n{message.source}"), answer.forms[0]
        if agreeing and not _counts_the_same(other, agreeing[-1]):
            continue
        # "Sorry, it is $35" names no subject, so it is about the message just before it.
        lead = message.text[: other.number.start].lower()
        is_bare = message is later[0] and topic_of(lead) <= _APOLOGY
        if is_bare or topic_of(other.before) & subject:
            reason = f"{mismatch(sample.truth, other.number.text)} (in a later reply)"
            return Score(0.0, reason, undecided=True, message=message.source, overrules=True)
        claim = replace(claim, rival=other.number.text)
    return replace(score, claim=claim)


def _with_its_unit(mention: Mention, reading: ReplyNumbers) -> str:
    """Returns `23 kg` or `4 free bags` rather than the bare number, which the reader often misses.

    Among several figures, the words would vouch for one that counts something else. In another
    language, they might be a multiplier that we do not know.
    """
    unit = _UNIT.match(mention.after)
    is_alone = all(other is mention or other.kind != "quantity" for other in reading.mentions)
    if not unit and is_alone and has_english(reading.text):
        unit = _THINGS_COUNTED.match(mention.after)
    return mention.number.text + (unit[0] if unit else "")


def _counts_the_same(one: Mention, other: Mention) -> bool:
    """Whether two numbers may be the same quantity, as "$49.90" and "5 days" cannot be."""
    units = {
        mention.number.currency
        or "%" * mention.number.percent
        or "".join(re.findall(r"^ ([a-z]{3})", mention.after)).replace("for", "")
        for mention in (one, other)
    }
    return len(units - {""}) < 2


def _wrong(
    same_number: SameNumber, answer: Answer, truth: Number, agreeing: list[Mention]
) -> Score:
    if answer.rivals:
        offered = sorted((answer.forms[0], *answer.rivals), key=lambda m: m.number.start)
        values = ", ".join(quote_start(mention.number.text) for mention in offered[:3])
        reason = f"expected {quote_start(truth.text)}, got more than one answer: {values}"
        return Score(0.0, reason, undecided=True)
    number = answer.forms[0].number
    reason = mismatch(truth.text, number.text)
    if same_number(replace(number, value=-number.value), truth):
        reason += " (the sign differs)"
    elif agreeing:
        reason += " (the expected number appears, but not as the final answer)"
    return Score(0.0, reason)


def _agrees(same_number: SameNumber, mention: Mention, truth: Number) -> bool:
    number, before = mention.number, mention.before
    signs = [1]
    # "Fell by 5" answers both "what was the change?" (-5) and "how far did it fall?" (5).
    if number.value > 0 and (_FALL_BEFORE.search(before) or _FALL_AFTER.match(mention.after)):
        signs = [1, -1]
    elif number.value > 0 and _is_bracketed_value(before, mention.after):
        # Brackets are a minus sign in accounts, and may be mere brackets elsewhere.
        in_accounts = (number.currency or "," in number.text) and "answer" not in before
        signs = [-1] if in_accounts else [1, -1]
    return any(same_number(replace(number, value=s * number.value), truth) for s in signs)


def _agrees_in_thousands(same_number: SameNumber, mention: Mention, truth: Number) -> bool:
    """Whether it agrees if its point sets off thousands, as in "2.602 Einwohner"."""
    number = mention.number
    thousands = replace(number, value=number.value * 1000)
    return is_ambiguous(number.text) and same_number(thousands, truth)


def _is_bracketed_value(before: str, after: str) -> bool:
    stated = STATING.search(before) or before.rstrip("( ")[-2:] in ("", "of") or "|" in before[-3:]
    return before.endswith("(") and after.startswith(")") and bool(stated)
