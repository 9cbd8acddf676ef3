from turngate.llm.anthropic_messages import accepted_schema


def test_bounds_are_told_in_words_and_every_object_is_closed():
    share = {"type": "number", "minimum": 0, "maximum": 1, "description": "How sure"}
    # A property may be named like a keyword.
    row = {"type": "object", "properties": {"minimum": share}}

    schema = accepted_schema({"type": "array", "minItems": 1, "items": {"anyOf": [row, True]}})

    told = {"type": "number", "description": 'How sure {"minimum": 0, "maximum": 1}'}
    closed = {"type": "object", "properties": {"minimum": told}, "additionalProperties": False}
    assert schema == {"type": "array", "minItems": 1, "items": {"anyOf": [closed, True]}}


def test_what_the_api_would_refuse_is_rewritten_or_told_in_words():
    day, link = ({"type": "string", "format": name} for name in ("date", "uri-reference"))
    code = {"type": "string", "pattern": "^(?!0)", "not": {"const": "x"}}
    open_ended = {"type": ["object", "null"], "additionalProperties": True}

    assert accepted_schema({"oneOf": [day, link, code, open_ended]})["anyOf"] == [
        day,
        {"type": "string", "description": '{"format": "uri-reference"}'},
        {"type": "string", "description": '{"pattern": "^(?!0)", "not": {"const": "x"}}'},
        {"type": ["object", "null"], "additionalProperties": False},
    ]
