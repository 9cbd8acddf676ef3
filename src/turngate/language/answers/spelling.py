"""One spelling for each date, time, number and word, so that equal values compare equal."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from turngate.language.answers.number_words import all_numbers
from turngate.language.words import fold

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAMES = {name[:3]: name for name in _MONTHS.split()}
MONTH = rf"(?:May|(?!may)(?i:{'|'.join([*_MONTHS.split(), 'sept', *_MONTH_NAMES])}))"
DAY = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?"
_NAMED_DATE = re.compile(
    rf"(?i)\b(?:({DAY})(?: of |\.? |-))?({MONTH}|may)\b\.?(?(1)|(?: the)? ({DAY})\b(?![.,:]\d))"
    r"(?:(?: ?,| of)?[ -](\d{4})\b)?"
)
_NUMERIC_DATE = re.compile(
    r"(?<![\d./-])(?:(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[T日]?"
    r"|(\d\d?)([-/.])(\d\d?)\5(\d{4}|(?<=/)\d\d))(?!\d)"
)
_TIME = re.compile(
    r"(?i)(?<![\w:.])([012]?\d)(?:(?::|\.(?=\d\d ?[ap]\.?m))([0-5]\d)(?::00Z?)?)?"
    r"(?: ?([ap])(?:m\b|\.m\b\.?)|( o'clock)|(?(2)(?![\d:])|(?!)))"
)
_RESPELLINGS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"(?i)\b(?:12 )?(?:noon|midday)\b", "12:00"),
    (r"(?i)\b(?:12 )?midnight\b", "00:00"),
    (r"(?i)\bhalf past (\d\d?)\b", r"\1:30"),
    (r"(?i)\bquarter to (\d\d?)\b", lambda time: f"{int(time[1]) - 1 or 12}:45"),
    (r"(?i)\bquarter past (\d\d?)\b", r"\1:15"),
    (r"(?i)(?<=\d)(?: o'clock)? in the (?:afternoon|evening)\b", " pm"),
    (r"(?<=\d),? at (?=\d)", " "),
    (r"(?i)\b(?:can't|cannot)\b", "can not"),
    (r"(?i)\bwon't\b", "will not"),
    (r"(?i)n't\b", " not"),
    (r"(?i)'re\b", " are"),
    (r"(?i)'ve\b", " have"),
    (r"(?i)'ll\b", " will"),
    (r"(?i:\bunited states(?: of america)?\b|\bu\.s\.(?:a\b\.?)?)|\bUS\b", "USA"),
    (r"(?i)\bunited kingdom\b", "UK"),
    (" & ", " and "),
    ("[—–](?!\\d)", " ; "),
)
_STEMMING = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # A plural and its singular end up alike, though not always as a word.
        (r"(?<=..)ies?$", "y"),
        (r"(?:(?<=l|i)|(?<=ea|oa))[fv]es?$", "f"),
        (r"(?:(?<=[xzo])|(?<=[cs]h|[su]s))es?$|(?<=[^s])s$", ""),
        (r"(?<=..[iu])s$", ""),
        # British and American spellings.
        (r"(?<=...)our(?=$|ed|ite)", "or"),
        (r"(?<=..t)re$", "er"),
        (r"(?<=...)i[sz](?:e$|(?=ed|ing|ation)|(?<=z)$)", "iz"),
        (r"(?<=...e)ll(?=ed|ing|er)", "l"),
    )
)
_WORD_PAIRS = """
    children:child people:person men:man women:woman feet:foot teeth:tooth mice:mouse
    geese:goose saint:st mount:mt doctor:dr kilogram:kg kilometer:km minute:min hour:hr
