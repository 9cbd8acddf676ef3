"""How English asks, as patterns over a lower-case sentence. They are compiled on first use."""

import re
from functools import cached_property

from turngate.grading.sentences import THING


class Phrase:
    def __init__(self, *alternatives: str) -> None:
        self._source = "|".join(alternatives)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def within(self, words: str) -> bool:
        return self.pattern.search(words) is not None

    def opens(self, words: str) -> bool:
        return self.pattern.match(words) is not None


_WH = r"(?:what|which|when|where|who|whom|whose|why|how)"
_AUXILIARY = r"(?:do|does|did|is|are|was|were|am|have|has|can|could|shall|should|will|would|may)"
_I = r"(?:i|we)"
_ME = r"(?:me|us)"
_WANT = r"(?:want|wish|prefer|(?:would|'d) (?:like|prefer|rather)|like)"
_FINE = (
    r"(?:correct|right|accurate|ok|okay|alright|all right|fine|good|acceptable|in order|suitable)"
)
_GO_ON = r"(?:proceed|go ahead|continue|move forward|confirm|finali[sz]e)"
_CONSENT = r"(?:confirmation|approval|permission|consent|go-ahead|sign-off|authori[sz]ation)"

# --- The parts of a sentence

CLAUSE_BREAK = Phrase(
    r"[,;:(—–…] ?| -+ |\.\.+ ?",
    rf" (?=(?:and|but|so|or|then) (?:please|kindly|{_AUXILIARY} (?:i|we|you|there|that|it)|{_WH})\b)",
    r" (?=(?:and|but|so|or|then) (?:confirm|tell me|let me know)\b)",
    r"(?<!you)(?<!and)(?<!but)(?<! so)(?<! or) (?=please \w)",
)
LEAD_IN = Phrase(
    r"^\W*(?:(?:and|but|so|or|then|also|now|first|next|finally|just|simply|ok|okay|alright|sure"
    r"|great|well|yes|sorry|thanks|otherwise|additionally|maybe|perhaps|please|pls|kindly)\b\W*)*"
)

# --- Questions, known by their word order when the question mark is missing

INVERSION = Phrase(
    r"(?:do|did|are|would|will|can|could|have|don't|won't|wouldn't) you\b",
    r"(?:shall|should|can|could|may|do|did) (?:i|we)\b|am i\b",
    r"(?:is|was|does|would|will|isn't) (?:there|that|this|it|everything)\b",
    r"are (?:there|these|those)\b",
    rf"(?:(?:at|on|in|for|from|to|with|by) )?{_WH}(?: (?!i\b|we\b|you\b)[\w'-]+){{0,5}}? "
    rf"{_AUXILIARY} (?:you|i|we)\b",
    rf"{_WH}(?:'s| is| are| will be) your\b|(?:how|what) about\b",
)
# After a comma these could be relative clauses, so they count only at the start of a sentence.
OPENING_INVERSION = Phrase(
    r"(?:what|where|when|who)(?:'s| is| are| will be) the\b(?!.*:)",
    r"(?:which|what|how many|how much)(?: \w+){1,3} (?:works?|suits?)(?: best)?(?: for)? you$",
)
OPEN_QUESTION = Phrase(rf"(?:(?:at|on|in|for|from|to|with|by|under) )?{_WH}\b(?! about\b)")
# "When it is ready, shall I send it?" does not ask when.
SUBORDINATE = Phrase(r"(?:when|where) (?:i|we|you|it|they|the|that|this)\b|which (?:is|means)\b")
ASKS_FOR_A_VALUE = Phrase(
    rf"(?:can|could|may|might) {_I} (?:please )?(?:have|get|know|ask|take|see)\b",
    r"(?:can|could|would|will) you\b(?! (?:please |kindly |just )?"
    r"(?:confirm|approve|like|want|be (?:interested|happy|ok)|care|prefer))",
    r"(?:do|did) you (?:have|know|remember|happen)\b",
)
YES_OR_NO = Phrase(
    rf"(?:shall|should|can|could|may|must|do) {_I}\b",
    rf"(?:(?:do|did|would|will) you (?:still |also |really )?)?(?:{_WANT}|mean|need me|care to)\b",
    r"(?:are you |you(?:'re| are) )?(?:sure|certain|ready|happy|interested|ok|okay|good)\b",
    r"(?:do|can|could|would|will) you (?:please |kindly |just )?(?:agree|accept|approve|confirm)",
    rf"(?:is|are|was|does|do|did|would|will|have|am|all|everything|that|sounds?|looks?)\b.*\b"
    rf"(?:{_FINE}|correctly|work|suit|what you (?:want|meant|need))",
    rf"(?:{_FINE}|{_GO_ON}|agreed|yes|no|isn't it|is that it)\b",
    r"(?:how|what) about\b|how does (?:that|this|it) (?:sound|look)",
)

