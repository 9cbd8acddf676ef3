"""The pull request comment, and the results of one run, in GitHub's Markdown.

To keep to its size limit the comment drops detail, the least important first.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.markdown_text import finish, prose
from turngate.report.options import Detail
from turngate.report.templates import COMMENT_TEMPLATE, UsersTemplate, markdown_template

Render = Callable[[Detail], str]

# Fewer bytes than any row or name takes, so that none is built that could not be shown.
_ROW_BYTES = 60
_NAME_BYTES = 10
_ROWS_BEFORE_NAMES = 10
_SHORTENED = "\n_Shortened to fit GitHub's size limit._\n"
_TEMPLATE_TOO_LONG = "The custom template's output is over the size limit, so it was not used."


def render(view: View) -> str:
    if not isinstance(view, ComparisonView):
        report = view.report(Detail(conversations=0, characters=500))
        return finish(markdown_template("results.md.j2").render(report=report))
    # It stands outside the template, so that a user's own cannot lose it.
    sentences = "\n>\n".join(f"> {prose(sentence)}" for sentence in view.options.preface)
    preface = sentences and finish(f"> [!IMPORTANT]\n{sentences}") + "\n"
    limit = view.options.max_bytes - _size(preface)
    return preface + (_comment(view, limit) or _headline_alone(view, limit))


def _comment(view: ComparisonView, limit: int) -> str | None:
    notes: tuple[str, ...] = ()
    if view.options.template is not None:
        template = UsersTemplate(view.options.template, "template")

        def custom(detail: Detail) -> str:
            text = finish(template.render(view.report(detail)))
            # A template that does not say it was shortened has it said for it.
            said = not detail.shortened or "Shortened to fit" in text
            return text if said else text + _SHORTENED

        if (text := _fit_comment(custom, limit)) is not None:
            return text
        notes = (_TEMPLATE_TOO_LONG,)

    def built_in(detail: Detail) -> str:
        report = view.report(detail)
        report = replace(report, notes=(*notes, *report.notes))
        return finish(markdown_template(COMMENT_TEMPLATE).render(report=report))

    return _fit_comment(built_in, limit)


def _headline_alone(view: View, limit: int) -> str:
    line = finish(f"Turngate: {prose(view.headline)}")
    return next(text for text in (line + _SHORTENED, line, "") if _size(text) <= max(limit, 0))


def _size(text: str) -> int:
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
    if _size(best) > limit:
        return None
    while high - low > low // 20:
        middle = min((low + high + 1) // 2, low * 4 + 16)
        text = render(middle)
        if _size(text) <= limit:
            best, low = text, middle
        else:
            high = middle - 1
    return best


def _fit_comment(render: Render, limit: int) -> str | None:
    """The fullest comment that fits. None if even the barest is too long."""
    for detail in _steps(limit):
        text = render(detail)
        if _size(text) <= limit:
            return text
    rows, names, few = limit // _ROW_BYTES, limit // _NAME_BYTES, _ROWS_BEFORE_NAMES
    bare = replace(detail, rows=0, names=0, characters=80)
    # Naming every failure comes before explaining more than the first few.
    return (
        _most(lambda count: render(replace(detail, rows=count)), few, rows, limit)
        or _most(lambda count: render(replace(detail, rows=few, names=count)), 0, names, limit)
        or _most(lambda count: render(replace(bare, rows=count, groups=count)), 0, few, limit)
    )
