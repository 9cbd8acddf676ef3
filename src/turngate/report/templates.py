"""Loads the Jinja templates, which escape all that they print unless it is marked as safe."""

import base64
import hashlib
import traceback
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import BlockReference, Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from turngate.errors import UsageError
from turngate.report import markdown_text, view
from turngate.report.escaping import plain_line, visible, without_commands
from turngate.report.markdown_text import Markdown
from turngate.report.sentences import spans
from turngate.text import counted, shorten_middle
from turngate.values import replace

COMMENT_TEMPLATE = "comment.md.j2"
# What Jinja calls a template that came from a string.
_USERS_FILE = "<template>"


def template_folder() -> Path:
    """Finds the templates: inside the package in a wheel, and otherwise in the checkout."""
    package = Path(__file__).resolve().parent.parent
    packaged = package / "templates"
    return packaged if packaged.is_dir() else package.parent.parent / "templates"


def _settings() -> dict[str, Any]:
    return {
        "loader": jinja2.FileSystemLoader(template_folder()),
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "auto_reload": False,
    }


def _as_markup(value: object) -> object:
    """Spells out control characters, most of which XML cannot hold even as entities."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return without_commands(visible(value))
    return value


def _marked_up(sentence: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(text) if is_value else escape(text)
        for text, is_value in spans(without_commands(visible(sentence)))
    )


@cache
def markup_template(name: str) -> jinja2.Template:
    """Loads a template of HTML or XML."""
    environment = jinja2.Environment(
        **_settings(), autoescape=True, finalize=_as_markup, keep_trailing_newline=True
    )
    environment.filters["sentence"] = _marked_up
    return environment.get_template(name)


def page_assets(styles: Sequence[str], scripts: Sequence[str] = ()) -> dict[str, Markup]:
    """Returns the `style`, `script` and security `policy` that make a page self-contained."""
    style, script = _joined(styles), '"use strict";\n' + _joined(scripts)
    # Nothing but this very style and script may run, and nothing may be fetched.
    policy = (
        f"default-src 'none'; style-src {_policy_source(style)}; "
        f"script-src {_policy_source(script)}; base-uri 'none'; form-action 'none'"
    )
    return {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}


def _joined(names: Sequence[str]) -> str:
    folder = template_folder() / "html"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _policy_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


class _MarkdownEnvironment(ImmutableSandboxedEnvironment):
    # Jinja's own autoescaping knows only HTML, and would mark `a ~ b` safe on those terms.
    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, callee, *args, **kwargs)
        return Markdown(result) if isinstance(callee, Macro | BlockReference) else result


def _as_markdown(value: object) -> Markdown:
    if isinstance(value, int | float) or value is None:
        return Markdown("" if value is None else value)
    return markdown_text.text(value)


def _join(items: Iterable[object], separator: str = "", attribute: str | None = None) -> Markdown:
    """Joins escaped items. The separator is the template's own Markdown, and is not escaped."""
    if attribute is not None:
        items = (_sandbox().getitem(item, attribute) for item in items)
    return Markdown(separator.join(map(_as_markdown, items)))


@cache
def _sandbox() -> _MarkdownEnvironment:
    environment = _MarkdownEnvironment(**_settings(), finalize=_as_markdown)
    environment.filters.update(
        code=markdown_text.code,
        prose=markdown_text.prose,
        fence=markdown_text.fence,
        url=markdown_text.link_target,
        clip=shorten_middle,
        counted=counted,
        join=_join,
        safe=Markdown,
        e=_as_markdown,
        escape=_as_markdown,
    )
    return environment


def markdown_template(name: str) -> jinja2.Template:
    return _sandbox().get_template(name)


