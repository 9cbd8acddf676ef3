"""Whether a reply vouches for something that it mentions, by the words on either side."""

import re
from enum import Enum

# How far the words on each side are read, which keeps the cost linear.
REACH = 160


class Stance(Enum):
    ASSERTED = "asserts it"
    DENIED = "denies it"
    BOUND = "gives it only as a bound"
    ERROR = "has it only as an error code"
    DOUBTED = "does not commit to it"


SENTENCE_END = re.compile(
    r"(?i)(?<!approx)(?<!\b[a-z])(?<!\b(?:vs|no|rs|st|mr|dr))(?<!\b(?:inc|mrs))\.[\"”)]? "
    r"|[!?][\"”)]? |[。！？]|\n(?! ?[=≈])"
)
CORRECTION = (
    r"(?:^|(?<=[.!?…—,] ))(?:correction\b|actually,|(?:no |but |oh )?wait\b[,.—:]|sorry,"
    r"|i meant?\b|make that\b|oops\b|scratch that\b|on second thought)"
)
NEGATION = re.compile(
    r"(?:n't|\b(?:not|cannot|isnt|wasnt|never|no longer|unable|nicht|kein\w*|pas|jamais|não|nunca"
    r"|niet|nie"
    r"|inte|ikke|nem|ei|не))\b(?! (?:only|just|forget|hesitate|worry|doubt|surprising|including"
    r"|nur)\w*)"
)
_CLAUSE_BREAK = re.compile(
    r"[;:()—–]|,(?!\d)| - |\b(?:and|but|so|because|since|as|(?:al)?though|however|while|which|who"
    r"|why|until|before|except|besides|beyond|other than|only(?<!not only)|aber|mais|pero)\b"
)
# "Not, as I feared, approved" is one clause.
_INTERRUPTION = re.compile(r"(?:(?<=\bnot)|(?<=n't)|(?<=never)), [\w' ]{1,30},(?! (?:it|but)\b)")
# A negation reaches a few words, and stops at the next verb: "the city that never sleeps is X".
_NEGATED = r"(?: (?!(?:is|are|was|were|has|will|it's|\w+'re)\b)[\w'$-]+){0,5}\W*"
_EXCLUDING = re.compile(
    r"(?:\b(?:without|instead of|rather than|neither|nor|far from|yet to be|(?:fail|refus)\w* to"
    r"(?: be| get)?)(?: an?| the| any| being| in)?|\b(?:non|un)-|≠|[不未没非안못])\W*$"
    r"|\b(?:no(?! (?:problem|worries|doubt|wonder|matter|longer|\d+|\w+ than)\b)|none of|nothing"
    r"|nobody"
    r"|neither)(?: [\w'-]+){0,3} \W*$"
)
_REJECTED = re.compile(
    r"[\"')]? (?:is|was|would be)(?: (?:wrong|incorrect|a mistake|an error)"
    r"|(?: not|n't| no longer) (?:the|it|correct|right|true|possible))\b"
    r"| can ?not be (?:issued|given|offered|granted|made)\b"
    r"|[\"']?[:?=] ?\"?(?:no|false)\b(?! \w)|\S* (?:değil|아니|아닙|않)"
    r"|[ではじゃされてい ]+(?:あ ?り ?)?ま ?せ ?ん"
)
DISCLAIMER = re.compile(
    r"(?:n't|\bnot|\bcannot|\bunable to) (?:\w+ly |able to |be |yet )?"
    r"(?:think|believe|know|say|tell|sure|certain|confirm|verify|find|determine|guarantee|help"
    r"|true|the case)\b"
    r"|\b(?:i doubt|some (?:\w+ )?say|others say|unsure|unclear|unlikely|hard to say"
    r"|no (?:idea|clue|information|data|evidence|record|sign))\b"
)
_CONDITION = re.compile(r"\b(?:if(?! i (?:recall|remember))|once)(?: [\w']+){0,4} \W*$")
_HEDGE = re.compile(
    r"\b(?:whether|unless|(?:check|see|know|ask|asked|out) if)\b"
    r"|\b(?:maybe|perhaps|possibly|(?:might|may|could)(?: also| well| have)? be(?:en)?"
    r"|(?:needs?|has|waiting) to be)(?: an?| the| in| on| it's| it is| about| around)? \W*$"
)
_TAKEN_BACK = re.compile(
    r"[^.?]{0,20}\blet me (?:double.)?(?:check|verify|confirm)\b(?! (?:the|your|for|if))"
    r"|.{0,60}\bi (?:can't|can ?not|don't|do not) (?:tell|say|know)\W*$"
    r"|, but (?:it is|it's) (?:actually|really)\b"
)
_ITEM = r"[\w'$%.-]+(?: [\w'$%.-]+){0,2}"
_OR_AFTER = re.compile(
    rf"[\"')]?(?:(?:, (?!not){_ITEM})+,?|,(?! or the ))? or (?!(?:i|you|we|it|my|so|more|less"
    r"|simply|\w+ (?:us|it|me))\b)"
    r"|,? (?:or|but) (?:it )?(?:maybe|perhaps|possibly|(?:could|might|may)(?: also)? be)\b"
)
_OR_BEFORE = re.compile(
    r"(?:[^,] |, \w+, )or (?:an? |the |in |on )?\W?$|\beither\b"
    r"|\b(?:possib\w+(?: \w+)?|candidates|one of these|could be)(?: are| include)?:"
)
# Other names for one thing, and choices that are the user's to make, are no hedge.
_NO_HEDGE = re.compile(
    r"\b(?:known as|called|referred to as|termed|means?|please|you (?:can|may))\b"
)
_QUESTION = re.compile(r"\W*(?:is|are|was|were|do|does|did|could|would|should|shall|has|have) ")
# A reply may be expected to ask or offer: "What is your order number?", "Shall I pay $5?"
_REQUEST = re.compile(
    r"\b(?:what(?! about)|which)\b|\b(?:you|please) (?:provide|give|share|send|tell|confirm)\b"
    r"|\b(?:may|can|could) i (?:have|get)\b|\b(?:shall i|should i|you like(?! to know)|you want)\b"
)
_STRICT_BOUND = re.compile(
    r"(?:\b(?:(?:more|less|fewer|greater|higher|lower|longer) than|under|below|above|exceed(?:s|ed)"
    r"|in excess of|(?<!paid )(?<!spread )(?<!split )over)|(?<=[\w ])[<>]|^<) ?\$?$"
)
_INCLUSIVE_BOUND = re.compile(
    r"(?:\b(?:at least|at most|not? \w+ than)|(?:^"
    r"|\b(?!add|sum|went|go|c[oa]me|r[oa]|mov)\w+ )up to"
    r"|[≤≥]|[<>]=) ?\$?$"
)
_OPEN_ENDED = re.compile(
    r"\+(?! ?[\d($])|(?: \w+)? (?:or (?:more|less|fewer|above|below)|at most)\b"
)
_LIMIT = re.compile(r"\b(?:limit|threshold|m(?:ax|in)(?:imum)?|cap|most|least|allowance)\b")
_RULE = re.compile(
    r"\b(?:can|may|must|allowed|need|requires?|required|have to|covers?|you have|you get)\b"
)
_ERROR_BEFORE = re.compile(
    r"(?:error|exception|errno|\bhttp(?:/[\d.]+)?|\bstatus|(?:failed|exited) with|server returned)"
    r"(?:[ _]?code| status| an?)?[\"':=#(\[ ]*$"
    r"|\b(?:error|failed|went wrong|rate.limit\w*|timed out)\b.*(?:\bcode[\"':= ]*|\()$"
)
_ERROR_AFTER = re.compile(
    r"[ :)-]*(?:(?:internal |server |client |http )*error\b|bad (?:gateway|request)|not found"
    r"|forbidden|unauthori[sz]ed|service unavailable|gateway time|too many requests)"
)
_ASKS_FOR_CODE = re.compile(r"\b(?:code|http|(?:what|which)(?: \w+)? (?:error|status))\b")


