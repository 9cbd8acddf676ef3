"""Reads a reply as JSON, and picks the field that `response_path` names."""

import json
from typing import Any, NoReturn

from turngate.text import quote_start


class UnusableReply(Exception):
    """The reply lacks what a check is about, so the check scores 0. The message says why."""


def parse_reply(reply: str) -> Any:
    """The reply's JSON value. Models often wrap it in a code fence, which is passed over."""
    text = reply.strip().removeprefix("\ufeff")
    if text.startswith("```") and text.endswith("```"):
        text = text.strip("`")
        text = text[4:] if text[:4].lower() == "json" else text
    try:
        return json.loads(text, parse_constant=_refuse)
    except RecursionError:
        raise UnusableReply("the reply's JSON is nested too deeply") from None
    except ValueError:
        raise UnusableReply(f"expected JSON, got {quote_start(reply)}") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def pick_field(reply: str, path: str, *, as_json: bool = False) -> str:
    """A text field as it is (unless `as_json`), and any other value as JSON."""
    import jmespath
    from jmespath.exceptions import JMESPathError

    document = parse_reply(reply)
    try:
        value = jmespath.search(path, document)
        text = json.dumps(value, ensure_ascii=False)
    except (JMESPathError, RecursionError, TypeError, ValueError, OverflowError) as error:
        raise UnusableReply(f"cannot read {quote_start(path)}: {quote_start(str(error))}") from None
    if value is None:
        raise UnusableReply(f"no {quote_start(path)} in {quote_start(reply)}")
    # JSON can spell a lone surrogate, which no results file could hold.
    chosen = value if isinstance(value, str) and not as_json else text
    return chosen.encode("utf-8", "replace").decode()
