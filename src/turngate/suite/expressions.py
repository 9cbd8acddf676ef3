"""Why a JMESPath expression or a JSON Schema cannot be used. Each library loads on first need."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from turngate.suite.model_shape import Objection
from turngate.suite.wording import quote, unknown


@lru_cache(maxsize=256)
def jmespath_problem(expression: str) -> str | None:
    import jmespath
    from jmespath.exceptions import JMESPathError

    try:
        return next(_call_problems(jmespath.compile(expression).parsed), None)
    except (JMESPathError, RecursionError, ValueError):
        advice = 'write it like `result.items[0].total`, with "double quotes" around odd keys'
        return f"{quote(expression)} is not a valid JMESPath expression; {advice}"


def _call_problems(tree: Any) -> Iterator[str]:
    """JMESPath itself finds these only when it meets a reply."""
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


def json_schema_problem(schema: Mapping[str, Any]) -> Objection | None:
    return _schema_problem(json.dumps(schema))


@lru_cache(maxsize=256)
def _schema_problem(text: str) -> Objection | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = json.loads(text)
    if not isinstance(schema.get("$schema", ""), str):
        return ("$schema",), "not a valid JSON Schema: expected the address of a draft"
    try:
        validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return tuple(error.absolute_path), f"not a valid JSON Schema: {error.message[:200]}"
    except (RecursionError, OverflowError, ValueError) as error:
        return (), f"not a valid JSON Schema: {error}"
    return _dangling_reference(schema)


def _dangling_reference(schema: dict[str, Any]) -> Objection | None:
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing import Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    pending = [(root, REGISTRY.resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        target = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
        if isinstance(target, str):
            try:
                resolver.lookup(target)
            except (Unresolvable, ValueError, TypeError):
                return (), f"$ref {quote(target)} is not in this schema, and nothing is fetched"
        pending.extend((part, resolver.in_subresource(part)) for part in resource.subresources())
    return None
