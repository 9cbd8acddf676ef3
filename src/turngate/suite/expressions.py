"""Checks the JMESPath expressions in a suite."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from turngate.suite.messages import in_quotes, unknown


@lru_cache(maxsize=256)
def jmespath_problem(expression: str) -> str | None:
    import jmespath
    from jmespath.exceptions import JMESPathError

    try:
        return next(_call_problems(jmespath.compile(expression).parsed), None)
    except (JMESPathError, RecursionError, ValueError):
        advice = 'write it like `result.items[0].total`, with "double quotes" around odd keys'
        return f"{in_quotes(expression)} is not a valid JMESPath expression; {advice}"


def _call_problems(tree: Any) -> Iterator[str]:
    """Finds wrong function calls, which JMESPath would report only when it met a reply."""
    from jmespath.functions import Functions

    if not isinstance(tree, dict):
        return
    if tree["type"] == "function_expression":
        name, table = tree["value"], Functions.FUNCTION_TABLE
        if name not in table:
            yield unknown("JMESPath function", name, table)
        else:
            wanted, given = table[name]["signature"], len(tree["children"])
            if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
                yield f"the JMESPath function {name}() takes {len(wanted)} argument(s), not {given}"
    for branch in tree["children"]:
        yield from _call_problems(branch)
