"""What makes an HTML page self-contained: its style, its script and its security policy."""

import base64
import hashlib
from collections.abc import Sequence

from markupsafe import Markup

from turngate.report.templates import template_folder


def page_assets(styles: Sequence[str], scripts: Sequence[str] = ()) -> dict[str, Markup]:
    """The values `style`, `script` and `policy`, from files of templates/html."""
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
