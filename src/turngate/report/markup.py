"""The Jinja environment for HTML and XML."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from turngate.report.escaping import visible, without_commands
from turngate.report.resources import template_folder
from turngate.report.wording import spans


def _printed(value: object) -> object:
    """XML has no way to write most control characters, not even as entities."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return without_commands(visible(value))
    return value


def _sentence(sentence: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(text) if is_value else escape(text)
        for text, is_value in spans(without_commands(visible(sentence)))
    )


@cache
def markup_template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(template_folder()),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["sentence"] = _sentence
    return environment.get_template(name)
