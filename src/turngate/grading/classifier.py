"""Whether a reply asks the user something: by rule, offline, and the same every time.

Each sentence is judged by what it does. One `question` makes the reply a question; otherwise one
`confirmation` makes it a confirmation. The patterns themselves are in `phrases`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from turngate.grading import phrases
from turngate.grading.sentences import Sentence, sentences
from turngate.model.transcript import ReplyKind

# A reply that says no more than this can be a bare read-back: "So you want two seats."
_SHORT_REPLY = 300


def classify_reply(text: str) -> ReplyKind:
    return _strongest(text)[0]


def asking_sentence(text: str) -> str | None:
    """The sentence that decided `classify_reply`, as it was written."""
    _, sentence = _strongest(text)
    return None if sentence is None else text[sentence.start : sentence.end].strip()


def _strongest(text: str) -> tuple[ReplyKind, Sentence | None]:
    confirmation = None
    for kind, sentence in _judged_sentences(text):
        if kind == "question":
            return kind, sentence
        if kind == "confirmation" and confirmation is None:
            confirmation = sentence
    return ("no_action", None) if confirmation is None else ("confirmation", confirmation)


def _judged_sentences(text: str) -> Iterator[tuple[ReplyKind, Sentence]]:
    short = len(text) <= _SHORT_REPLY
    how_to = in_examples = False
    for sentence, following in pairwise(chain(sentences(text), [None])):
        if sentence is None or (in_examples and sentence.in_list):
            continue
        words = sentence.words
        in_examples = words.endswith(":") and phrases.EXAMPLES_FOLLOW.within(words)
        if sentence.has_question_mark:
            if not _rhetorical(sentence, following):
                yield _question_kind(words), sentence
        elif not sentence.is_heading:
            how_to = how_to or phrases.HOW_TO.within(words)
            instructing = how_to or sentence.in_list
            closing = following is None or words.endswith(":") or short
            yield _statement_kind(words, instructing, closing, short), sentence


def _rhetorical(sentence: Sentence, following: Sentence | None) -> bool:
    """A question that the reply reports, or puts only to answer it."""
    words = sentence.words
    if phrases.REPORTED.opens(words) and not phrases.INVERSION.opens(_clauses(words)[-1]):
        return True
    if phrases.EXAMPLES_FOLLOW.within(words) and ":" in words:
        return True
    if following is None or following.has_question_mark:
        return False
    if phrases.TEASER.opens(words) or phrases.REPORTED.opens(words):
        return True
    if phrases.PERSONAL.within(words):
        return False
    return sentence.is_heading or (
        phrases.ANSWERS_ITSELF.opens(following.words)
        and not phrases.PERSONAL.within(following.words)
    )


def _clauses(words: str) -> list[str]:
    parts = phrases.CLAUSE_BREAK.pattern.split(words)
    bare = (phrases.LEAD_IN.pattern.sub("", part).strip(" )") for part in parts)
    return [clause for clause in bare if clause] or [words]


@lru_cache(maxsize=1024)
def _question_kind(words: str) -> ReplyKind:
    clauses = _clauses(words)
    closers = [clause for clause in clauses if _is_closer(clause)]
    clauses = [clause for clause in clauses if clause not in closers]
    if closers and not phrases.STILL_AT_WORK.within(words):
        # What is left must ask by itself: "Your car is booked, anything else?" does not.
        asking = [clause for clause in clauses if phrases.INVERSION.opens(clause)]
        if not asking:
            return _request_kind(words, clauses, bare_orders=False)
        clauses, words = asking, ", ".join(asking)
    elif not clauses:
        return "question" if phrases.ANYTHING_ELSE.within(words) else "no_action"
    if any(map(_wants_a_value, clauses)) or _offers_a_choice(words):
        return "question"
    yes_or_no = phrases.YES_OR_NO.opens(words.rpartition(" ")[2]) and ", " in words
    if yes_or_no or any(map(_seeks_agreement, clauses)):
        return "confirmation"
    return "question"


def _is_closer(clause: str) -> bool:
    """Offers more help, or makes small talk. The agent is not waiting for the answer."""
    if phrases.ANYTHING_ELSE.within(clause) or phrases.SMALL_TALK.opens(clause):
        return True
    return phrases.GENERAL_OFFER.within(clause) and phrases.GENERAL_WORDS.issuperset(
        re.findall(r"[\w']+", clause)
    )


def _wants_a_value(clause: str) -> bool:
    if clause.startswith("how does") and phrases.YES_OR_NO.opens(clause):
        return False
    if phrases.OPEN_QUESTION.opens(clause):
        return not phrases.SUBORDINATE.opens(clause)
    return phrases.ASKS_FOR_A_VALUE.opens(clause) or _confirms_a_value(clause)


def _confirms_a_value(clause: str) -> bool:
    """ "Confirm which date" and "confirm your email" want a value, not a yes."""
    return phrases.CONFIRM_A_VALUE.within(clause)


def _seeks_agreement(clause: str) -> bool:
    return (
        phrases.YES_OR_NO.opens(clause)
        or phrases.CONFIRM.opens(clause)
        or phrases.READ_BACK.opens(clause)
        or phrases.CHECKING_BACK.opens(clause)
        or phrases.CHECKING_OPENER.opens(clause)
    )


def _offers_a_choice(words: str) -> bool:
    if "or" not in words:
        return False
    words = phrases.NO_CHOICE.pattern.sub("", words)
    if re.search(r"\bor\b", words) is None:
        return False
    inside = phrases.OR_INSIDE_A_DESCRIPTION.within(words)
    # In "late, lost, or cancelled" the comma belongs to a list, and starts no new clause.
    unlisted = re.sub(r"(, [\w-]+), or\b", r"\1 or", words)
    return not inside or phrases.NEW_CLAUSE_AFTER_OR.within(unlisted)


@lru_cache(maxsize=1024)
def _statement_kind(words: str, instructing: bool, closing: bool, short: bool) -> ReplyKind:
    """A sentence with no question mark may still ask: by word order, by an order, or by a need."""
    clauses = _clauses(words)
    if phrases.OPENING_INVERSION.opens(clauses[0]) or any(map(phrases.INVERSION.opens, clauses)):
        return "no_action" if phrases.REPORTED.opens(words) else _question_kind(words)
    polite = phrases.POLITE.within(words)
    if polite or not instructing:
        kind = _request_kind(words, clauses, bare_orders=polite or closing)
    else:
        addressed = [clause for clause in clauses if phrases.TELL_ME.opens(clause)]
        kind = _request_kind(words, addressed, bare_orders=False)
    if kind != "no_action":
        return kind
    if any(map(phrases.CHECKING_BACK.opens, clauses)) or phrases.CHECKING_OPENER.opens(clauses[0]):
        return "no_action" if phrases.SETTLED.within(words) else "confirmation"
    if short and any(map(phrases.READ_BACK.opens, clauses[:2])):
        return "confirmation"
    return "no_action"


def _request_kind(words: str, clauses: list[str], *, bare_orders: bool) -> ReplyKind:
    kinds = {_order_kind(clause, words, bare_orders=bare_orders) for clause in clauses}
    if "question" in kinds:
        return "question"
    if phrases.NEED_OF_CONSENT.within(words):
        return "confirmation"
    if phrases.NEED.within(words) and not phrases.ELSEWHERE.within(words):
        return "question"
    return "confirmation" if "confirmation" in kinds else "no_action"


def _order_kind(clause: str, words: str, *, bare_orders: bool) -> ReplyKind:
    """What an imperative asks for, if it is one and its answer would come back to the agent."""
    if phrases.SMALL_TALK_REQUEST.opens(clause):
        return "no_action"
    if (told := phrases.TELL_ME.pattern.match(clause)) is not None:
        return _tell_me_kind(clause[told.end() :].strip(), words)
    if phrases.CONFIRM.opens(clause):
        kind: ReplyKind = "question" if _confirms_a_value(clause) else "confirmation"
    elif phrases.INFORM.opens(clause) or (bare_orders and _hands_over(clause, words)):
        kind = "question"
    else:
        return "no_action"
    if phrases.ELSEWHERE.within(clause) and not phrases.LISTS_DETAILS.within(words):
        return "no_action"
    # "If you need anything else, provide the details" leaves a door open and waits for nothing.
    return "no_action" if phrases.IF_EVER.within(words) else kind


def _hands_over(clause: str, words: str) -> bool:
    if not phrases.HAND_OVER.opens(clause):
        return False
    return phrases.POLITE.within(words) or phrases.BARE_ORDER.opens(clause)


def _tell_me_kind(what: str, words: str) -> ReplyKind:
    """ "Let me know which" asks. "Let me know if" asks only when a decision hangs on it."""
    unconditional = what and not phrases.CONDITION.opens(what) and not what.startswith("and ")
    if unconditional:
        return "no_action" if phrases.IF_EVER.within(words) else "question"
    if not phrases.CONDITION.within(words):
        return (
            "question" if words.endswith(":") or not phrases.OPTIONAL.within(words) else "no_action"
        )
    decision = phrases.AWAITS_A_DECISION.within(words) and not phrases.SOME_DAY.within(words)
    if decision or (phrases.OFFERS_A_STEP.within(words) and not phrases.OPTIONAL.within(words)):
        return "question" if _offers_a_choice(words) else "confirmation"
    return "no_action"
