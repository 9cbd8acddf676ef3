"""Masks the current date and time in a request, so that a prompt that holds them can be reused.

A mask keeps the format and the zone. A date or a time that is not surely the present one stays as
it is, and so makes the request differ.

Dates are known in numbers and with English names. A leading zero makes no difference. A date with
no time, or a time with no date, is masked only in UTC and the machine's own zone.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
# Every zone is a whole number of these away from UTC.
_ZONE_STEP = 15 * 60
_FURTHEST_ZONE = 14 * 3600
_DAY = 24 * 3600


def _names(names: str) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names.split())


_MONTH, _WEEKDAY, _NTH = _names(_MONTHS), _names(_WEEKDAYS), r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:(?:{_WEEKDAY}),? )?"
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|(?:{_MONTH}) {_NTH},? \d{{4}}|{_NTH} (?:of )?(?:{_MONTH}),? \d{{4}})"
    rf"(?:,? \(?(?:{_WEEKDAY})\b\)?)?"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:[ \u202f]?[APap][Mm]\b)?"
_MOMENT = re.compile(
    rf"(?=[\dA-Z])(?<!\d)(?:(?P<date>{_DATE})(?:(?P<joint>T|,? (?:at )?)(?P<time>{_TIME}))?"
    rf"|(?<![+:-])(?P<clock>{_TIME})|(?P<epoch>\d{{10}}(?:\d{{3}}|\.\d+)?))(?!\d)"
)
_FIELD = re.compile(rf"(?P<number>\d+)(?P<nth>st|nd|rd|th)?|{_MONTH}|{_WEEKDAY}")
_LONGEST_MOMENT = 80


class Period(Struct, frozen=True):
    """A stretch of time in which an agent may have read the clock, in seconds since the epoch."""

    start: float
    end: float


def mask_present(text: str, periods: Sequence[Period]) -> str:
    """Replaces each date and time that lies in one of the periods with a description of it."""
    # An agent that read the clock longer ago than this could not be told from one in another zone.
    periods = [Period(max(each.start, each.end - _ZONE_STEP + 120), each.end) for each in periods]
    pieces, reached = [], 0
    for found in _moments(text, periods):
        if mask := _mask(found, periods):
            pieces += [text[reached : found.start()], mask]
            reached = found.end()
    return "".join([*pieces, text[reached:]])


def _moments(text: str, periods: Sequence[Period]) -> Iterator[re.Match[str]]:
    """Searches only around what a present moment must contain, since a prompt can be long."""
    hints = {hint for each in periods for hint in _search_hints(each)}
    places = [found.start() for hint in hints for found in re.finditer(hint, text)]
    reached = 0
    for place in sorted(places):
        start = max(reached, place - _LONGEST_MOMENT)
        for found in _MOMENT.finditer(text, start, place + _LONGEST_MOMENT):
            if found.start() > place:
                break
            if found.end() > place:
                reached = found.end()
                yield found


def _search_hints(period: Period) -> Iterator[str]:
    yield r":(?<=\d:)\d\d"
    for instant in (period.start - _FURTHEST_ZONE, period.end + _FURTHEST_ZONE):
        yield str(_at(instant, 0).year)
        yield str(int(instant))[:4]


def _mask(found: re.Match[str], periods: Sequence[Period]) -> str | None:
    if epoch := found["epoch"]:
        seconds = float(epoch) / (1000 if epoch.isdecimal() and len(epoch) == 13 else 1)
        is_present = any(each.start - 1 <= seconds <= each.end + 1 for each in periods)
        return f"<now as {len(epoch.partition('.')[0])} digits>" if is_present else None
    time = found["time"] or found["clock"] or ""
    readings = {
        f"{form} in zone {zone}" if time else form
        for period in periods
        for zone, day in _present_days(found["date"], time, period)
        if (form := _date_format(found["date"] or "", day)) is not None
    }
    if not readings:
        return None
    clock = re.sub(r"\d", "0", time.partition(":")[2]).translate(str.maketrans("Pp", "Aa"))
    return f"<now as {' or '.join(sorted(readings))}{found['joint'] or ''}{clock}>"


def _present_days(dated: str | None, time: str, period: Period) -> Iterator[tuple[int, date]]:
    """Yields each zone in which the time of day was the present one, and the date there."""
    local = datetime.fromtimestamp(period.end).astimezone().utcoffset() or timedelta()
    usual_zones = {0, int(local.total_seconds())}
    if not time:
        for zone in usual_zones:
            yield from ((zone, _at(each, zone).date()) for each in (period.start, period.end))
        return
    hours, minutes, *rest = map(int, re.findall(r"\d+", time))
    if time[-1].isalpha():
        hours = hours % 12 + (12 if time[-2] in "Pp" else 0)
    of_day = hours * 3600 + minutes * 60 + (rest[0] if rest else 0)
    # A time that is cut to the minute may stand up to a minute before the clock was read.
    earliest = period.start - (1 if rest else 60)
    # With no date beside it, nearly any time of day would be the present one somewhere.
    every_zone = range(-_FURTHEST_ZONE, _FURTHEST_ZONE + 1, _ZONE_STEP)
    for zone in every_zone if dated else usual_zones:
        instant = earliest + (of_day - zone - earliest) % _DAY
        if instant <= period.end + 1:
            yield zone, _at(instant + 0.001, zone).date()


def _date_format(text: str, day: date) -> str | None:
    """Returns a date's format, or None if it is not this day.

    On 3 March, each 3 may be the day or the month, and reads `%md`.
    """
    month, weekday = _MONTHS.split()[day.month - 1], _WEEKDAYS.split()[day.weekday()]
    values = {"Y": day.year, "m": day.month, "d": day.day}
    words = {"B": month, "b": month[:3], "A": weekday, "a": weekday[:3]}
    fields = []

    def named(field: re.Match[str]) -> str:
        if field["number"]:
            names = [name for name, value in values.items() if value == int(field["number"])]
            if "m" in names and re.search(_MONTH, text):
                names.remove("m")
        else:
            names = [name for name, word in words.items() if word == field[0]]
        fields.append(names)
        return f"%{''.join(names)}{'th' if field['nth'] else ''}"

    form = _FIELD.sub(named, text)
    seen = {name for names in fields for name in names}
    is_whole = not text or ({"Y", "d"} <= seen and not seen.isdisjoint("mBb"))
    return form if all(fields) and is_whole else None


def _at(instant: float, zone: int) -> datetime:
    return datetime.fromtimestamp(instant + zone, UTC)
