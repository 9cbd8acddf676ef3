"""Keeps Markdown under a size limit by dropping detail, the least important first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from turngate.report.view import Detail

Render = Callable[[Detail], str]

# Fewer bytes than any row or name takes, so that none is built that could not be shown.
_ROW_BYTES = 60
_NAME_BYTES = 10
_ROWS_BEFORE_NAMES = 10


def size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def _steps(limit: int) -> Iterator[Detail]:
    rows = limit // _ROW_BYTES + 1
    # More than this is not read in a comment, whatever room there is.
    detail = Detail(
        rows=rows,
        names=limit // _NAME_BYTES,
        groups=rows,
        minor_rows=200,
        quiet_rows=25,
        conversations=25,
        characters=500,
    )
    yield detail
    detail = replace(detail, shortened=True)
    yield replace(detail, quiet_rows=0, minor_rows=25)
    yield replace(detail, quiet_rows=0, minor_rows=25, conversations=10, characters=300)
    yield replace(detail, quiet_rows=0, minor_rows=5, conversations=3, characters=300, groups=100)
    yield replace(detail, quiet_rows=0, minor_rows=0, conversations=0, characters=200, groups=20)


def _most(render: Callable[[int], str], low: int, high: int, limit: int) -> str | None:
    """The text for the greatest count from `low` to `high` that fits, to within a twentieth."""
    best = render(low)
    if size(best) > limit:
        return None
    while high - low > low // 20:
        middle = min((low + high + 1) // 2, low * 4 + 16)
        text = render(middle)
        if size(text) <= limit:
            best, low = text, middle
        else:
            high = middle - 1
    return best


def fit_comparison(render: Render, limit: int) -> str | None:
    """None if even the barest report is too long."""
    for detail in _steps(limit):
        text = render(detail)
        if size(text) <= limit:
            return text
    rows, names, few = limit // _ROW_BYTES, limit // _NAME_BYTES, _ROWS_BEFORE_NAMES
    bare = replace(detail, rows=0, names=0, characters=80)
    # Naming every failure comes before explaining more than the first few.
    return (
        _most(lambda count: render(replace(detail, rows=count)), few, rows, limit)
        or _most(lambda count: render(replace(detail, rows=few, names=count)), 0, names, limit)
        or _most(lambda count: render(replace(bare, rows=count, groups=count)), 0, few, limit)
    )


def fit_results(render: Render, limit: int) -> str | None:
    most = limit // _ROW_BYTES + 1
    detail = Detail(rows=most, quiet_rows=most, characters=500)
    text = render(detail)
    if size(text) <= limit:
        return text
    detail = replace(detail, shortened=True, characters=200)
    return _most(lambda count: render(replace(detail, quiet_rows=count)), 0, most, limit) or _most(
        lambda count: render(replace(detail, quiet_rows=0, rows=count)), 0, most, limit
    )
