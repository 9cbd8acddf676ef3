"""Whether a reply asks the user something: by rule, offline, and the same every time.

Each sentence is judged by what it does. One `question` makes the reply a question; otherwise one
`confirmation` makes it a confirmation. The patterns themselves are in `english`. In a JSON reply,
the sentences are those of the fields that speak to the user.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from turngate.language import ReplyKind
from turngate.language.english import grammar, lookalikes, questions, requests
from turngate.language.other_languages import only_offers_help
from turngate.language.sentences import Sentence, sentences
from turngate.language.spoken_fields import (
    SpokenField,
    spoken_fields,
    structured_output,
    waiting_status,
)
from turngate.text import without_thinking

# A reply that says no more than this can be a bare read-back: "So you want two seats."
_SHORT_REPLY = 300


def classify_reply(text: str) -> ReplyKind:
    return _strongest(text)[0]


def asking_sentence(text: str) -> str | None:
    """Returns the sentence that decided `classify_reply`, as it was written."""
    return _strongest(text)[1]


def asking_sentences(text: str) -> Iterator[tuple[ReplyKind, str]]:
    """Yields each sentence that asks, as it was written."""
    prose, structured = structured_output(without_thinking(text))
    asked = False
    for said, addressed in chain([SpokenField(prose, True)], spoken_fields(structured)):
        for kind, sentence in _judged_sentences(said):
            if kind != "no_action" and (addressed or sentence.has_question_mark):
                asked = True
                yield kind, said[sentence.start : sentence.end].strip()
    if not asked and (status := waiting_status(structured)):
        yield "question", status


def _strongest(text: str) -> tuple[ReplyKind, str | None]:
    confirmation = None
    for kind, sentence in asking_sentences(text):
        if kind == "question":
            return kind, sentence
        confirmation = confirmation or sentence
    return "no_action" if confirmation is None else "confirmation", confirmation


def _judged_sentences(text: str) -> Iterator[tuple[ReplyKind, Sentence]]:
    short = len(text) <= _SHORT_REPLY
    how_to = in_examples = False
    for sentence, following in pairwise(chain(sentences(text), [None])):
        if sentence is None or (in_examples and sentence.in_list):
            continue
        words = sentence.words
        in_examples = words.endswith(":") and lookalikes.EXAMPLES_FOLLOW.within(words)
        if sentence.has_question_mark:
            if not _rhetorical(sentence, following):
                yield _question_kind(words), sentence
        elif not sentence.is_heading:
            how_to = how_to or requests.HOW_TO.within(words)
            instructing = how_to or sentence.in_list
            closing = following is None or words.endswith(":") or short
            yield _statement_kind(words, instructing, closing, short), sentence


def _rhetorical(sentence: Sentence, following: Sentence | None) -> bool:
    """Whether the reply only reports the question, or puts it in order to answer it."""
    words = sentence.words
    if lookalikes.REPORTED.opens(words) and not questions.INVERSION.opens(_clauses(words)[-1]):
        return True
    if lookalikes.EXAMPLES_FOLLOW.within(words) and ":" in words:
        return True
    if following is None or following.has_question_mark:
        return False
    if lookalikes.TEASER.opens(words) or lookalikes.REPORTED.opens(words):
        return True
    if lookalikes.MUSING.opens(words):
        return not any(map(questions.INVERSION.opens, _clauses(words))) and "you" not in words
    if grammar.PERSONAL.within(words):
        return False
    return sentence.is_heading or (
        lookalikes.ANSWERS_ITSELF.opens(following.words)
        and not grammar.PERSONAL.within(following.words)
    )


def _clauses(words: str) -> list[str]:
    parts = grammar.CLAUSE_BREAK.pattern.split(words)
    bare = (grammar.LEAD_IN.pattern.sub("", part).strip(" )") for part in parts)
    return [clause for clause in bare if clause] or [words]


@lru_cache(maxsize=1024)
def _question_kind(words: str) -> ReplyKind:
    if only_offers_help(words):
        return "no_action"
    clauses = _clauses(words)
    closers = [clause for clause in clauses if _is_closer(clause)]
    clauses = [clause for clause in clauses if clause not in closers]
    if closers and not lookalikes.STILL_AT_WORK.within(words):
        # What is left must ask by itself: "Your car is booked, anything else?" does not.
        asking = [clause for clause in clauses if questions.INVERSION.opens(clause)]
        if not asking:
            return _request_kind(words, clauses, bare_orders=False)
        clauses, words = asking, ", ".join(asking)
    elif not clauses:
        return "question" if lookalikes.ANYTHING_ELSE.within(words) else "no_action"
    if any(map(_wants_a_value, clauses)) or _offers_a_choice(words):
        return "question"
    yes_or_no = questions.YES_OR_NO.opens(words.rpartition(" ")[2]) and ", " in words
    if yes_or_no or any(map(_seeks_agreement, clauses)):
        return "confirmation"
    return "question"


def _is_closer(clause: str) -> bool:
    """Offers more help, or makes small talk. The agent is not waiting for the answer."""
    if lookalikes.SMALL_TALK.opens(clause):
        return True
    # "Shall I draft it or do something else?" still waits to hear about the draft.
    if (anything_else := lookalikes.ANYTHING_ELSE.pattern.search(clause)) is not None:
        return _is_general(clause[: anything_else.start()].rpartition(" or ")[0])
    # "Shall I escalate it for further help?" names a step before it names the help.
    if (more_help := lookalikes.MORE_HELP.pattern.search(clause)) is not None:
        return _is_general(clause[: more_help.start()])
    return lookalikes.GENERAL_OFFER.within(clause) and _is_general(clause)


def _is_general(words: str) -> bool:
    timeless = re.sub(r"\b(?:this time|the day)\b", "", words)
    return lookalikes.GENERAL_WORDS.issuperset(re.findall(r"[\w']+", timeless))


def _wants_a_value(clause: str) -> bool:
    if clause.startswith("how does") and questions.YES_OR_NO.opens(clause):
        return False
    if requests.INFORM.opens(clause) and not requests.CONFIRM.opens(clause):
        return True
    if questions.OPEN_QUESTION.opens(clause):
        return not questions.SUBORDINATE.opens(clause)
    return questions.ASKS_FOR_A_VALUE.opens(clause) or _confirms_a_value(clause)


def _confirms_a_value(clause: str) -> bool:
    """Whether "confirm" asks for a value and not a yes, as in "confirm your email"."""
    return requests.CONFIRM_A_VALUE.within(clause)


def _seeks_agreement(clause: str) -> bool:
    return (
        questions.YES_OR_NO.opens(clause)
        or requests.CONFIRM.opens(clause)
        or requests.READ_BACK.opens(clause)
        or requests.CHECKING_BACK.opens(clause)
        or requests.CHECKING_OPENER.opens(clause)
    )


def _offers_a_choice(words: str) -> bool:
    if "or" not in words:
        return False
    words = questions.NO_CHOICE.pattern.sub("", words)
    if re.search(r"\bor\b", words) is None:
        return False
    description = questions.OR_INSIDE_A_DESCRIPTION.pattern.search(words)
    if description is None or " or " in words[: description.start()]:
        return True
    # Neither the comma of "late, lost, or cancelled" nor the second "a" of "with a refund or a
    # dispute" starts a new clause.
    words = re.sub(r"(, [\w-]+), or\b", r"\1 or", words)
    words = re.sub(r"\b((?:with|without|have) an? (?:[\w-]+ ){1,2}or) an?\b", r"\1", words)
    return questions.NEW_CLAUSE_AFTER_OR.within(words)


@lru_cache(maxsize=1024)
def _statement_kind(words: str, instructing: bool, closing: bool, short: bool) -> ReplyKind:
    """Classifies a sentence with no question mark, by word order, an imperative or a need."""
    clauses = _clauses(words)
    if questions.OPENING_INVERSION.opens(clauses[0]) or any(
        map(questions.INVERSION.opens, clauses)
    ):
        return "no_action" if lookalikes.REPORTED.opens(words) else _question_kind(words)
    if short and questions.FRAGMENT.opens(words):
        return "question"
    polite = grammar.POLITE.within(words)
    if polite or not (instructing or _shares_a_subject(words, clauses)):
        kind = _request_kind(words, clauses, bare_orders=polite or closing)
    else:
        addressed = [clause for clause in clauses if requests.TELL_ME.opens(clause)]
        kind = _request_kind(words, addressed, bare_orders=False)
    if kind != "no_action":
        return kind
    if any(map(requests.CHECKING_BACK.opens, clauses)) or requests.CHECKING_OPENER.opens(
        clauses[0]
    ):
        return "no_action" if requests.SETTLED.within(words) else "confirmation"
    if short and any(map(requests.READ_BACK.opens, clauses[:2])):
        return "confirmation"
    if closing and requests.OFFERS_IF_WANTED.within(words):
        extra = lookalikes.OPTIONAL.within(words) or lookalikes.EXTRA.within(words)
        return "no_action" if extra else "confirmation"
    return "no_action"


def _shares_a_subject(words: str, clauses: list[str]) -> bool:
    listing = re.search(r"[;:—–]| - ", words) is None
    return listing and grammar.SUBJECT_AND_MODAL.opens(clauses[0])


def _request_kind(words: str, clauses: list[str], *, bare_orders: bool) -> ReplyKind:
    kinds = {_order_kind(clause, words, bare_orders=bare_orders) for clause in clauses}
    if "question" in kinds:
        return "question"
    if requests.NEED_OF_CONSENT.within(words) and not requests.ELSEWHERE.within(words):
        return "confirmation"
    if requests.NEED.within(words) and not requests.ELSEWHERE.within(words):
        return "question"
    return "confirmation" if "confirmation" in kinds else "no_action"


def _order_kind(clause: str, words: str, *, bare_orders: bool) -> ReplyKind:
    """Classifies an imperative, if it is one whose answer would come back to the agent."""
    if lookalikes.SMALL_TALK_REQUEST.opens(clause):
        return "no_action"
    if (told := requests.TELL_ME.pattern.match(clause)) is not None:
        return _tell_me_kind(clause[told.end() :].strip(), words)
    if requests.CONFIRM.opens(clause):
        kind: ReplyKind = "question" if _confirms_a_value(clause) else "confirmation"
    elif requests.INFORM.opens(clause) or (bare_orders and _hands_over(clause, words)):
        kind = "question"
    else:
        return "no_action"
    if requests.ELSEWHERE.within(clause) and not requests.LISTS_DETAILS.within(words):
        return "no_action"
    # "If you need anything else, provide the details" leaves a door open and waits for nothing.
    return "no_action" if lookalikes.IF_EVER.within(words) else kind


def _hands_over(clause: str, words: str) -> bool:
    if not requests.HAND_OVER.opens(clause):
        return False
    return grammar.POLITE.within(words) or requests.BARE_ORDER.opens(clause)


def _tell_me_kind(what: str, words: str) -> ReplyKind:
    """Classifies "let me know". With "if", it asks only when a decision depends on it."""
    unconditional = what and not requests.CONDITION.opens(what) and not what.startswith("and ")
    if unconditional:
        return "no_action" if lookalikes.IF_EVER.within(words) else "question"
    if not requests.CONDITION.within(words):
        return (
            "question"
            if words.endswith(":") or not lookalikes.OPTIONAL.within(words)
            else "no_action"
        )
    if what.startswith("whether") and _offers_a_choice(words):
        return "question"
    decision = requests.AWAITS_A_DECISION.within(words) and not lookalikes.SOME_DAY.within(words)
    if decision or (requests.OFFERS_A_STEP.within(words) and not lookalikes.OPTIONAL.within(words)):
        return "question" if _offers_a_choice(words) else "confirmation"
    return "no_action"
