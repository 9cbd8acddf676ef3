"""The words for a thousand, a million and so on in other languages, as Unicode's CLDR has them."""

import re
from functools import cache

# By power of ten. A billion is 10^12 in most of Europe, and 10^9 in English and in Brazil.
_POWERS = (
    (12, r"mil(?:a|le) miliardi|nghìn tỷ|লাখ কোটি|ล้านล้าน|兆|조|ترليون|טריליון|τρισεκατομμύρι\w"),
    (9, r"mil millones|milers? de milions|mil milhões|bilh(?:ão|ões)|bilyon|δισεκατομμύρι\w"),
    (9, r"mil+[ijy]*[aá]rd\w*|mil[iy]ar|mrd|mld|мил+иард\w*|мільярд\w*|млрд|tỷ|अरब|พันล้าน"),
    (9, r"مليار\w*|میلیارد|מיליארד"),
    (12, r"(?:b|tr)il+[hijy]+(?:[oóu]|ão|ões)\w*|трил+(?:и|ьй)он\w*|трлн"),
    (6, r"mil+[ijy]*[oóu]+e?n\w*|mil+ió|milh(?:ão|ões)|mio|мил+ион\w*|мільйон\w*|млн"),
    (6, r"εκατομμύρι\w|juta|triệu|مليون|ملايين|میلیون|מיליון|ล้าน|百万|백만"),
    (8, r"억"),
    (7, r"करोड़|কোটি|千万|천만"),
    (5, r"लाख|লাখ|แสน"),
    (4, r"만|หมื่น"),
    (3, r"tausend|tsd|mil|mille|mila|milliers?|duizend|tus[ei]nd?|tuhat(?:ta)?|tysi[ąę]c\w*|tys"),
    (3, r"tis(?:íc|uć|oč)\w?|tūkst\w+|ezer|mi[ei]|χιλιάδ\w+|т[иы]сяч\w?|тыс|хил(?:яди)?|ribu"),
    (3, r"nghìn|ألف|آلاف|هزار|אלף|हज़ार|हजार|হাজার|พัน|千|천"),
)


def foreign_scale(after: str) -> tuple[int, int] | None:
    """Returns the power of ten and the length of the scale word that follows a number, if any."""
    found = _scanner().match(after)
    return (_POWERS[found.lastindex - 1][0], found.end()) if found and found.lastindex else None


@cache
def _scanner() -> re.Pattern[str]:
    words = "|".join(f"({pattern})" for _, pattern in _POWERS)
    # English words are read elsewhere. Chinese, Japanese, Korean and Thai put no space after one.
    return re.compile(
        rf"(?i)[ \u00a0]?(?:de )?(?!(?:[mb]|tr)illions?\b)(?:{words})"
        r"(?:(?!\w)|(?<=[\u0e00-\u0e7f\u4e00-\u9fff\uac00-\ud7af])(?![克米瓦卡]))"
    )
