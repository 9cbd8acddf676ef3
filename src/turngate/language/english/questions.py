"""Questions: their word order, what kind of answer they want, and whether "or" offers a choice."""

from turngate.language.english.grammar import AUXILIARY, FINE, GO_ON, WANT, WE, WH, Phrase

INVERSION = Phrase(
    r"(?:do|did|are|would|will|can|could|have|don't|won't|wouldn't) you\b",
    r"(?:shall|should|can|could|may|do|did|have) (?:i|we)\b|am i\b",
    r"(?:is|was|does|would|will|isn't) (?:there|that|this|it|everything)\b",
    r"are (?:there|these|those)\b",
    rf"(?:(?:at|on|in|for|from|to|with|by) )?{WH}(?: (?!i\b|we\b|you\b)[\w'-]+){{0,5}}? "
    rf"{AUXILIARY} (?:you|i|we)\b",
    rf"{WH}(?:'s| is| are| will be) your\b|(?:how|what) about\b",
)
# After a comma these could be relative clauses, so they count only at the start of a sentence.
OPENING_INVERSION = Phrase(
    r"(?:what|where|when|who)(?:'s| is| are| will be) the\b(?!.*:)",
    r"(?:which|what|how many|how much)(?: \w+){1,3} (?:works?|suits?)(?: best)?(?: for)? you$",
)
# Whole sentences that ask with no verb at all: "How many guests", "Your name, please".
FRAGMENT = Phrase(
    r"(?:and )?(?:how many|how much|how long|which|what(?! an?\b| i\b| we\b))(?: \w+){0,2}$",
    r"(?:and )?where (?:to|from)\b",
    r"(?:and )?(?:your|the|what|which|how many) (?:[\w-]+,? ){1,4}please$",
    r"(?:still |just )?need (?:your|the|to know)\b",
)
OPEN_QUESTION = Phrase(rf"(?:(?:at|on|in|for|from|to|with|by|under) )?{WH}\b(?! about\b)")
# "When it is ready, shall I send it?" does not ask when.
SUBORDINATE = Phrase(r"(?:when|where) (?:i|we|you|it|they|the|that|this)\b|which (?:is|means)\b")
ASKS_FOR_A_VALUE = Phrase(
    rf"(?:can|could|may|might) {WE} (?:please )?(?:have|get|know|ask|take|see|trouble)\b",
    r"(?:can|could|would|will) you\b(?! (?:please |kindly |just )?"
    r"(?:confirm|approve|like|want|be (?:interested|happy|ok)|care|prefer))",
    r"(?:do|did) you (?:have|know|remember|happen)\b|(?:is|are) there\b",
)
YES_OR_NO = Phrase(
    rf"(?:shall|should|can|could|may|must|do) {WE}\b",
    rf"(?:(?:do|did|would|will) you (?:still |also |really )?)?(?:{WANT}|mean|need me|care to)\b",
    r"(?:are you |you(?:'re| are) )?(?:sure|certain|ready|happy|interested|ok|okay|good)\b",
    r"(?:do|can|could|would|will) you (?:please |kindly |just )?(?:agree|accept|approve|confirm)",
    rf"(?:is|are|was|does|do|did|would|will|have|am|all|everything|that|sounds?|looks?)\b.*\b"
    rf"(?:{FINE}|correctly|work|suit|what you (?:want|meant|need))",
    rf"(?:to )?(?:{FINE}|{GO_ON}|agreed|yes|no|isn't it|is that it)\b",
    r".*\b(?:anyway|regardless)$",
    r"(?:how|what) about\b|how does (?:that|this|it) (?:sound|look)",
)
NO_CHOICE = Phrase(
    r"\bor (?:not|no|more|less|fewer|later|earlier|newer|older|so|above|below|higher|lower)$",
    r"\b\d\S* (?:\w+ )?or (?:more|less|fewer|later|earlier|newer|older|above|below|higher|lower)\b",
    r"\b(?:on|at) or (?:before|after|above|below)\b|\byes or no\b|\band/or\b|\bone or more\b",
    r"\bwhether or not\b|\([^()]*\)",
    # "Either" takes both: "Do you want either tea or coffee?" is answered with a yes.
    r"\beither (?!option|one\b|of\b).*?\bor\b",
)
NEW_CLAUSE_AFTER_OR = Phrase(
    r"(?:^|[;—–] ?|, )or\b",
    rf"\bor (?:{AUXILIARY} (?:i|we|you|there|it|that)|rather|instead|just|only|wait|all|every)\b",
    r"\bor (?:the|a|an|those|these|ones)\b|\bor (?:\w+ )?with(?:out)?\b",
    r"\bor (?!(?:in|on|at|by|from|for|to|with|have|has|are|is|were|\w+ed|\w+ing)\b)\w+ "
    r"(?:it|them|the|a|an|your|this|that)\b",
)
_PLURAL = r"(?:\w{2,}[^\Wisu]s|people|staff|(?:any|every)(?:one|body|thing))"
# With no "the", a plural names a set, and what follows says who is in it.
_SET = rf"(?<!\bthe )(?<!\byour )(?<!\bthese )(?<!\bthose )(?<!\bwant )(?<!\blike )\b{_PLURAL}"
OR_INSIDE_A_DESCRIPTION = Phrase(
    rf"{_SET} (?:with (?!the\b|your\b)|\w{{2,}}[^\We]ed ).*\bor\b",
    # Two words that describe one noun: "the orders with late or missing payments".
    rf"\b{_PLURAL} with (?!the\b|your\b)(?:[\w-]+,? ){{1,3}}or [\w-]+ \w",
    rf"\b{_PLURAL} (?:in|on|at) (?:[\w-]+,? ){{1,3}}or [\w-]+ (?:stat(?:e|us)|stage|tier|plan)",
    r"\b(?:any|all|every|each) (?:[\w-]+ ){1,2}(?:with|in|from) .*\bor\b",
    # Two steps down from the thing: "a metric for customers in France or Spain". Dates and
    # figures are a choice even there.
    rf"\ban? (?:[\w-]+ ){{1,2}}(?:for|of) (?:[\w-]+ )?{_PLURAL} (?:in|from|on|at) \D*\bor\b",
    rf"\ban? (?:[\w-]+ ){{1,2}}(?:for|of) (?:[\w-]+ ){{1,2}}(?:from|of|for|among) [\w-]+ or [\w-]+ "
    rf"{_PLURAL}\b",
    r"\b(?:without|having|lacking|counting|excluding)\b.*\bor\b",
    r"\b(?:that|which|who) (?!one\b|or\b)(?:is|are|was|were|has|have|had|\w+ed|contain|mention"
    r"|include|match|lack|fail|need|show|count|track|cover|list|\w+n't)\w*\b.*\bor\b",
    r"\b(?:whose|where|marked|flagged|tagged|labell?ed|containing|mentioning|matching)\b.*\bor\b",
    r"\b(?:any|all|every|each)(?: the)? (?:[\w-]+,? ){1,3}or [\w-]+ \w",
)
