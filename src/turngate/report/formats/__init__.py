"""The table of formats. Each is a module of this folder with `render(view) -> str`.

`--help` reads the table, so all else is imported only when a report is made.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from turngate.errors import UsageError
from turngate.report.options import RenderOptions

if TYPE_CHECKING:
    from turngate.compare.comparison import ComparedRuns
    from turngate.report.comparison_view import View
    from turngate.results.record import RunResult


class ReportFormat(NamedTuple):
    # An output file with this ending implies the format.
    ending: str | None
    # `turngate report` does not offer it.
    diff_only: bool = False


FORMATS = {
    "terminal": ReportFormat(None),
    "markdown": ReportFormat(".md"),
    "json": ReportFormat(".json", diff_only=True),
    "html": ReportFormat(".html"),
    "junit": ReportFormat(".xml"),
}
_DEFAULTS = RenderOptions()


def render_results(results: "RunResult", format: str, options: RenderOptions = _DEFAULTS) -> str:
    """One run on its own. The text ends with a line break."""
    from turngate.report.results_view import ResultsView

    return _render(ResultsView(results, options), format)


def render_comparison(
    compared: "ComparedRuns", format: str, options: RenderOptions = _DEFAULTS
) -> str:
    """A run against its baseline. In `markdown`, this is the pull request comment."""
    from turngate.report.comparison_view import ComparisonView

    return _render(ComparisonView(compared, options), format)


def read_template(path: Path) -> str:
    """Raises `UsageError`, with the line, for a comment template that would fail after the run."""
    from turngate.report.templates import UsersTemplate

    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: cannot read the template: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: the template is not UTF-8; save it as UTF-8") from None
    UsersTemplate(source, str(path)).try_on_samples()
    return source


def _render(view: "View", format: str) -> str:
    if format not in FORMATS:
        raise UsageError(f"unknown format {format!r}; choose one of {', '.join(FORMATS)}")
    text: str = import_module(f"{__name__}.{format}").render(view)
    return text
