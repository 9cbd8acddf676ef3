"""Reads numbers as people and models write them: `-$1,234.50`, `14.1 %`, `(311)`, `2.5bn`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

from msgspec import Struct

from turngate.language.scale_words import foreign_scale
from turngate.values import replace

# A longer run of digits is an identifier or noise, and slow to turn into an integer.
MAX_DIGITS = 100

# One for one, so that positions in the text stay as they are.
_LOOKALIKES = str.maketrans(
    "−‑‒﹣－＋％٪＄￥．٫٬’⁄\u00a0\u2007\u2009\u202f",
    "-----+%%$¥..,'/    ",
)
_CURRENCY_NAMES = {
    **dict.fromkeys(("usd", "dollar", "dollars", "cad", "aud"), "$"),
    **dict.fromkeys(("eur", "euro", "euros"), "€"),
    **dict.fromkeys(("jpy", "cny", "yen", "yuan"), "¥"),
    **dict.fromkeys(("inr", "rs", "rupees"), "₹"),
    "gbp": "£",
    "chf": "CHF",
}
SCALE_WORDS = {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_SCALES = {
    **SCALE_WORDS,
    "k": 3,
    "m": 6,
    "mm": 6,
    "mn": 6,
    "mln": 6,
    "b": 9,
    "bn": 9,
    "t": 12,
    "tn": 12,
    "万": 4,
    "萬": 4,
    "亿": 8,
    "億": 8,
    "cent": -2,
    "¢": -2,
}
_LETTER = "A-Za-zÀ-ÖØ-öø-ž"
# Most numbers are written like this, and can do without the scanner, which is slow to compile.
_ORDINARY = re.compile(r"(-?)(\$?)([1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.(\d+))?(%?)", re.ASCII)


class Number(Struct, frozen=True):
    """A number, with all that was written around it."""

    # Signed, but neither scaled nor divided by 100: 1.5 for both `1.5 million` and `1.5%`.
    value: Fraction
    text: str
    start: int
    end: int
    # What the last decimal place is worth. 0 for an integer or a fraction, which are exact.
    step: Fraction = Fraction(0)
    # A power of ten, from a scale word.
    scale: int = 0
    percent: bool = False
    currency: str | None = None
    # `8/10` is a fraction, but may as well be a mark of 8.
    out_of: int | None = None

    @property
    def factor(self) -> Fraction:
        """What `value` is multiplied by to give the plain quantity."""
        return Fraction(1, 100) if self.percent else Fraction(10) ** self.scale


def parse_number(text: str) -> Number | None:
    """Reads a text that is one number and nothing else. `(5)` is -5, as in accounts."""
    text = text.strip()
    if text.isdecimal() and len(text) <= MAX_DIGITS:
        return Number(Fraction(int(text)), text, 0, len(text))
    if len(text) > 2 * MAX_DIGITS:
        return None
    if len(text) <= MAX_DIGITS and (ordinary := _ORDINARY.fullmatch(text)):
        return _ordinary_number(ordinary)
    number = next(find_numbers(text), None)
    if number is None:
        return None
    if text == f"({number.text})" and number.value >= 0:
        return _bracketed_negative(number)
    return number if number.text == text else None


def _ordinary_number(match: re.Match[str]) -> Number:
    minus, dollar, whole, decimals, percent = match.groups("")
    places = 10 ** len(decimals)
    return Number(
        Fraction(int(minus + whole.replace(",", "") + decimals), places),
        match[0],
        0,
        match.end(),
        step=Fraction(bool(decimals), places),
        percent=bool(percent),
        currency=dollar or None,
    )


def _bracketed_negative(number: Number) -> Number:
    """Reads the brackets around a number as its minus sign."""
    return replace(
        number,
        value=-number.value,
        text=f"({number.text})",
        start=number.start - 1,
        end=number.end + 1,
    )


def find_numbers(text: str) -> Iterator[Number]:
    """Yields each number in digits, skipping dates, times, versions and codes like `A12`."""
    for match in _scanner().finditer(text if text.isascii() else text.translate(_LOOKALIKES)):
        digits = match["digits"] and _plain_digits(match["digits"])
        if not digits:
            continue
        # No price has three decimals where the sign follows it, as in the German `2.602 €`.
        if match["currency_after"] in ("€", "₽") and not match["scale"] and is_ambiguous(digits):
            digits = digits.replace(".", "")
        number = _number(match, digits, text)
        yield number if number.percent else _with_foreign_scale(number, text)


def is_ambiguous(digits: str) -> bool:
    """Whether its point sets off decimals in English, and thousands in much of Europe."""
    return bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits))


def _with_foreign_scale(number: Number, text: str) -> Number:
    """Multiplies out another language's scale word, so `2,5 Millionen` is never read as 2.5."""
    if number.scale or not (scale := foreign_scale(text[number.end : number.end + 30])):
        return number
    factor, end = 10 ** scale[0], number.end + scale[1]
    return replace(
        number,
        value=number.value * factor,
        step=number.step * factor,
        text=text[number.start : end],
        end=end,
    )


