"""The Jinja environment for Markdown, in which everything printed is escaped unless it says so."""

import traceback
from collections.abc import Iterable
from functools import cache
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateSyntaxError, nodes
from jinja2.runtime import BlockReference, Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from turngate.errors import UsageError
from turngate.report import markdown_text
from turngate.report.escaping import plain_line
from turngate.report.markdown_text import Markdown
from turngate.report.resources import template_folder
from turngate.text import counted
from turngate.text import shorten_middle as clip

COMMENT_TEMPLATE = "comment.md.j2"
# What Jinja calls a template that came from a string.
_USERS_FILE = "<template>"


class _MarkdownEnvironment(ImmutableSandboxedEnvironment):
    # Jinja's own autoescaping knows only HTML, and would mark `a ~ b` safe on those terms.
    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, callee, *args, **kwargs)
        return Markdown(result) if isinstance(callee, Macro | BlockReference) else result


def _printed(value: object) -> Markdown:
    if isinstance(value, int | float) or value is None:
        return Markdown("" if value is None else value)
    return markdown_text.text(value)


def _join(items: Iterable[object], separator: str = "", attribute: str | None = None) -> Markdown:
    """The separator is the template's own Markdown."""
    if attribute is not None:
        items = (_environment().getitem(item, attribute) for item in items)
    return Markdown(separator.join(map(_printed, items)))


@cache
def _environment() -> _MarkdownEnvironment:
    environment = _MarkdownEnvironment(
        loader=FileSystemLoader(template_folder()),
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        code=markdown_text.code,
        prose=markdown_text.prose,
        fence=markdown_text.fence,
        url=markdown_text.link_target,
        clip=clip,
        counted=counted,
        join=_join,
        safe=Markdown,
        e=_printed,
        escape=_printed,
    )
    return environment


def built_in(name: str) -> Template:
    return _environment().get_template(name)


def _refusal(name: str, line: int | None, cause: str) -> UsageError:
    place = name if line is None else f"{name}:{line}"
    return UsageError(plain_line(f"{place}: {cause}"))


def _holds_only_blocks(tree: nodes.Template) -> bool:
    def is_blank(node: nodes.Node) -> bool:
        return isinstance(node, nodes.TemplateData) and not node.data.strip()

    printed = [
        piece for part in tree.body if isinstance(part, nodes.Output) for piece in part.nodes
    ]
    blocks = [part for part in tree.body if isinstance(part, nodes.Block)]
    return bool(blocks) and all(map(is_blank, printed))


def _as_override(tree: nodes.Template, name: str) -> nodes.Template:
    """Blocks alone override the comment's. Jinja would pass over a misspelt one in silence."""
    if tree.find(nodes.Extends) is None:
        if not _holds_only_blocks(tree):
            return tree
        tree.body.insert(0, nodes.Extends(nodes.Const(COMMENT_TEMPLATE)).set_lineno(1))
    known = built_in(COMMENT_TEMPLATE).blocks
    for part in tree.body:
        if isinstance(part, nodes.Block) and part.name not in known:
            cause = f'unknown block "{part.name}"; the blocks are {", ".join(known)}'
            raise _refusal(name, part.lineno, cause)
    return tree.set_environment(_environment())  # type: ignore[return-value]


class UsersTemplate:
    """A template whose every fault is the user's, and is reported with its line."""

    def __init__(self, source: str, name: str) -> None:
        self._name = name
        if not source.strip():
            raise _refusal(name, None, "the template is empty")
        try:
            tree = _environment().parse(source.removeprefix("\ufeff"))
            self._template = _environment().from_string(_as_override(tree, name))
        except TemplateSyntaxError as error:
            raise _refusal(name, error.lineno, error.message or "not a template") from None
        except (RecursionError, SyntaxError):
            raise _refusal(name, None, "nested too deeply") from None

    def render(self, report: object) -> str:
        try:
            return self._template.render(report=report)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == _USERS_FILE]
            cause = f"{type(error).__name__}: {error}"
            raise _refusal(self._name, lines[-1] if lines else None, cause) from None
