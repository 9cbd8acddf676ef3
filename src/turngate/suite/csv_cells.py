"""What a column's title means, and how a cell holds a list or a mapping."""

import re
from collections.abc import Collection

from turngate.suite.container_shapes import ListShape
from turngate.suite.document import Document
from turngate.suite.models import Turn
from turngate.suite.nodes import ListNode, MapNode, Node, Scalar, Unreadable
from turngate.suite.rows import CASE_KEYS
from turngate.suite.shapes import shape_of_model
from turngate.suite.yaml_syntax import parse_yaml

_TURN_KEYS = shape_of_model(Turn).keys
COLUMNS: Collection[str] = dict.fromkeys(("case", "turn", *_TURN_KEYS, *CASE_KEYS))

_OTHER_TITLES = {
    "case": (
        "name",
        "casename",
        "caseid",
        "testcase",
        "testname",
        "conversation",
        "conversationid",
    ),
    "turn": ("turnnumber",),
    "input": ("question",),
    "ground_truth": ("expected", "expectedanswer"),
    "evaluations": ("metric", "metrics"),
    "tags": ("tag",),
}
_KEYS = {
    **{key.replace("_", ""): key for key in COLUMNS},
    **{title: key for key, titles in _OTHER_TITLES.items() for title in titles},
}
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
_MAPPINGS = ("action", "turn_config", "user_context")
_SPACING = re.compile(r"[\s_\-\u200b\ufeff]+")
_BETWEEN_ITEMS = re.compile(r"[,;|\n]")
_QUOTED_LIST = re.compile(r"""\[\s*["'\]]""")
_LONGEST_TITLE = 100


def column_key(title: str) -> str:
    """The key that a title stands for, whatever its case and spacing; else the title."""
    return _KEYS.get(_SPACING.sub("", title[:_LONGEST_TITLE]).casefold(), title)


def is_note(title: str) -> bool:
    return title.casefold() in _NOTES or title.casefold().startswith(("#", "x-"))


def cell_node(key: str, text: str, line: int, document: Document) -> Node:
    is_list = key == "tags" or (key in _TURN_KEYS and isinstance(_TURN_KEYS[key].shape, ListShape))
    if not is_list and not (key in _MAPPINGS and text.startswith("{")):
        return Scalar(line, text, "cell")
    # A passage is prose: it has commas, and may well start with "[1]".
    if key == "retrieval_context" and not _QUOTED_LIST.match(text):
        return ListNode(line, [Scalar(line, text, "cell")])
    if text.startswith(("[", "{")):
        return _inline(key, text, line, document, is_list=is_list)
    names = [name for part in _BETWEEN_ITEMS.split(text) if (name := part.strip())]
    items: list[Node] = [Scalar(line, name, "cell") for name in names]
    if key == "evaluations":
        items = [MapNode(line, {"metric": item}) for item in items]
    return ListNode(line, items)


def _inline(key: str, text: str, line: int, document: Document, *, is_list: bool) -> Node:
    bracketed = f"[{text}]" if is_list and text.startswith("{") else text
    try:
        node = parse_yaml(bracketed, document, first_line=line)
    except Unreadable as error:
        document.report(None, f"{key}: {error.cause}", line)
        node = None
    return node or Scalar(line, "", "plain")
