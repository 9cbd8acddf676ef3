"""What the user sees of a reply."""

import re

# A terminal's colour codes hold digits, and a character of no width would split a number.
_UNSEEN = re.compile("\x1b\\[[0-9;]{0,40}m|[\u00ad\u200b\u2060\ufeff]")


def visible_text(reply: str) -> str:
    """Also without what a reasoning model thinks aloud, which answers nothing."""
    text = reply.rpartition("</think>")[2].rpartition("</thinking>")[2]
    return text if text.isascii() and "\x1b" not in text else _UNSEEN.sub("", text)
