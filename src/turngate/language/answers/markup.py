"""Takes Markdown and LaTeX off a reply, and remembers what it set in bold."""

import re
import unicodedata

from msgspec import Struct

from turngate.language.answers.spelling import DAY, MONTH

# Of a longer reply only the two ends are read: an answer opens a reply or closes it.
HEAD_CHARACTERS = 10_000
TAIL_CHARACTERS = 30_000

# A terminal's colour codes hold digits, and a character of no width would split a number.
_UNSEEN = re.compile("\x1b\\[[0-9;]{0,40}m|[\u00ad\u200b\u2060\ufeff\r]")
# Each rewrite is tried only on a text that holds its first element, which spares most replies
# the cost of compiling it.
_REWRITES = (
    ("<", r"<answer>", "Final answer: "),
    ("<", r"</?(?:b|strong)>", "**"),
    ("<", r"<br ?/?>|</(?:p|li|tr|div|answer)>", "\n"),
    ("<", r"</?[a-z][a-z0-9]*(?: [^<>\n]{0,200})?>", " "),
    ("](", r"\[([^\[\]\n]{0,200})\]\([^()\s]{0,500}\)", r"\1"),
    ("://", r"https?://\S+", ""),
    ("~~", r"~~[^~\n]{1,200}~~", ""),
    ("[", r"(?:(?<=[\d.%)*]) ?|(?<=\w))(?:\[\^?\d{1,2}\])+| \[\d\](?=[.,])(?<!is ...)", ""),
    ("[", r"\[([-$\d.,%]{1,30})\]", r"\1"),
    ("【", r"【[^【】†]{0,40}†[^【】]{0,40}】", ""),
    ("{,}", r"\{,\}", ","),
    ("\\", r"(?<=[\d,])\\[,!](?=\d)", ""),
    ("\\", r"\\(?:text|mathrm|operatorname)\{([^{}]*)\}", r"\1"),
    ("\\", r"\\(?:textbf|mathbf)\{([^{}]*)\}", r"**\1**"),
    ("\\", r"\\[dt]?frac\{(\d\d?)\}\{(\d\d?)\}", r"\1/\2"),
    ("\\", r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1) / (\2)"),
    ("^{", r"\^\{([^{}]*)\}", r"^\1"),
    ("\\", r"\\boxed\{([^{}]*)\}", r"Final answer: \1"),
    ("\\", r"\\(?:times|cdot)\b", "×"),
    ("\\", r"\\div\b", "÷"),
    ("\\", r"\\approx\b", "≈"),
    ("\\", r"\\\\|\\n(?![a-z])", "\n"),
    ("\\", r"\\(?:left|right|q?quad)\b|\\[()\[\],;! ]|&(?==)", " "),
    ("\\", r"\\(?=[$%*_#.-])", ""),
    ("$$", r"\$\$", " "),
    ("$", r"(?<![\w$])\$(?=\S)([^$\n]{1,200})(?<=[^\s(=+*/-])\$(?![\w(])", r"\1"),
    ("####", r"(?m)^#### (?=\S+$)(?=\D?\d)", "Final answer: "),
    ("`", r"`+", ""),
    ("__", r"__", "**"),
    ("***", r"\*{3,}", "**"),
    ("*", r"(?<![\w*)])\*(?=[^\s*])([^*\n]{1,200})(?<=\S)\*(?![\w*])", r"\1"),
    ("_", r"(?<!\w)_([^_\n]{1,200})_(?!\w)", r"\1"),
    ("  ", r"  +", " "),
    (" below zero", r"(?<![\w.,−-])([\d.]{1,9}(?: degrees?| ?°[CF]?)?) below zero", r"-\1"),
    (" cent", r"(?<=\d) dollars? and (\d\d) cents\b", r".\1 dollars"),
    (" cent", r"(?<=\d) dollars? and (\d) cents?\b", r".0\1 dollars"),
    ("\n", r"(?m)^ ?(\*\*)?(?:[*+•–]|\d{1,2}[.)]) (?=\S)", r"\1- "),
    ("", rf"\b({MONTH})\.? {DAY}(?:[-–]{DAY})?(?![\w%]|[.,]\d| [mb]illion)", r"\1"),
    ("", rf"(?<![\w.,$-]){DAY} (?:of )?({MONTH})\b", r"\1"),
)


class PlainText(Struct, frozen=True):
    text: str
    # The positions at which bold starts and stops, in turn.
    bold_edges: tuple[int, ...]


def without_markup(text: str) -> str:
    """Removes emphasis. It keeps links and other tags, since the answer may stand in one."""
    return re.sub(r"[*`]+|</?(?:b|i|em|strong)>|~~[^~\n]{1,200}~~", "", _visible(text))


def number_text(reply: str) -> PlainText:
    """Removes markup, and the links, citations and days of dates whose digits answer nothing."""
    text = _visible(_ends(reply))
    for sign, pattern, replacement in _REWRITES:
        if sign in text:
            text = re.sub(pattern, replacement, text)
    return _without_bold(text)


def _visible(text: str) -> str:
    text = re.sub("[¼-¾⅐-⅞]", lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), text)
    return _UNSEEN.sub("", text).replace("\t", " ")


def _ends(text: str) -> str:
    if len(text) <= HEAD_CHARACTERS + TAIL_CHARACTERS:
        return text
    # The word at each cut goes too, or half of a number would pass for a whole one.
    head = text[:HEAD_CHARACTERS].rsplit(maxsplit=1)[:-1]
    tail = text[-TAIL_CHARACTERS:].split(maxsplit=1)[1:]
    return "\n\n".join(head + tail)


def _without_bold(text: str) -> PlainText:
    pieces: list[str] = []
    edges: list[int] = []
    length = 0
    for line in text.splitlines(keepends=True):
        parts = line.split("**")
        if len(parts) % 2 == 0:
            # An odd one out is a power, or bold that was never closed.
            last = parts.pop()
            is_power = parts[-1].rstrip()[-1:].isdigit() and last.lstrip()[:1].isdigit()
            parts[-1] += ("^" if is_power else "") + last
        for part in parts:
            length += len(part)
            edges.append(length)
        edges.pop()
        pieces += parts
    return PlainText("".join(pieces), tuple(edges))
