"""One self-contained HTML file, for results or for a comparison."""

import base64
import hashlib

from markupsafe import Markup

from turngate.compare.comparison import Compared
from turngate.report.comparison_report import Story
from turngate.report.grid import comparison_grid, results_grid
from turngate.report.html_data import page_data
from turngate.report.markup import markup_template
from turngate.report.options import RenderOptions
from turngate.report.resources import template_folder
from turngate.report.results_report import build_results_report
from turngate.report.runs import Run
from turngate.report.view import ComparisonReport, Detail, ResultsReport
from turngate.report.wording import unmarked
from turngate.results.record import Results

# The grid holds the turns, so the page's head needs only what is said of the whole.
_HEAD = Detail(rows=0, names=0, groups=200, minor_rows=0, quiet_rows=0, conversations=0)
_SCRIPTS = ("elements.js", "differences.js", "turn.js", "report.js")


def _asset(*names: str) -> str:
    folder = template_folder() / "html"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _policy_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _page(report: ComparisonReport | ResultsReport, status: str, data: str) -> str:
    style, script = _asset("report.css"), '"use strict";\n' + _asset(*_SCRIPTS)
    # Nothing but this very style and script may run, and nothing may be fetched.
    policy = (
        f"default-src 'none'; style-src {_policy_source(style)}; "
        f"script-src {_policy_source(script)}; base-uri 'none'; form-action 'none'"
    )
    return markup_template("html/report.html.j2").render(
        report=report,
        comparison=report if isinstance(report, ComparisonReport) else None,
        title=unmarked(report.headline),
        status=status,
        policy=Markup(policy),
        style=Markup(style),
        script=Markup(script),
        data=Markup(data),
    )


def render_results(results: Results, options: RenderOptions) -> str:
    run = Run(results)
    report = build_results_report(run, options, _HEAD)
    data = page_data(results_grid(run), None, options.head_label or "agent")
    return _page(report, report.outcome, data)


def render_comparison(compared: Compared, options: RenderOptions) -> str:
    story = Story(compared, options, "this PR")
    base_label = story.base_label if story.has_baseline else None
    data = page_data(comparison_grid(story), base_label, story.head_label)
    return _page(story.report(_HEAD), compared.comparison.verdict, data)
