"""The commonest reply, `The total is $25,587.`, read without weighing anything.

`final.Reading` finds the same answer, at many times the cost. A property test holds them equal.
"""

import re

from turngate.grading.answers.number_words import NUMBER_WORDS
from turngate.grading.numbers import Number, parse_number

_STATEMENT = re.compile(
    r"([A-Za-z ]{1,100})(?: is| was| are| were|:) (\*\*|)(-?\$?[0-9][0-9,.]{0,30}(?<![,.])%?)\2\.?"
)
# With one of these, the sentence may hold a second number, or not vouch for its own.
_DOUBTFUL = NUMBER_WORDS | {
    *("no", "not", "never", "cannot", "unable", "if", "whether", "doubt"),
    *("nor", "neither", "instead", "rather"),
}


def stated_number(reply: str) -> Number | None:
    match = _STATEMENT.fullmatch(reply.strip())
    if match is None or not _DOUBTFUL.isdisjoint(match[1].lower().split()):
        return None
    return parse_number(match[3])
