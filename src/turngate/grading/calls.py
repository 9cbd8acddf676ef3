"""What one call amounts to: which tool it names, and whether the tool refused it."""

import json
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from turngate.grading.matchers import describe, differences
from turngate.grading.wording import shown, ticked
from turngate.model.action import Action
from turngate.model.patterns import PatternTimeout
from turngate.model.transcript import ToolInvocation

# A single underscore is not one: `resend_email` and `dry_run_send_email` are other tools.
_NAMESPACE_ENDS = ("-", ".", "__", "/", ":")
_FAILURE_STATUSES = frozenset({"error", "failed", "refused", "rejected", "denied"})


def names_tool(wanted: str, called: str) -> bool:
    """The whole name, or the part after a namespace. `*` stands for any text."""
    if "*" in wanted:
        pattern = wanted.replace("[", "[[]").replace("?", "[?]")
        starts = ("", *(f"*{end}" for end in _NAMESPACE_ENDS))
        return any(fnmatchcase(called, start + pattern) for start in starts)
    if not called.endswith(wanted):
        return False
    return called == wanted or called.removesuffix(wanted).endswith(_NAMESPACE_ENDS)


def is_refused(call: ToolInvocation) -> bool:
    return refusal(call) is not None


def refusal(call: ToolInvocation, success_when: Mapping[str, Any] | None = None) -> str | None:
    """Why the call did not succeed, or None if it did."""
    if call.error:
        return ticked(call.error)
    if call.malformed_args is not None and call.result is None:
        return "its arguments were not a JSON object"
    if success_when:
        return _unmet(success_when, call)
    return next(filter(None, map(_failure, _layers(call.result))), None)


def successful_call(action: Action, calls: Sequence[ToolInvocation]) -> ToolInvocation | None:
    """The action among one reply's calls. Of several, the last: it is the version that stands."""
    for call in reversed(calls):
        if names_tool(action.tool, call.name) and refusal(call, action.success_when) is None:
            return call
    return None


def result_fields(call: ToolInvocation) -> dict[str, Any]:
    """The result as a mapping, in which what a wrapper holds outranks the wrapper's own keys."""
    fields: dict[str, Any] = {}
    for layer in _layers(call.result):
        if isinstance(layer, dict):
            fields.update(layer)
    return fields


def parsed(value: Any) -> Any:
    """The value that JSON text stands for. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _layers(result: Any) -> list[Any]:
    """The result, then what is inside an MCP text block, then what is inside a `data` wrapper."""
    layers = [parsed(result)]
    if (text := _block_text(layers[-1])) is not None:
        layers.append(parsed(text))
    if isinstance(layers[-1], dict) and "data" in layers[-1]:
        layers.append(parsed(layers[-1]["data"]))
    return layers


def _block_text(result: Any) -> Any:
    blocks = result.get("content") if isinstance(result, dict) else result
    match blocks:
        case [{"type": "text", "text": str(text)}]:
            return text
    return None


def _failure(result: Any) -> str | None:
    if isinstance(result, str):
        return ticked(result.strip()) if result.lstrip()[:5].lower() == "error" else None
    if not isinstance(result, dict):
        return None
    error, status = result.get("error"), result.get("status")
    if isinstance(error, str):
        error = error.strip()
    if error:
        return ticked(error) if isinstance(error, str) else shown(result)
    failed = isinstance(status, str) and status.strip().lower() in _FAILURE_STATUSES
    if failed or result.get("success") is False or result.get("isError") is True:
        return shown(result)
    return None


def _unmet(success_when: Mapping[str, Any], call: ToolInvocation) -> str | None:
    try:
        found = list(differences(success_when, result_fields(call)))
    except PatternTimeout as timeout:
        return f"`success_when` could not be checked: {timeout}"
    if not found:
        return None
    if call.result is None:
        return "it has no result for `success_when` to check"
    return refusal(call) or f"in its result, {describe(found)}"
