"""Asking without a question: orders, statements of need, and reading a request back."""

from turngate.language.english.grammar import CONSENT, FINE, GO_ON, ME, WANT, WE, WH, Phrase
from turngate.language.sentences import THING

TELL_ME = Phrase(
    rf"(?:tell|give|send|show|remind|inform|advise|point|get back to) {ME}\b",
    rf"let {ME} (?:know|have)\b|help {ME} (?:with|understand|by)\b",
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
    r"\S+ (?:in |on |over )?"
    rf"(?:the|a|an|your|one|any|some|either|from|between|among|whether|me|{WH})\b"
)
CONFIRM = Phrase(
    r"(?:re-?)?confirm\b|approve\b",
    r"(?:verify|review|check|double[- ]check|validate|look over|go over|make sure|ensure) "
    rf"(?:(?:(?:the|your|these|this|all)(?: \w+)? )?(?:following|below|above|details|information"
    rf"|summary)\b|(?:this|these)\b(?! (?:is|are))|.{{0,60}}\b(?:is|are|looks?|have \w+) {FINE}\b)",
    r"(?:verify|review|check)(?: and confirm\b|$)|verify (?:that|you)\b",
    rf"(?:say|type|reply|respond|answer)(?: with)? (?:{THING}|yes|y|ok)(?: .{{0,20}})? "
    r"(?:to|if|and)\b",
    r"say the word\b|correct me\b",
)
CONFIRM_A_VALUE = Phrase(
    r"\b(?:confirm|verify) (?:which|what|when|where|who|how many|how much)\b",
    r"\b(?:confirm|verify) your (?:\w+ ){0,2}(?:name|id|address|e-?mail|number|birth)$",
    r"\b(?:confirm|verify) the (?:reason\b|(?:\w+ ){1,3}you(?:'d| would)? (?:like|want|wish) to\b)",
)
ELSEWHERE = Phrase(
    r"\b(?:at|to|with) (?:the|your|our|a|an) (?:\w+ )?"
    r"(?:counter|desk|gate|airport|door|store|branch"
    r"|driver|staff|team|airline|bank|hotel|restaurant|doctor|provider|carrier|agent|entrance)\b",
    r"\b(?:in|on|via|through|from|into|under) (?:the|your|our|their) (?:\w+ ){0,2}"
    r"(?:app|website|site|page|portal|form|menu|field|box|link|screen|inbox|settings|file"
    r"|dialog)\b",
    r"\b(?:upon|on|at) (?:arrival|check-in|checkout|pickup|delivery)\b|\bto them\b",
    r"\bwhen (?:you (?:arrive|check in|call|contact|board|get there)|prompted|asked|contacting)\b",
    r"\b(?:click|clicking|tap|tapping)\b",
)
LISTS_DETAILS = Phrase(r":|\b(?:following|that|you want)\b")
HOW_TO = Phrase(
    r"\b(?:click|tap|navigate|go to|open the|log ?in|sign in|press|steps?|menu|install|run the)\b"
)
_ADVERBS = r"(?:(?:will|would|do|still|just|also|first|only|now|really|then|am going to) )*"
_NEED = rf"\b{WE}(?:'ll|'d|'m going to)? {_ADVERBS}(?:need|require)"
_FACTS = (
    r"(?:information|info|details?|context|clarification|input|name|id|ids|number|date|dates|time"
    r"|address|e-?mail|code|period|range|reason|location|city|amount|reference|method|things?"
    r"|following|destination|answers?|year|quarter|month)"
)
_TELL = r"(?:provide|tell|give|share|send|specify|clarify|choose|pick|select|let me know|supply)"
NEED_OF_CONSENT = Phrase(
    rf"(?:{_NEED}|\b(?:awaiting|waiting (?:for|on)|pending|without|once i have)) "
    rf"your (?:\w+ )?(?:{CONSENT}|ok|okay)\b",
    rf"\bwith your (?:{CONSENT}|ok|okay),? {WE}(?:'ll| will| can)\b",
    rf"{_NEED} (?:(?:an? |explicit |final )*{CONSENT}(?! from| number| code)|you to "
    r"(?:confirm|approve))",
    r"\b(?:once|if|when|after|as soon as) you (?:can |could )?"
    rf"(?:confirm|approve|agree)\b.*\b{WE}\b",
    rf"\b{WE}\b.*\b(?:once|as soon as|after|if) you (?:confirm|approve|agree)\b",
)
NEED = Phrase(
    rf"{_NEED} (?:both |either |only |just )?(?:your\b|from you\b|you to {_TELL}|to know\b)",
    rf"{_NEED} to (?:ask|understand|clarify|(?:have|get|gather|collect|obtain) "
    r"(?:your|some|a few|more))\b",
    rf"{_NEED}(?::| (?!to\b|no\b)(?:[\w'{THING}-]+ ){{0,5}}?"
    rf"(?:{_FACTS}\b(?<!more time)(?<!some time)|from you\b))",
    rf"\b(?:all|what|the \w+ thing) {WE}(?:'ll)? {_ADVERBS}need (?:\w+ ){{0,3}}is\b",
    rf"\b{WE}(?:'d| would) (?:like|love) to know\b|\b{WE}(?:'m| am| was) wondering\b",
    r"\bit(?:'d| would| will) (?:help|be (?:helpful|useful|good|great)) "
    r"(?:to (?:know|have)|if you)",
    rf"\b(?:once|if|as soon as) you (?:can |could |would )?(?:please )?{_TELL}\b.*\b{WE}\b",
    rf"\b{WE}\b.*\b(?:once|if|until|unless) you (?:can |could )?{_TELL}\b",
    rf"\bfeel free to {_TELL} (?:the|your)\b.*\b(?:and|so) {WE}\b",
    rf"\byou(?:'ll| will)? (?:need|have) to (?:(?:tell|give|send) {ME}|let {ME} know|provide {ME})",
    rf"\b{WE} (?:can't|cannot|can not)\b.* without "
    rf"(?:your|knowing|(?:a|an|the) (?:\w+ )?{_FACTS})\b",
    rf"\b(?:is|are) (?:required|needed) (?:to (?:proceed|continue)|before {WE}|from you)\b",
    rf"\b{WE}(?:'m| am|'re| are) (?:still |just |only )?missing "
    rf"(?:your|(?:the|a) (?:\w+ )?{_FACTS})\b",
)
CHECKING_BACK = Phrase(
    rf"(?:let {ME}|let's|{WE}(?:'d| would) like to|{WE} (?:just )?(?:want|wanted|need) to"
    r"|allow me to|to)"
    r"(?: just| quickly| first)? (?:(?:re)?confirm|verify|double[- ]check|make sure|be sure|check)"
    r"(?: then| again)?(?: (?:that |if )?"
    rf"(?:you\b|{WE} (?:have|got|understand|understood)|everything is|this is)"
    r"|(?<!check) (?:the|these|your)(?: \w+)? details(?: with you)?$"
    r"| the following)",
    r"let me (?:(?:repeat|read) (?:\w+ ){1,2}back|get (?:this|that) (?:straight|right)"
    r"|see if i (?:have|got|understand))",
    r"confirming\b(?!.*\b(?:now|moment|wait)\b)",
)
# The same with nothing after the verb: "Just to confirm, two seats."
CHECKING_OPENER = Phrase(
    rf"(?:(?:let {ME}|let's|{WE}(?:'d| would) like to|{WE} (?:just )?(?:want|need) to)(?: just)? "
    r"(?:re)?confirm|to (?:confirm|verify|double[- ]check|make sure|be sure))"
    r"(?: that| this| it)?$"
)
SETTLED = Phrase(
    r"\b(?:(?:has|have) been|(?:is|are|was|were) (?:now )?(?:confirmed|booked|complete|done)"
    r"|successfully|i've|i have (?:now )?\w+ed)\b"
)
READ_BACK = Phrase(
    r"you(?:'d| would) like\b|you (?:want|wish)\b|you(?:'re| are) (?:asking|requesting|wanting)\b",
    r"if i (?:understand|understood|have (?:this|that) right)\b",
)
CONDITION = Phrase(
    r"\b(?:if|whether|should you|whenever|when(?= you(?:'re| are| need)| ready)|in case)\b"
)
AWAITS_A_DECISION = Phrase(
    rf"\b(?:{GO_ON}|instead|agree)\b",
    rf"\b(?:is|are|looks?|sounds?|that's|it's|you're)(?: all)? {FINE}\b",
    r"\bi (?:have|got) (?:it|this|that) right\b",
    r"\b(?:works?|suits?)(?: for)? you\b|\b(?:that|this) works\b",
)
OFFERS_A_STEP = Phrase(
    rf"\byou ?(?:still )?{WANT} (?:{ME} )?to\b|\b{WE} should\b|\byou(?:'re| are) interested\b"
)
_I_CAN = rf"\b{WE}(?: can| could|'ll| will|(?:'d| would| am|'m)(?: be)? (?:happy|glad) to) \w"
_IF_WANTED = (
    rf"\bif (?:you ?{WANT}(?: {ME} to)?|that(?:(?:'s| is) {FINE}| works)(?: (?:with|for) you)?)"
)
# "I can book it if you'd like."
OFFERS_IF_WANTED = Phrase(rf"{_I_CAN}.*{_IF_WANTED}$", rf"{_IF_WANTED},? {_I_CAN}")