"""
_SAME_WORDS = dict(pair.split(":") for pair in _WORD_PAIRS.split())
# Case endings and particles, without accents. None of them negates or derives a new word.
_KOREAN = (
    "(?:[은는이가을를의에와과도만로요다야고며]|에서|에게|으로|부터"
    "|까지|입니다|예요|[였었]습니다|[였었]다|이에요|라고){1,3}"
)
_LONG_ENDINGS = (
    r"i?e?(?:ss?a|sta|ll[ae]|lta|ksi|seen)|[aeiou]{1,2}n(?<!an)(?<!en)(?<!on)"  # Finnish
    r"|b[ae]n|b[oe]l|r[oe]l|t[oe]l|n[ae][kl]|h[oe]z|v[ae]l"  # Hungarian
    r"|(?:l[ae]r)?(?:[dt][ae]n|(?:[dt][ae])?[dt][iıu]r|n[iıu]n|y[aeiıu])"  # Turkish
)
_SHORT_ENDINGS = r"[ieo]?(?<!a)n|[aeo]?t|[br][ae]|ig|[dt][ae]|l[ae]r|[аеиуыюя]|[ое][мй]"
_FINNISH_WEAK_STEMS = (
    ("nk", "ng"),
    ("kk", "k"),
    ("pp", "p"),
    ("tt", "t"),
    ("rk", "r"),
    ("ht", "hd"),
)
_ENGLISH = re.compile(
    r"(?i)\b(?:the|is|are|was|were|it|of|and|you|your|to|for|with|have|has|that|this|there|from"
    r"|at|by|but|not|we|now)\b"
)
_FOREIGN = re.compile(
    r"(?i)(?![a-zπµ])[^\W\d_²³]|\b(?:der|das|und|ist|sind|les?|la|est|el|es|de|il|het|een|van"
    r"|bir|die|hat|sono|jest)\b"
)
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "₹": "rupee", "CHF": "franc"}


def has_english(text: str) -> bool:
    return bool(_ENGLISH.search(text))


def is_foreign(text: str) -> bool:
    return not has_english(text) and bool(_FOREIGN.search(text))


def respelt(text: str) -> str:
    """Folds a text, with dates as `4 march 2026`, times as `15:30`, and numbers in digits."""
    pieces, end = [], 0
    text = _NUMERIC_DATE.sub(_numeric_date, text.replace("’", "'"))
    for number in all_numbers(text):
        # Digits stay as they are: `007` and `3.10` may be a code and a version.
        if not re.fullmatch(r"[\d./]+", number.text) or "/" in number.text:
            value = number.value * number.factor
            digits = f"{float(value):.15g}" if abs(value) < 10**15 else number.text
            unit = "percent" if number.percent else _CURRENCIES.get(number.currency or "", "")
            pieces += [text[end : number.start], digits, f" {unit} " * bool(unit)]
            end = number.end
    text = _NAMED_DATE.sub(_named_date, "".join([*pieces, text[end:]]))
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub("  +", " ", fold(_TIME.sub(_time, text)))


def _numeric_date(match: re.Match[str]) -> str:
    year, month, day = (match[1], match[2], match[3]) if match[1] else match.group(7, 4, 6)
    if match[5] == "." or (match[5] and int(month) > 12):
        month, day = day, month
    if not 1 <= int(month) <= 12:
        return match[0]
    return f"{day} {_MONTHS.split()[int(month) - 1]} {year.rjust(3, '0').rjust(4, '2')} "


def _named_date(match: re.Match[str]) -> str:
    day = int((match[1] or match[3]).rstrip("stndrhSTNDRH"))
    month = _MONTH_NAMES.get(match[2][:3].lower(), match[2])
    return f"{day} {month} {match[4] or ''}".rstrip()


def _time(match: re.Match[str]) -> str:
    hour = int(match[1])
    # A bare 3:30 is in the afternoon, as 03:30 is not.
    half = (match[3] or ("p" if len(match[1]) == 1 and 1 <= hour <= 6 else "")).lower()
    return f"{hour % 12 + 12 * (half == 'p') if half else hour}:{match[2] or '00'}"


@lru_cache(maxsize=10_000)
def word_key(word: str) -> str:
    """Returns one key for a singular and its plural, `colour` and `color`, `Lomé` and `Lome`."""
    if not word.isascii() and word[0] < "\u0250":
        word = "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)
    if len(word) > 3:
        for pattern, replacement in _STEMMING:
            word = pattern.sub(replacement, word)
    return _SAME_WORDS.get(word, word)


def with_endings(key: str, text: str) -> re.Pattern[str] | None:
    """Matches the word with the endings that the text's language attaches: `Helsingissä`."""
    if re.search("[가-힣]", text):
        return re.compile(re.escape(key) + _KOREAN)
    if len(key) < 3 or not key.isalpha() or _ENGLISH.search(text):
        return None
    stems = {key, key.rstrip("аяьi")}
    stems |= {re.sub(f"{strong}(?=.$)", weak, key) for strong, weak in _FINNISH_WEAK_STEMS}
    # "Golden" is no form of "gold", so a short word takes a short ending only in another language.
    short = f"|{_SHORT_ENDINGS}" if len(key) > 5 or is_foreign(text) else ""
    return re.compile(f"(?:{'|'.join(stems)})s?(?:{_LONG_ENDINGS}{short})")