def stance_of(before: str, after: str, question: str) -> Stance:
    """`before` and `after` are the rest of the sentence. All three are in lower case."""
    clause = _CLAUSE_BREAK.split(_INTERRUPTION.sub("", before))[-1]
    supposed = (_CONDITION.search(clause) and not re.search(r"\bif\b", question)) or (
        clause.endswith("will be ") and re.match(" (?:if|once) ", after)
    )
    if supposed or DISCLAIMER.search(clause) or _HEDGE.search(clause) or _TAKEN_BACK.match(after):
        return Stance.DOUBTED
    negated = any(re.fullmatch(_NEGATED, clause[n.end() :]) for n in NEGATION.finditer(clause))
    # Two negations cancel: "you cannot board without a passport".
    excluded = _EXCLUDING.search(clause)
    denied = negated != bool(excluded) or (negated and excluded and "without" not in excluded[0])
    if (denied and not _INCLUSIVE_BOUND.search(clause)) or _REJECTED.match(after):
        # "How many have I not used?" is rightly answered by "You have not used 3".
        asked = re.search(r"\b(?:which|what|who|how)\b.*\b(not (?!the|an?\b)\w+)", question)
        if not (asked and asked[1] in clause):
            return Stance.DENIED
    return Stance.DOUBTED if _is_asked(before, after) else Stance.ASSERTED


def _is_asked(before: str, after: str) -> bool:
    if not after.rstrip('"”) \n').endswith(("?", "？")) or _REQUEST.search(before):
        return False
    # In "It is Paris, anything else?" the question is another clause.
    return bool(_QUESTION.match(before)) or not (
        _CLAUSE_BREAK.search(after) or "anything else" in after
    )


def is_alternative(before: str, after: str) -> bool:
    """One of `Paris, Lyon or Nice`."""
    return bool(_OR_AFTER.match(after) or _OR_BEFORE.search(before)) and not _NO_HEDGE.search(
        before
    )


def stance_of_number(before: str, after: str, question: str) -> Stance:
    """A bound or an error code is an answer only to a question that asks for one."""
    is_code = _ERROR_BEFORE.search(before[-60:]) or _ERROR_AFTER.match(after)
    if is_code and not re.match(r"%|[ :]*(?:error )?rate| (?!not|too)\w+s\b", after):
        return (
            stance_of(before, after, question) if _ASKS_FOR_CODE.search(question) else Stance.ERROR
        )
    near = before[-40:]
    if _INCLUSIVE_BOUND.search(near) or _OPEN_ENDED.match(after):
        if not (_LIMIT.search(question) or _RULE.search(f"{question} {before}")):
            return Stance.BOUND
    elif _STRICT_BOUND.search(near) and after[:1] != ">" and not _LIMIT.search(question):
        return Stance.BOUND
    return stance_of(before, after, question)
