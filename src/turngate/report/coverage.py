"""Renders a run's coverage of tools in each format."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from turngate.compare.coverage import Coverage, ToolCoverage
from turngate.errors import UsageError
from turngate.report.escaping import inert_json, one_line
from turngate.report.markdown_text import finish
from turngate.report.options import RenderOptions
from turngate.report.screen import Screen
from turngate.report.sentences import code_spans
from turngate.report.templates import markdown_template
from turngate.text import counted

_WHY_UNKNOWN = (
    "No model request with tools was seen, so a tool that was never called cannot be listed. "
    "These results may be of an older Turngate, or of an agent that it did not start or was told "
    "not to observe."
)
_MEANINGS = (
    "The figures count cases. A case checks a tool when it expects, forbids or guards it by name."
)
_SUB_AGENTS = "A sub-agent's tools are seen only once a case reaches it."


class _Row(Struct, frozen=True):
    tool: ToolCoverage
    remark: str


class _View(Struct, frozen=True):
    headline: str
    warnings: Sequence[str]
    # The tools that need a test come first.
    rows: Sequence[_Row]
    notes: Sequence[str]


def render_coverage(coverage: Coverage, format: str, options: RenderOptions) -> str:
    if format == "json":
        return inert_json(coverage.model_dump_json(indent=2)) + "\n"
    tools = sorted(coverage.tools, key=lambda tool: (tool.checked > 0, tool.called > 0))
    view = _View(
        _headline(coverage),
        list(_warnings(coverage)),
        [_Row(tool, _remark(tool)) for tool in tools],
        list(_notes(coverage)),
    )
    if format == "markdown":
        return finish(markdown_template("coverage.md.j2").render(view=view))
    if format != "terminal":
        raise UsageError(f'coverage has no "{format}" format; use terminal, markdown or json')
    return _terminal(view, Screen(options.width, options.color))


def _headline(coverage: Coverage) -> str:
    """Gives a total only where the tools are known, since it would read as full coverage."""
    tools = coverage.tools
    called, checked = sum(t.called > 0 for t in tools), sum(t.checked > 0 for t in tools)
    if coverage.tools_known:
        return (
            f"Of {counted(len(tools), 'tool')}, the suite calls {called:,} and checks {checked:,}"
        )
    if _knows_no_tools(coverage):
        return "The agent's tools are not known"
    return "Only some of the agent's tools are known"


def _knows_no_tools(coverage: Coverage) -> bool:
    return len(coverage.cases_with_unknown_tools) == coverage.cases


def _remark(tool: ToolCoverage) -> str:
    if tool.checked:
        return "" if tool.called else "checked, never called"
    return "called, never checked" if tool.called else "never called"


def _warnings(coverage: Coverage) -> Iterator[str]:
    if coverage.cases and _knows_no_tools(coverage):
        yield _WHY_UNKNOWN
    elif cases := coverage.cases_with_unknown_tools:
        yield (
            f"The tools are not known for {len(cases):,} of {coverage.cases:,} cases, in which no "
            f"model was seen to be offered any: {code_spans(cases)}."
        )
    if coverage.unlisted:
        yield f"The requests do not list the tools behind {code_spans(coverage.unlisted)}."
    if cases := coverage.cases_with_unknown_calls:
        yield (
            f"{counted(len(cases), 'case')} ended early or may have made calls that were not "
            f"seen: {code_spans(cases)}."
        )
    if coverage.not_run:
        yield f"A filter or shard left out {counted(coverage.not_run, 'case')}, not counted here."
    if coverage.not_offered:
        yield f"A model called {code_spans(coverage.not_offered)} without being offered it."


def _notes(coverage: Coverage) -> Iterator[str]:
    if coverage.tools:
        yield _MEANINGS
    if not _knows_no_tools(coverage):
        yield _SUB_AGENTS
    if coverage.answer_tools:
        names = code_spans(coverage.answer_tools)
        yield f"The model gives a structured answer through {names}, which is not counted."


def _terminal(view: _View, screen: Screen) -> str:
    screen.sentence(0, view.headline, "bold")
    for warning in view.warnings:
        screen.sentence(2, warning, lead=("! ", "yellow"))
    screen.gap()
    # Names stand last, since they can be of any length and script.
    if view.rows:
        screen.line(2, ("Called  Checked  Tool", "dim"))
    for row in view.rows:
        figures = f"{row.tool.called:>6,}  {row.tool.checked:>7,}  "
        remark = f"  ({row.remark})" if row.remark else ""
        style = "dim" if row.tool.checked else "yellow"
        screen.line(2, (one_line(row.tool.name), ""), (remark, style), lead=(figures, ""))
    screen.gap()
    for note in view.notes:
        screen.sentence(0, note, "dim")
    return screen.text()