# --- "or": a choice, or a part of the thing asked for

NO_CHOICE = Phrase(
    r"\bor (?:not|no|more|less|fewer|later|earlier|newer|older|so|above|below|higher|lower)$",
    r"\b\d\S* (?:\w+ )?or (?:more|less|fewer|later|earlier|newer|older|above|below|higher|lower)\b",
    r"\b(?:on|at) or (?:before|after|above|below)\b|\byes or no\b|\band/or\b|\bone or more\b",
    r"\bwhether or not\b|\([^()]*\)",
)
NEW_CLAUSE_AFTER_OR = Phrase(
    r"(?:^|[;—–] ?|, )or\b",
    rf"\bor (?:{_AUXILIARY} (?:i|we|you|there|it|that)|rather|instead|just|only|wait|all|every)\b",
    r"\bor (?:the|a|an|those|these)\b",
    r"\bor (?!(?:in|on|at|by|from|for|to|with|have|has|are|is|were|\w+ed|\w+ing)\b)\w+ "
    r"(?:it|them|the|a|an|your|this|that)\b",
)
OR_INSIDE_A_DESCRIPTION = Phrase(
    r"\b(?:that|which|who) (?!one\b|or\b)(?:is|are|was|were|has|have|had|\w+ed|contain|mention"
    r"|include|match|lack|fail|need|show|\w+n't)\w*\b.*\bor\b",
    r"\b(?:whose|where|marked|flagged|tagged|labell?ed|containing|mentioning|matching)\b.*\bor\b",
    r"\b(?:any|all|every|each)(?: the)? (?:[\w-]+,? ){1,3}or [\w-]+ \w",
)

# --- Requests that are not worded as questions

TELL_ME = Phrase(
    rf"(?:tell|give|send|show|remind|inform|advise|point|get back to) {_ME}\b",
    rf"let {_ME} (?:know|have)\b|help {_ME} (?:with|understand|by)\b",
)
INFORM = Phrase(
    r"(?:provide|specify|clarify|indicate|supply|elaborate|advise)\b",
    rf"(?:reply|respond|answer)(?: back)? (?:with|{THING}|yes|y\b)",
)
# Just as often these tell the user how to do something elsewhere.
HAND_OVER = Phrase(
    r"(?:choose|select|pick(?! (?:\w+ )?up)|enter|input|type|share|send|give|upload|attach|paste"
    r"|state|name|list|mention|describe|explain|identify|define|suggest|decide|say|tell|answer"
    r"|rephrase|repeat|resend|re-enter) (?!of\b|is\b|was\b|has\b)"
)
# With no "please", only what follows tells the order "share the id" from "share price rose".
BARE_ORDER = Phrase(
    rf"\S+ (?:in |on )?(?:the|a|an|your|one|any|some|either|from|between|among|whether|me|{_WH})\b"
)
CONFIRM = Phrase(
    r"(?:re-?)?confirm\b|approve\b",
    r"(?:verify|review|check|double[- ]check|validate|look over|go over|make sure|ensure)\b.{0,40}"
    rf"\b(?:following|below|above|details|information|info|summary|this|these|{_FINE})\b",
    r"(?:verify|review|check)(?: and confirm\b|$)|verify (?:that|you)\b",
    rf"(?:say|type|reply|respond|answer)(?: with)? (?:{THING}|yes|y|ok)(?: .{{0,20}})? (?:to|if|and)\b",
    r"say the word\b|correct me\b",
)
ELSEWHERE = Phrase(
    r"\b(?:at|to|with) (?:the|your|our|a|an) (?:\w+ )?(?:counter|desk|gate|airport|door|store|branch"
    r"|driver|staff|team|airline|bank|hotel|restaurant|doctor|provider|carrier|agent|entrance)\b",
    r"\b(?:in|on|via|through|from|into|under) (?:the|your|our|their) (?:\w+ ){0,2}"
    r"(?:app|website|site|page|portal|form|menu|field|box|link|screen|inbox|settings|file|dialog)\b",
    r"\b(?:upon|on|at) (?:arrival|check-in|checkout|pickup|delivery)\b|\bto them\b",
    r"\bwhen (?:you (?:arrive|check in|call|contact|board|get there)|prompted|asked|contacting)\b",
    r"\b(?:click|clicking|tap|tapping)\b",
)
HOW_TO = Phrase(
    r"\b(?:click|tap|navigate|go to|open the|log ?in|sign in|press|steps?|menu|install|run the)\b"
)
POLITE = Phrase(r"\b(?:please|pls|kindly)\b")

