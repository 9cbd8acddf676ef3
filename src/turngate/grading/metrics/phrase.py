"""Finds a phrase in a reply as whole words, whatever the case and punctuation."""

import re

from turngate.grading.metrics.words import LETTER, MINUS, fold

# A number keeps its sign and decimals and sheds its unit; "c++" and "c#" are not "c".
_WORD = rf"(?:{MINUS})?\d++(?:\.\d++)*+|{LETTER}++(?:[+#]++(?!{LETTER}))?"


def has_phrase(reply: str, phrase: str) -> bool:
    reply_text, phrase_text = _prepared(reply), _prepared(phrase)
    if not re.search(LETTER, phrase_text):
        return phrase.strip() in reply if phrase.strip() else not reply.strip()
    # Punctuation inside a word may part it or not: "e-mail" is both "e mail" and "email".
    return _spaced(phrase_text) in _spaced(reply_text) or (
        _spaced(_joined(phrase_text)) in _spaced(_joined(reply_text))
    )


def _prepared(text: str) -> str:
    # "can't" must not hold "can".
    text = fold(text).replace("n't", "nt")
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text) if "," in text else text


def _joined(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])[-.'](?=\w)", "", text)


def _spaced(text: str) -> str:
    return f" {' '.join(re.findall(_WORD, text))} "
