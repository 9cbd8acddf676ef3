"""Writes spans as OTLP JSON, by the specification."""

import json

TRACE = "ab" * 16


def _value(value):
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case list():
            return {"arrayValue": {"values": list(map(_value, value))}}
        case dict():
            return {"kvlistValue": {"values": _pairs(value)}}
    return {"stringValue": value}


def _pairs(fields):
    return [{"key": k, "value": _value(v)} for k, v in fields.items() if v is not None]


def span(number, parent=None, attributes=None, *, during=None, scope="one", **fields):
    """Ids are small numbers. By default, spans follow one another in their order."""
    start, end = during or (number * 10, number * 10 + 5)
    return {
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "span",
        "startTimeUnixNano": start,
        "endTimeUnixNano": end,
        "attributes": _pairs(attributes or {}),
        "scope": scope,
        **fields,
    }


def export(spans, trace=TRACE, parent="", since=0):
    """Spans without a parent get `parent`, and times count from `since`."""
    scopes = []
    for each in map(dict, spans):
        each |= {"traceId": trace, "parentSpanId": each["parentSpanId"] or parent}
        for key in ("startTimeUnixNano", "endTimeUnixNano"):
            each[key] = str(since + each[key])
        scopes.append({"scope": {"name": each.pop("scope")}, "spans": [each]})
    return {"resourceSpans": [{"scopeSpans": scopes}]}


def agent(name):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}


def tool(name, args=None, call_id=None, result=None):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": args if args is None else json.dumps(args),
        "gen_ai.tool.call.result": result,
    }


def inference_tool(name, value=None, result=None):
    kind = {"openinference.span.kind": "TOOL"}
    return {**kind, "tool.name": name, "input.value": value, "output.value": result}


def tokens(prompt, completion):
    return {"gen_ai.usage.input_tokens": prompt, "gen_ai.usage.output_tokens": completion}


def chat(sent=(), wrote=()):
    """`sent` has a role and a part for each message; `wrote` has parts. A text is a text part."""

    def message(role, *parts):
        typed = [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]
        return {"role": role, "parts": typed}

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([message(*each) for each in sent]),
        "gen_ai.output.messages": json.dumps([message("assistant", *wrote)]),
    }


def request(name, args, call_id="c1"):
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": args}


def response(result, call_id="c1"):
    return "tool", {"type": "tool_call_response", "id": call_id, "response": result}