_ADVERBS = r"(?:(?:will|would|do|still|just|also|first|only|now|really|then|am going to) )*"
_NEED = rf"\b{_I}(?:'ll|'d|'m going to)? {_ADVERBS}(?:need|require)"
NEED_OF_CONSENT = Phrase(
    rf"(?:{_NEED}|\b(?:awaiting|waiting (?:for|on)|pending|with|without|have|get)) "
    rf"your (?:\w+ )?(?:{_CONSENT}|ok|okay)\b",
    rf"{_NEED} (?:(?:an? |explicit |final )*{_CONSENT}(?! from| number| code)|you to (?:confirm|approve))",
    rf"\b(?:once|if|when|after|as soon as) you (?:can |could )?(?:confirm|approve|agree)\b.*\b{_I}\b",
    rf"\b{_I}\b.*\b(?:once|as soon as|after|if) you (?:confirm|approve|agree)\b",
)
_FACTS = (
    r"(?:information|info|details?|context|clarification|input|name|id|ids|number|date|dates|time"
    r"|address|e-?mail|code|period|range|reason|location|city|amount|reference|method|things?"
    r"|following|destination|answers?|year|quarter|month)"
)
_TELL = r"(?:provide|tell|give|share|send|specify|clarify|choose|pick|select|let me know|supply)"
NEED = Phrase(
    rf"{_NEED} (?:both |either |only |just )?(?:your\b|from you\b|you to {_TELL}|to know\b)",
    rf"{_NEED} to (?:ask|understand|clarify|(?:have|get|collect|obtain) (?:your|some|a few|more))\b",
    rf"{_NEED}(?::| (?!to\b|no\b)(?:[\w'{THING}-]+ ){{0,5}}?(?:{_FACTS}\b(?<!more time)(?<!some time)|from you\b))",
    rf"\b(?:all|what|the \w+ thing) {_I}(?:'ll)? {_ADVERBS}need (?:\w+ ){{0,3}}is\b",
    rf"\b{_I}(?:'d| would) (?:like|love) to know\b|\b{_I}(?:'m| am| was) wondering\b",
    r"\bit(?:'d| would| will) (?:help|be (?:helpful|useful|good|great)) (?:to (?:know|have)|if you)",
    rf"\b(?:once|if|as soon as) you (?:can |could |would )?(?:please )?{_TELL}\b.*\b{_I}\b",
    rf"\b{_I}\b.*\b(?:once|if|until|unless) you (?:can |could )?{_TELL}\b",
    rf"\byou(?:'ll| will)? (?:need|have) to (?:(?:tell|give|send) {_ME}|let {_ME} know|provide {_ME})",
    rf"\b{_I} (?:can't|cannot|can not)\b.* without (?:your|knowing|(?:a|an|the) (?:\w+ )?{_FACTS})\b",
    rf"\b(?:is|are) (?:required|needed) (?:to (?:proceed|continue)|before {_I}|from you)\b",
    rf"\b{_I}(?:'m| am|'re| are) (?:still |just |only )?missing (?:your|(?:the|a) (?:\w+ )?{_FACTS})\b",
)
CHECKING_BACK = Phrase(
    rf"(?:let {_ME}|let's|{_I}(?:'d| would) like to|{_I} (?:just )?(?:want|wanted|need) to|allow me to|to)"
    r"(?: just| quickly| first)? (?:(?:re)?confirm|verify|double[- ]check|make sure|be sure|check)"
    rf"(?: (?:that |if )?(?:you\b|{_I} (?:have|got|understand|understood)|everything is|this is)"
    r"| (?:the|these|your)(?: \w+)? (?:following|details)\b(?! (?:in|with|for you|first|now))"
    r"| the following)",
    r"let me (?:get (?:this|that) (?:straight|right)|see if i (?:have|got|understand))",
    r"confirming\b(?!.*\b(?:now|moment|wait)\b)",
)
# The same with nothing after the verb: "Just to confirm, two seats."
CHECKING_OPENER = Phrase(
    rf"(?:(?:let {_ME}|let's|{_I}(?:'d| would) like to|{_I} (?:just )?(?:want|need) to)(?: just)? "
    r"(?:re)?confirm|to (?:confirm|verify|double[- ]check|make sure|be sure))"
    r"(?: that| this| it)?$"
)
READ_BACK = Phrase(
    r"you(?:'d| would) like\b|you (?:want|wish)\b|you(?:'re| are) (?:asking|requesting|wanting)\b",
    r"if i (?:understand|understood|have (?:this|that) right)\b",
)

