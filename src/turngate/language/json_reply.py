"""Reads the JSON in a reply: the whole of it, one field, or the values among its prose."""

import json
import re
from typing import Any, NoReturn

from turngate.text import quote_start

# Each failed attempt to find JSON among prose may read the whole reply.
_ATTEMPTS = 20


class UnusableReply(Exception):
    """The reply lacks what a check is about, so the check scores 0. The message says why."""


def parse_reply(reply: str) -> Any:
    """Parses a reply as JSON. Models often wrap it in a code fence, which is ignored."""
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
    """Returns a text field as it is (unless `as_json`), and any other value as JSON."""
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


def json_values(text: str) -> list[Any]:
    """Returns the objects and arrays in a text, whether bare, fenced or among prose."""
    values, end, failures = [], 0, 0
    for opening in re.finditer(r"[{\[]", text):
        if opening.start() >= end and failures < _ATTEMPTS:
            try:
                value, end = json.JSONDecoder().raw_decode(text, opening.start())
                values.append(value)
            except json.JSONDecodeError as error:
                # What lies inside broken JSON is not a value of its own.
                end, failures = error.pos, failures + 1
            except (ValueError, RecursionError):
                break
    return values


def same_data(one: Any, other: Any) -> bool:
    """Keys may come in any order, and 1.0 is 1, but `true` is not."""
    pairs = [(one, other)]
    while pairs:
        a, b = pairs.pop()
        if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
            pairs += [(a[key], b[key]) for key in a]
        elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
            pairs += zip(a, b, strict=True)
        elif isinstance(a, dict | list) or a != b or isinstance(a, bool) != isinstance(b, bool):
            return False
    return True