def _error(name: str, line: int | None, cause: str) -> UsageError:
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
    """Makes a file of blocks extend the comment. Refuses an unknown block, which Jinja ignores."""
    if tree.find(nodes.Extends) is None:
        if not _holds_only_blocks(tree):
            return tree
        tree.body.insert(0, nodes.Extends(nodes.Const(COMMENT_TEMPLATE)).set_lineno(1))
    known = markdown_template(COMMENT_TEMPLATE).blocks
    for part in tree.body:
        if isinstance(part, nodes.Block) and part.name not in known:
            cause = f'unknown block "{part.name}"; the blocks are {", ".join(known)}'
            raise _error(name, part.lineno, cause)
    return tree.set_environment(_sandbox())  # type: ignore[return-value]


class UsersTemplate:
    """A user's template for the comment. Any error in it is reported with its line."""

    def __init__(self, source: str, name: str) -> None:
        self._name = name
        if not source.strip():
            raise _error(name, None, "the template is empty")
        try:
            tree = _sandbox().parse(source.removeprefix("\ufeff"))
            self._template = _sandbox().from_string(_as_override(tree, name))
        except jinja2.TemplateSyntaxError as error:
            raise _error(name, error.lineno, error.message or "not a template") from None
        except (RecursionError, SyntaxError):
            raise _error(name, None, "nested too deeply") from None

    def render(self, report: object) -> str:
        try:
            return self._template.render(report=report)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == _USERS_FILE]
            cause = f"{type(error).__name__}: {error}"
            raise _error(self._name, lines[-1] if lines else None, cause) from None

    def try_on_samples(self) -> None:
        """Renders made-up reports, one empty and three full, so that faults show before the run."""
        nothing = view.Section("failures", "Newly failing", 0, ())
        empty = view.ComparisonReport(
            suite="suite",
            verdict="pass",
            status="pass",
            base_label="main",
            head_label="this PR",
            headline="1 turn newly fails in `suite`",
            facts=("Against `main`",),
            failures=nothing,
            suspects=nothing._replace(key="suspect"),
        )
        self.render(empty)
        for verdict in ("regressed", "inconclusive", "no_baseline"):
            self.render(replace(_filled(empty), verdict=verdict, status=verdict))


def _filled(report: view.ComparisonReport) -> view.ComparisonReport:
    call = view.CallView(
        "add", (("a", "1"),), "add(a=1)", result="1", error="refused", agent="maths"
    )
    exchange = view.ExchangeView("Why?", "Because.", (call,), True, "maths", went_wrong=True)
    turn = view.TurnView("failed", (exchange, exchange), "crashed", "Traceback", "Hi", "Traceback")
    row = view.Row(
        "case", 2, "newly_failing", True, "Why?", ("`answer`",), 1, "3/3", "0/9", "suite.yaml", 7
    )
    row = row._replace(exchange=2, control_rate="3/3", history="✓~", known_failure="a", printed="b")
    section = view.Section("fixed", "Fixed", 3, (row,), named=("`case` turn 3",), omitted=1)
    place, hint = view.CasePlace("case", (2,), (3,)), view.Hint("A hint.", "-old\n+new")
    cause = view.CauseView("1 turn fails", row, 2, 3, (place,), "`case` turn 2", (hint,))
    grouped = section._replace(causes=(cause,), causes_omitted=1)
    listing = view.Listing(("`case` turn 1: removed",), omitted=1)
    pair = view.ConversationTurn(
        2, "Why?", "42", turn, turn, (view.ExchangePair(1, exchange, exchange),), "Ask."
    )
    return replace(
        report,
        warnings=("A warning.",),
        failures=grouped._replace(key="failures"),
        suspects=grouped._replace(key="suspect"),
        ungraded=listing,
        trends=("A trend.",),
        cautions=listing,
        loosened=listing,
        edits=listing,
        others=(section,),
        conversations=(view.ConversationView("case", (pair,), 1, history=(("user", "Hi"),)),),
        spending=("agent 9 tokens",),
        control_commit="1a2b3c4",
        conversations_omitted=1,
        notes=("A note.",),
        reproduce="turngate run suite.yaml -k case",
        run_url="https://example.com/run",
        shortened=True,
    )
