"""The pull request comment, and the results of one run, in GitHub's Markdown."""

from dataclasses import replace

from turngate.compare.comparison import Compared
from turngate.report import markdown_text
from turngate.report.budget import fit_comparison, fit_results, size
from turngate.report.comparison_report import Story
from turngate.report.options import COMMENT_BYTES, RenderOptions
from turngate.report.results_report import build_results_report, results_headline
from turngate.report.runs import Run
from turngate.report.sandbox import COMMENT_TEMPLATE, UsersTemplate, built_in
from turngate.report.verdict_text import headline_sentence
from turngate.report.view import Detail
from turngate.results.record import Results

_SHORTENED = "\n_Shortened to fit GitHub's size limit._\n"
_TEMPLATE_TOO_LONG = "The custom template's output is over the size limit, so it was not used."


def _headline_alone(headline: str, limit: int) -> str:
    line = markdown_text.finish(f"Turngate: {markdown_text.prose(headline)}")
    return next(text for text in (line + _SHORTENED, line, "") if size(text) <= max(limit, 0))


def render_comparison(compared: Compared, options: RenderOptions) -> str:
    story = Story(compared, options, "this PR")
    limit = COMMENT_BYTES if options.max_bytes is None else options.max_bytes
    notes: tuple[str, ...] = ()
    if options.template is not None:
        template = UsersTemplate(options.template, "template")

        def custom(detail: Detail) -> str:
            text = markdown_text.finish(template.render(story.report(detail)))
            # A template that does not say it was shortened has it said for it.
            said = not detail.shortened or "Shortened to fit" in text
            return text if said else text + _SHORTENED

        if (text := fit_comparison(custom, limit)) is not None:
            return text
        notes = (_TEMPLATE_TOO_LONG,)

    def standard(detail: Detail) -> str:
        report = story.report(detail)
        report = replace(report, notes=(*notes, *report.notes))
        return markdown_text.finish(built_in(COMMENT_TEMPLATE).render(report=report))

    return fit_comparison(standard, limit) or _headline_alone(headline_sentence(compared), limit)


def render_results(results: Results, options: RenderOptions) -> str:
    run = Run(results)

    def render(detail: Detail) -> str:
        report = build_results_report(run, options, detail)
        return markdown_text.finish(built_in("results.md.j2").render(report=report))

    limit = options.max_bytes
    if limit is None:
        return render(Detail(characters=500))
    return fit_results(render, limit) or _headline_alone(results_headline(results), limit)
