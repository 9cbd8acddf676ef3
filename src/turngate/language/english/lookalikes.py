"""What only looks like asking: closers, small talk, and reported or rhetorical questions."""

from turngate.language.english.grammar import ME, Phrase

OPTIONAL = Phrase(
    r"\b(?:just|feel free|hesitate|ever|any ?time|later|future|again|anything|any|else|more|further"
    r"|other|another|additional|also|change your mind)\b"
)
# With `OPTIONAL`, marks an offer on top of the answer, which the task does not wait for.
EXTRA = Phrase(r"\b(?:too|as well|help|assist|explain|elaborate|details?)\b")
SOME_DAY = Phrase(r"\b(?:ever|later|in the future|change your mind|any ?time|next time)\b")
IF_EVER = Phrase(
    r"\b(?:if|should) you (?:ever\b|change your mind|(?:have|need|require) (?:anything|any "
    r"(?:other|more|further|questions)|further|more help|additional))",
    r"\b(?:in the future|next time)\b",
)
SMALL_TALK_REQUEST = Phrase(
    rf"(?:give {ME}) (?:a|one|just|some|a few) (?:\w+ )?"
    r"(?:moment|minute|second|sec|time|bit|while)",
    rf"(?:let {ME} know|tell {ME}) (?:how (?:it|that|things|everything) (?:goes|go|went|turns)"
    r"|what you think|your thoughts|any ?time|how (?:else )?(?:i|we) (?:can|may) (?:\w+ )?"
    r"(?:help|assist|be of)"
    r"|what else|of any|about any)",
    r"(?:share|provide|give|send|leave)(?: us| me)? (?:your |any )?feedback\b|say (?:hello|hi)\b",
)
ANYTHING_ELSE = Phrase(
    r"\b(?:any ?thing|some ?thing|what|how|nothing) (?:else|more|further|different)\b",
)
MORE_HELP = Phrase(
    r"\b(?:any|other|more|further|additional) (?:(?:other|more|further) )?"
    r"(?:questions?|help|assistance|concerns?|requests?|queries|inquiries|thing|way)\b",
)
# "Anything else I should add before I send it?" is about the work in hand.
STILL_AT_WORK = Phrase(
    r"\b(?:i|we) (?:should|must) (?!help|assist|do\b)|\b(?:remember|recall|happened)\b|\bfirst$",
    r"\bbefore (?:i|we) (?!go$|leave|end|finish|wrap|let you|say|close)",
    r"\bwhat else (?:was|were|did|does|has|had)\b",
    r"(?<!all),? or something (?:else|different)$",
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
    """a all am an and any anything are ask assist assistance at be can could did do does done
    else ever everything finished for from further get have hello help helping here hi how i i'll
    if in is it like may me moment more my need needed needing needs now of offer ok okay on other
    our please provide question questions require required right serve service services set shall
    should sir so some something still support that that's the then there things this to
    today tonight us want was way we what what's will wish with would you you'd you'll you're your
    yet madam additional again another thing furthermore anymore
    able let know useful""".split()  # noqa: SIM905
)
GENERAL_OFFER = Phrase(
    r"\b(?:help|helping|assist|assistance|serve|anything|else|further|questions?)\b",
    r"\b(?:of|more|other|additional) services?\b|\b(?:you|we) (?:all )?(?:done|finished)\b",
    r"\b(?:(?:that|that's|this) (?:will )?(?:be )?|it be )(?:all|it|everything)\b(?! (?:right|ok))",
    r"\bdo for you\b|\b(?:need|want|like) (?:any )?more$|\ball set$",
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
MUSING = Phrase(r"(?:actually|hmm+|wait|on reflection|or maybe|or perhaps)\b")
