"""Fuzzes the number parser, and the `answer` metric that is built on it.

pip install atheris .
python fuzz/number_parser.py -max_total_time=300 -max_len=200 -len_control=0 -timeout=5
"""

import sys

import atheris

with atheris.instrument_imports(include=["turngate.language"]):
    import turngate.language.answers.final  # noqa: F401 (imported late otherwise, uninstrumented)
    from turngate.checks.metrics.score import Sample
    from turngate.language.numbers import find_numbers, parse_number

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.numeric import NumericMetric

ANSWER = AnswerMetric(metric="answer")
NUMERIC = NumericMetric(metric="numeric", accept_percent=True, accept_thousands_separators=True)

# Coverage cannot see inside a regular expression, so each byte above ASCII stands for a piece
# of notation that random bytes would seldom spell.
PIECES = (
    *("25,587", "2009", "0.5", "1e999", "1e-999", "000", "1/3", "/10", "−", "–", "€", "USD "),
    *("%", "** ", "**", " million", "bn", "万", "١٢", "²", "\u202f", "ı", "ſ", "İ", " = "),
    *(" ≈ ", " × 10^", " / ", " - ", " + ", " or ", " to ", " and ", ", ", ". ", "\n- "),
    *("\n\n", "one ", "twenty-five ", " hundred", " point five", "minus ", "negative "),
    *("The answer is ", "So ", "The total is ", " because ", "not ", " from "),
    *("decreased by ", "respectively", "between ", "the sum of ", "March ", "\\boxed{"),
    *("\\frac{", "}{", "</think>", "？", "I can't confirm ", "Is it ", "?", " below zero"),
    *(" is ",),
)


def check(data: bytes) -> None:
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    end = 0
    for number in find_numbers(text):
        assert end <= number.start < number.end
        assert text[number.start : number.end] == number.text
        end = number.end
    parse_number(text)

    reply, _, truth = text.partition("|")
    for sample in (Sample(reply, truth or "25587", truth), Sample(text, "14.1%", "The change?")):
        for score in (ANSWER.score(sample), NUMERIC.score(sample)):
            assert score.value == 1 or 0 < len(score.reason) < 500
    # A reply that repeats the ground truth is right.
    assert ANSWER.score(Sample(text, text, "")).value == 1


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