def _number(match: re.Match[str], digits: str, source: str) -> Number:
    whole, _, decimals = digits.partition(".")
    step = Fraction(1, 10 ** len(decimals))
    if exponent := match["exponent"] or match["power"]:
        step *= Fraction(10) ** int(exponent)
    value = int(whole + decimals) * step
    if match["denominator"]:
        value = value / int(match["denominator"]) + int(match["units"] or 0)
    if match["minus"] or match["inner_minus"] or match["bracket"]:
        value = -value
    currency = match["currency"] or match["currency_after"]
    if currency:
        currency = _CURRENCY_NAMES.get(currency.lower().rstrip("."), currency[-1])
    scale = match["scale"] or match["money_scale"]
    return Number(
        value,
        source[match.start() : match.end()],
        match.start(),
        match.end(),
        step=step if decimals and not match["denominator"] else Fraction(0),
        scale=_SCALES[scale.strip().lower().removesuffix("s")] if scale else 0,
        percent=bool(match["percent"]),
        currency=currency,
        out_of=int(match["denominator"]) if match["denominator"] in ("5", "10", "100") else None,
    )


def _plain_digits(run: str) -> str | None:
    """Rewrites a run of digits and separators as `1234.5`, if it is one number."""
    if len(run) > MAX_DIGITS:
        return None
    if run.replace(".", "", 1).isdecimal():
        return run
    if re.fullmatch(r"(?!0)(\d{1,3}([,'_ ]\d{3})+|\d{1,2}(,\d\d)+,\d{3})(\.\d+)?", run):
        return re.sub(r"[,'_ ]", "", run)
    if re.fullmatch(r"(?!0)\d{1,3}([.' ]\d{3})+(,\d+)?|\d+,\d\d?|0,\d+", run):
        return re.sub(r"[.' ]", "", run).replace(",", ".")
    return None


@cache
def _scanner() -> re.Pattern[str]:
    codes = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD"
    # ASCII-only case folding: otherwise "ı" and "ſ" match words that no table here holds.
    return re.compile(
        rf"""
        # Dates, times and telephone numbers are consumed, and yield nothing.
        (?<!\d)(?: \d+(?:-\d+){{2,}} | \d{{1,4}}/\d\d?/\d{{1,4}} | \d\d?(?::\d\d)+ )(?!\d)
      |
        # A dash is a sign only where it cannot join two things or open a list item.
        (?P<minus> (?<![{_LETTER}\d)%\-–])[-–] | \b(?ai:negative)\ )?
        (?: (?<![\w)%])\+ )?
        (?:
            (?P<currency> (?:\b(?:US|AU|CA|NZ|HK|[ACRS]))?\$ | [€£¥₹₩₽] | \b(?:{codes}|Rs\.?) )
            \ ? (?P<inner_minus>[-–])?
        )?
        # Brackets are surely a sign where a unit stands outside them: $(5), (5)%.
        (?P<bracket>
            \( (?(currency) (?=[\d.,]{{1,30}}\)) | (?=[\d.,]{{1,30}}\)\ ?(?:%|[mb]illion)) )
        )?
        (?(currency) | (?<![{_LETTER}\d_])(?<!\d[.,]) )
        (?: (?P<units>\d{{1,3}})\ (?=\d/[1-9]\d?(?![\d/]|[.,]\d)) )?
        (?P<digits>
            \d{{1,3}}(?:\ \d{{3}})++(?![\d%]|,\d{{3}})(?:[.,]\d++)?
          | \d++(?:[.,'_]\d++)*+
          | (?<![\w.])\.\d++
        )
        (?:
            [eE](?P<exponent>[-+]?\d{{1,3}})(?!\w)
          | \ ?[x×*]\ ?10\^\(?(?P<power>[-+]?\d{{1,3}})(?!\d)(?:(?<=\(\d)\)|(?<=\(.\d)\))?
          | (?<!\d{{3}})(?<!\.\d\d)/(?P<denominator>100|[1-9]\d?)(?![\d/]|[.,]\d)
        )?
        (?(bracket)\))
        (?:
            (?P<percent> \ ?% | \ (?ai:per\ ?cent|pct|percentage\ points?)\b )
          | (?P<scale>
                \ ?(?ai:(?:{"|".join(SCALE_WORDS)}|cent)s?|bn|mn|mln|tn)\b
              | (?:[kKMB]|MM)\b | [万萬亿億¢]
            )
          | (?(currency) (?P<money_scale>\ ?(?ai:mm|[kmbt]))\b(?![-']) | (?!) )
        )?
        (?(currency) | (?:
            \ ?(?P<currency_after>
                [€£¥₹₩₽](?!\ ?[\d(]) | (?<=\ )\$(?!\ ?[\w(])
              | (?ai:{codes}|dollars?|euros?|yen|yuan|rupees)\b
            )
        )? )
        """,
        re.VERBOSE,
    )


def within_tolerance(value: Fraction, truth: Fraction, absolute: float, relative: float) -> bool:
    """Whether either tolerance is met. Each counts as typed, so 1.1 is within 0.1 of 1."""
    gap = abs(value - truth)
    return gap <= Fraction(repr(absolute)) or gap <= Fraction(repr(relative)) * abs(truth)
