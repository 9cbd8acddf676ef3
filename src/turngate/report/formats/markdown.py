"""The pull request comment, and the results of one run, in GitHub's Markdown.

To keep to its size limit the comment drops detail, the least important first.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.markdown_text import code, finish, prose
from turngate.report.options import Detail
from turngate.report.templates import COMMENT_TEMPLATE, UsersTemplate, markdown_template
from turngate.text import shorten_middle
from turngate.values import replace

Render = Callable[[Detail], str]

# No row or name takes fewer bytes, so these bound how many are worth building.
_ROW_BYTES = 60
_NAME_BYTES = 10
_ROWS_BEFORE_NAMES = 10
_SHORTENED = "\n_Shortened to fit GitHub's size limit._\n"
_TEMPLATE_TOO_LONG = "The custom template's output is over the size limit, so it was not used."


def render(view: View) -> str:
    if not isinstance(view, ComparisonView):
        report = view.report(Detail(conversations=0, characters=500))
        return finish(markdown_template("results.md.j2").render(report=report))
    # The preface stands outside the template, so that a user's template cannot leave it out.
    sentences = "\n>\n".join(f"> {prose(sentence)}" for sentence in view.options.preface)
    preface = sentences and finish(f"> [!IMPORTANT]\n{sentences}") + "\n"
    limit = view.options.max_bytes - _size(preface)
    return preface + (_comment(view, limit) or _headline_alone(view, limit))


def skipped_comment(suite: str, reason: str) -> str:
    """Says that a suite was not run. `reason` is a sentence, with its values in backticks."""
    name = code(shorten_middle(suite, 100))
    return finish(f"### ⏭️ Turngate: {name} was skipped\n\n{prose(reason)}")


def _comment(view: ComparisonView, limit: int) -> str | None:
    notes: tuple[str, ...] = ()
    if view.options.template is not None:
        template = UsersTemplate(view.options.template, "template")

        def custom(detail: Detail) -> str:
            text = finish(template.render(view.report(detail)))
            # The reader must learn that detail was dropped, even if the template does not say so.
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


def _levels(limit: int) -> list[Detail]:
    """Lists the levels of detail, from the fullest to the barest."""
    rows, names = limit // _ROW_BYTES + 1, limit // _NAME_BYTES
    # Nobody reads more than this in a comment, whatever room there is.
    full = Detail(
        rows=rows,
        names=names,
        groups=rows,
        minor_rows=200,
        quiet_rows=25,
        conversations=25,
        causes=25,
        place_characters=800,
        characters=500,
    )
    less = replace(full, quiet_rows=0, minor_rows=25, shortened=True)
    least = replace(less, minor_rows=0, conversations=0, characters=200, groups=20, causes=5)
    bare = replace(least, names=0, characters=80, place_characters=0)
    few = _ROWS_BEFORE_NAMES
    return [
        full,
        less,
        replace(less, conversations=10, characters=300),
        replace(less, minor_rows=5, conversations=3, characters=300, groups=100),
        # Naming every failure matters more than explaining more than the first few.
        *(replace(least, rows=count) for count in _falling(rows, few)),
        *(replace(least, rows=few, names=count) for count in _falling(names, 0)),
        *(replace(bare, rows=n, groups=n, causes=n // 2) for n in _falling(few, 0)),
    ]


def _falling(count: int, last: int) -> Iterator[int]:
    """Counts down to `last`, by a twentieth at a time."""
    while count > last:
        yield count
        count = count * 19 // 20
    yield last


def _fit_comment(render: Render, limit: int) -> str | None:
    """Returns the fullest comment that fits, or None if even the barest is too long."""
    render, levels = cache(render), _levels(limit)

    def fits(detail: Detail) -> bool:
        return _size(render(detail)) <= limit

    first = 0 if fits(levels[0]) else bisect_left(levels, True, lo=1, key=fits)
    return render(levels[first]) if first < len(levels) else None
