"""The table of formats. Each is a module with `render_results` and `render_comparison`."""

from importlib import import_module
from typing import Protocol, cast

from turngate.compare.comparison import Compared
from turngate.errors import UsageError
from turngate.report.options import RenderOptions
from turngate.results.record import Results

# Imported when asked for: the terminal's format ends every run, and must not wait for Jinja.
FORMATS = {
    "terminal": "turngate.report.terminal",
    "markdown": "turngate.report.markdown",
    "json": "turngate.report.json_document",
    "html": "turngate.report.html_page",
    "junit": "turngate.report.junit",
}
_DEFAULTS = RenderOptions()


class _Format(Protocol):
    def render_results(self, results: Results, options: RenderOptions) -> str: ...

    def render_comparison(self, compared: Compared, options: RenderOptions) -> str: ...


def _format(name: str) -> _Format:
    if name not in FORMATS:
        raise UsageError(f"unknown format {name!r}; choose one of {', '.join(FORMATS)}")
    return cast(_Format, import_module(FORMATS[name]))


def render_results(results: Results, format: str, options: RenderOptions = _DEFAULTS) -> str:
    """One run on its own. The text ends with a line break."""
    return _format(format).render_results(results, options)


def render_comparison(compared: Compared, format: str, options: RenderOptions = _DEFAULTS) -> str:
    """A run against its baseline. In `markdown`, this is the pull request comment."""
    return _format(format).render_comparison(compared, options)


def check_template(source: str, name: str) -> None:
    """Raises `UsageError`, with the line, for a comment template that would fail after the run."""
    from turngate.report.template_check import try_template

    try_template(source, name)