# --- What only looks like asking

CONDITION = Phrase(r"\b(?:if|should you|whenever|when(?= you(?:'re| are| need)| ready)|in case)\b")
AWAITS_A_DECISION = Phrase(
    rf"\b(?:{_GO_ON}|instead|agree)\b",
    rf"\b(?:is|are|looks?|sounds?|that's|it's|you're)(?: all)? {_FINE}\b",
    r"\b(?:works?|suits?)(?: for)? you\b|\b(?:that|this) works\b",
)
OFFERS_A_STEP = Phrase(
    rf"\byou ?(?:still )?{_WANT} (?:{_ME} )?to\b|\b{_I} should\b|\byou(?:'re| are) interested\b"
)
OPTIONAL = Phrase(
    r"\b(?:just|feel free|hesitate|ever|any ?time|later|future|again|anything|any|else|more|further"
    r"|other|another|additional|also|change your mind)\b"
)
SMALL_TALK_REQUEST = Phrase(
    rf"(?:give {_ME}) (?:a|one|just|some|a few) (?:\w+ )?(?:moment|minute|second|sec|time|bit|while)",
    rf"(?:let {_ME} know|tell {_ME}) (?:how (?:it|that|things|everything) (?:goes|go|went|turns)"
    r"|what you think|your thoughts|any ?time|how (?:else )?(?:i|we) (?:can|may) (?:\w+ )?(?:help|assist|be of)"
    r"|what else|of any|about any)",
    r"(?:share|provide|give|send|leave)(?: us| me)? (?:your |any )?feedback\b|say (?:hello|hi)\b",
)
ANYTHING_ELSE = Phrase(
    r"\b(?:any ?thing|some ?thing|what|how|nothing) (?:else|more|further)\b",
    r"\b(?:any|other|more|further|additional) (?:(?:other|more|further) )?"
    r"(?:questions?|help|assistance|concerns?|requests?|queries|inquiries|thing|way)\b",
)
# "Anything else I should add before I send it?" is about the work in hand.
STILL_AT_WORK = Phrase(
    r"\b(?:should|before|first|instead|include|included|add|added|must)\b",
    r"\b(?<!questions )(?<!help )or (?:some|any) ?thing\b",
)
SMALL_TALK = Phrase(
    r"how (?:are you|have you been|is your day|'s your day|is it going)(?: doing| going| today)*$",
    r"how's (?:it going|your day)|what's (?:up|on your mind)|what brings you\b",
    r"(?:does|did) (?:that|this) (?:help|make sense|answer|clarify|clear)\b|makes? sense$",
    r"(?:was|is) (?:that|this) (?:helpful|useful)\b|who knew\b|guess what\b|isn't (?:that|it) \w+$",
    r"what (?:would you like|do you want) to (?:know|talk about|do today)(?: today)?$",
)
# A question made of these words alone offers help in general. It names nothing to decide.
GENERAL_WORDS = frozenset(
    """a all am an and any anything are ask assist assistance at be can could day did do does done
    else ever everything finished for from further get have hello help helping here hi how i i'll
    if in is it like may me moment more my need needed needing needs now of offer ok okay on other
    our please provide question questions require required right serve service services set shall
    should sir so some something still support that that's the then there things this time to
    today tonight us want was way we what what's will wish with would you you'd you'll you're your
    yet madam additional""".split()  # noqa: SIM905
)
GENERAL_OFFER = Phrase(
    r"\b(?:help|helping|assist|assistance|serve|services?|anything|else|further|questions?)\b",
    r"\b(?:that|that's|this|it|you|we) (?:be )?(?:all|it|everything|done|finished)(?! (?:right|ok))\b",
    r"\bdo for you\b|\b(?:need|want|like) (?:any )?more$|^all set$",
)
EXAMPLES_FOLLOW = Phrase(
    r"\b(?:you (?:can|could|might|may)(?: \w+){0,2} ask|try asking|ask (?:me|yourself|your|them)"
    r"|questions (?:like|such as|to (?:ask|consider))|(?:example|sample|asked|common|interview"
    r"|survey|quiz|discussion) questions|faqs?)\b"
)
REPORTED = Phrase(
    r"(?:q\d*|question \d*|subject|title|your question(?: was)?) ?:",
    r"(?:you|they|he|she|the \w+) (?:asked|wrote|said|asks)(?: me)?[,:]",
    r"you (?:might|may) (?:be )?(?:wonder|ask)",
)
ANSWERS_ITSELF = Phrase(
    r"(?:because|well,|simply|simple\b|easy\b|in short|mostly|mainly|largely|basically"
    r"|essentially|it(?:'s| is) because|(?:it|this|that) means|the (?:short )?(?:answer|reason) is"
    r"|a:|answer:|yes\b(?! ?(?:or|/))|no,|not (?:quite|really|exactly)|absolutely|of course)"
)
TEASER = Phrase(
    r"(?:(?:and|but|so) )?(?:why|how|why not|how so|the (?:(?:good|bad|best|main|short) )?"
    r"(?:result|reason|cause|catch|answer|verdict|news|part|problem|fix|upshot|takeaway|culprit))$",
    r"did you know (?:that|you)\b",
)
PERSONAL = Phrase(r"\b(?:you|your|i|me|my)\b")
SOME_DAY = Phrase(r"\b(?:ever|later|in the future|change your mind|any ?time|next time)\b")
IF_EVER = Phrase(
    r"\b(?:if|should) you (?:ever\b|change your mind|(?:have|need|require) (?:anything|any "
    r"(?:other|more|further|questions)|further|more help|additional))",
    r"\b(?:in the future|next time)\b",
)
SETTLED = Phrase(
    r"\b(?:(?:has|have) been|(?:is|are|was|were) (?:now )?(?:confirmed|booked|complete|done)"
    r"|successfully|i've|i have (?:now )?\w+ed)\b"
)
LISTS_DETAILS = Phrase(r":|\b(?:following|that|you want)\b")
CONFIRM_A_VALUE = Phrase(
    r"\b(?:confirm|verify) (?:which|what|when|where|who|how many|how much)\b",
    r"\b(?:confirm|verify) your (?:\w+ ){0,2}(?:name|id|address|e-?mail|number|birth)$",
)
