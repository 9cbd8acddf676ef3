"""Values and replies as text, for a person or a model to read."""

import json
import re

_THINKING_TAG = re.compile(r"(?<!`)<(/?)think(?:ing)?>\s*", re.IGNORECASE)


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(value: object) -> str:
    """A text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json_text(value)


def without_thinking(text: str) -> str:
    """Drops each `<think>` block, and keeps what stands around it."""
    tags = list(_THINKING_TAG.finditer(text)) if "<" in text else []
    if not tags:
        return text
    kept, start, opened = [], 0, None
    for tag in tags:
        if not tag[1]:
            opened = tag.start() if opened is None else opened
        # Some chat templates open the block in the prompt, so the reply has only its end.
        elif opened is not None or tag is tags[0]:
            kept.append(text[start : opened or start])
            start, opened = tag.end(), None
    # A block that never closes was cut off, unless the tag is just a word in a sentence.
    cut_off = opened is not None and not text[start:opened].rpartition("\n")[2].strip()
    return "".join([*kept, text[start : opened if cut_off else None]]).strip()
