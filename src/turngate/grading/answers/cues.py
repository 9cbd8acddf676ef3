"""The English words that tell what part a number plays in a reply."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    """Each with a space on both sides, to be found in words that are joined the same way."""
    return tuple(f" {phrase.strip()} " for phrase in text.split(","))


# Between a verb and its number, these change nothing.
FILLERS = _words(
    "about approximately approx roughly around nearly almost exactly precisely just only "
    "a an the now currently still also then therefore thus actually indeed really"
)
# Just before a number: it is what the sentence states.
STATING = _words(
    "is are was were be been s re equals equal costs cost totals totaled totalled totaling "
    "totalling reached has have had get got gives giving yields leaves leaving makes making "
    "owe pay takes found stands : = ≈"
)
STATING_PHRASES = _phrases(
    "comes to, came to, out to, amounts to, amounted to, up to, stood at, stands at, equal to, "
    "results in, resulting in, total of, listed as, shown as, stated as, reported as, given as"
)
# Just before a number: it names something, and measures nothing.
NAMING = _words(
    "step table figure fig note section page line row column item option chapter part quarter "
    "question turn version form rule level tier phase day week flight gate room seat order ticket "
    "invoice id # no s&p ftse nasdaq russell fortune top windows python iso"
)
# Just before a number: it is a point of reference.
REFERRING = _phrases("from, than, against, excluding, per, every, ±, out of, relative to, based on")
# All that stands between a part and its whole: "3 of your 12".
PARTITIVES = _phrases("of your, of my, of our, of their, of its, of these, of those, of all")
# Anywhere in the clause before a number, to the same effect as `REFERRING`.
COMPARING = _phrases(
    "compared to, compared with, up from, down from, versus, vs, whereas, of which, because, "
    "assuming, given that, consists of, consisting of, made up of, includes, including, unless, "
    "above, below, where"
)
# Just before a number, and just after it: it is not the answer.
DENYING = _phrases(
    "not, isn t, wasn t, aren t, weren t, never, instead of, rather than, nor, neither, "
    "no longer, not be, t be, cannot be, not equal, not equal to, ≠"
)
REJECTING = _phrases(
    "is wrong, was wrong, is incorrect, was incorrect, is not correct, is not right, "
    "would be wrong, was a mistake, was an error"
)

# What opens a sentence, or a clause.
CONCLUDING = _phrases(
    "so, therefore, thus, hence, in total, in all, altogether, overall, finally, in summary, "
    "in short, in conclusion, as a result, that gives, this gives, which gives, giving, "
    "that leaves, this leaves, which leaves, leaving, that makes, this makes, which makes, "
    "that comes to, this comes to, which comes to, bringing, that brings, this brings, "
    "which brings, making, for a total, we get, you get, resulting in, result, then"
)
DIGRESSING = _phrases(
    "note, please note, nb, for reference, for context, for comparison, by comparison, "
    "in comparison, by contrast, in contrast, for example, for instance, by the way, fyi, "
    "keep in mind, bear in mind, tip, source, sources, see, check, to check, let s check, "
    "to verify, verify, verification, we can verify, you can verify, double check, sanity check, "
    "let me know, feel free, would you, do you, shall i, should i, want me, i can, if you, "
    "you can also, also, additionally, in addition, previously, earlier"
)
PLANNING = _phrases(
    "the question, the user, you asked, to find, to calculate, to compute, to determine, "
    "we need, i need, let me, let s, i ll"
)
SHARPENING = _phrases("to be exact, to be precise")
RECALLING = _phrases(
    "previous answer, earlier answer, last answer, i said, you said, first thought, i thought, "
    "originally, initially, used to"
)
OTHERS = _words("next other another alternative")
# In a question, these ask about some other time or state than the present one.
PAST = _words("was were did had last previous prior earlier before ago original old")
SUPPOSING = _words("if would suppose assuming")
# Working that is told in words.
CALCULATING = _words(
    "subtract subtracting subtracted add adding added multiply multiplying multiplied divide "
    "dividing divided summing minus plus times"
)
YIELDING = _words("gives giving yields get got leaves leaving equals results resulting")

TOTALS = _words(
    "total totals sum result average mean ratio altogether combined remaining left remainder"
)
STATISTICS = _words("median mode minimum maximum min max highest lowest largest smallest")
FALLS = _words(
    "decrease decreased decreases decline declined declines drop dropped drops fall fell fallen "
    "falls down reduction reduced shrank shrunk loss lost deficit shortfall lower less fewer below"
)
RISES = _words(
    "increase increased increases rise rose risen rises grow grew grown growth gain gained up "
    "higher more additional extra"
)
CHANGES = FALLS | RISES | _words("difference differ change changed variation variance gap delta")
# Between a word of falling and a number, these leave the number as the size of the fall.
FALL_LINKS = FILLERS | _words("by of is was :")

RANGING = _words("range ranges ranged ranging anywhere vary varies")
COMBINING = TOTALS | CHANGES | _words("product quotient")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DATING = _words("year date when period")
DATING_PREPOSITIONS = _phrases("in, for, of, since, during, to, and, over, fiscal")
MONEY = _words("cost costs price fee fees fare pay owe charge refund balance spend spent dollars")
STOP_WORDS = _words(
    "a an the of in on at to for from by with and or is are was were be been it its this that "
    "these those what which who when where how much many do does did i you we my your our me s t "
    "there then so as about can could would will please tell have has had if value amount number"
)
