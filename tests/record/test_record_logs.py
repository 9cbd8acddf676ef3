"""Suites from logs: which conversations are kept, what their replies check, and where they go."""

import json

import pytest
import yaml

from tests.docs.guide import Guide
from tests.record.test_record import chat
from turngate import api


@pytest.fixture
def record(project, turngate):
    """Records the chats, and returns the cases' names with the finished command."""

    def record(*chats, flags=()):
        project.write("chats.json", json.dumps({f"c{n}": each for n, each in enumerate(chats)}))
        done = turngate("record", "--from", "chats.json", *flags)
        assert done.returncode == 0, done.stderr
        return (yaml.safe_load(done.stdout) or {}).get("test_cases"), done

    return record


def look_up(order, result=None):
    return "get_order", {"order_id": order}, result or {"id": order}


def test_one_conversation_is_kept_for_each_path(record):
    def search(question):
        return chat((question, ("docs_search", {"query": question, "limit": 3}, []), "See docs."))

    found = ("Check A1", look_up("A1"), "Found.")
    chats = [
        chat(found),
        chat(("Look at B2 for me", look_up("B2"), "Here it is.")),
        chat(("Check Z9", look_up("Z9", "Error: no such order"), "Not found.")),
        chat(found, ("Refund it", ("refund", {"order_id": "A1"}, "ok"), "Done.")),
        chat(found, ("Refund it", "That is too late.")),
        chat(found, ("Thanks!", "Bye.")),
        chat(found, ("Thank you", "Goodbye.")),
        search("How do returns work?"),
        search("Do you ship abroad?"),
        chat(("Who are you?", "A bot.")),
        chat(("who are  you?", "A robot.")),
        chat(("Tell me a joke", "I cannot.")),
    ]

    cases, done = record(*chats)

    assert {f"c{n}" for n in range(12)} - {case["name"] for case in cases} == {"c1", "c6", "c10"}
    assert "Left out 3 conversations that took the same path" in done.stderr
    cases, done = record(*chats, flags=["--keep-all"])
    assert (len(cases), "Left out" in done.stderr) == (12, False)


# Model-written: the user's message, the tool's result, the reply, and the ground truth.
FROM_A_TOOL = [
    ("Status of A105?", {"status": "shipped"}, "Order A105 is shipped.", "shipped"),
    ("A105", {"id": "A105", "status": "shipped"}, "Order A105 is shipped.", "shipped"),
    ("A105?", "shipped", "It has shipped. Anything else?", "shipped"),
    ("And my order?", {"id": "A105", "state": "in_transit"}, "A105 is in transit.", "in transit"),
    ("A105 status", {"status": "shipped", "by": "DHL"}, "DHL has shipped it.", "shipped"),
    ("A105?", {"status": "shipped", "by": "DHL"}, "DHL has shipped it.", None),
    ("Hello, A105 here", {"name": "Robin"}, "Good to see you, Robin.", None),
    ("A105", {"item": "kettle"}, "Shall I send the kettle back?", None),
]


def test_a_short_answer_from_a_tool_is_kept_however_the_user_asked(record):
    chats = (chat((said, look_up("A105", got), reply)) for said, got, reply, _ in FROM_A_TOOL)
    cases, _ = record(*chats, flags=["--keep-all"])
    assert [c["turns"][0].get("ground_truth") for c in cases] == [row[-1] for row in FROM_A_TOOL]


def test_the_turns_that_check_no_reply_are_named(record):
    _, done = record(
        chat(
            ("Help me", "Which order is it?"),
            ("A1", look_up("A1"), "I have it in front of me."),
            ("How much is it?", "It is $5."),
            ("Thanks", "You are welcome."),
        )
    )
    assert "2 turns check no reply: `c0` turn 2, `c0` turn 4." in done.stderr
    assert "# The reply is not checked in turns 2, 4.\n  - name: c0" in done.stdout


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "include: [more.yaml]",
        "# Mine.\ninclude:\n  - more.yaml\n",
        "\ufeffinclude: more.yaml\ntest_cases: []",
        "test_cases: []  # none yet\ninclude: more.yaml\n",
    ],
)
def test_cases_are_appended_to_a_suite_that_has_only_include(record, project, text, newline):
    more = project.write("more.yaml", "- {name: c0, input: Hi}\n")
    suite = project.folder / "turngate.yaml"
    suite.write_bytes(text.replace("\n", newline).encode())

    for _ in range(2):
        record(chat(("Two\nlines\n\n", "Yes.")), chat(("Other\n\n", "No.")), flags=["--append"])

    cases = api.load(suite).test_cases
    assert [case.name for case in cases] == ["c0-2", "c1", "c0-3", "c1-2", "c0"]
    assert [case.turns[0].input for case in cases[:4]] == ["Two\nlines\n\n", "Other\n\n"] * 2
    assert suite.read_text().count("#") - 4 == text.count("#")
    assert more.read_text() == "- {name: c0, input: Hi}\n"


def test_the_manuals_example_gives_cases_that_a_suite_can_include(project):
    chats = [chat((f"Check {order}", look_up(order), "Found.")) for order in ("A1", "B2")]
    project.write("chats.jsonl", "\n".join(json.dumps({"messages": each}) for each in chats))

    Guide(project.folder).follow("../importing.md")

    [case] = api.load(project.write("turngate.yaml", "include: cases.yaml")).test_cases
    assert (list(case.mocks), case.unmocked) == (["get_order"], "fail")


def test_a_credential_in_a_call_is_not_written_without_mocks_either(record):
    key, help_text = "sk-Ab3dEf6hIj9kLm2nOp5q", "To reset your password: click the link."
    call = "log_in", {"password": "swordfish", "api_key": key, "why": help_text}, help_text

    [case], done = record(chat((f"I click, and give swordfish and {key}", call, "Done.")))

    assert key not in done.stdout
    assert case["turns"][0]["input"] == "I click, and give [redacted] and [redacted]"
