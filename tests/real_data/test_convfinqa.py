"""Two recorded runs of a real model on ConvFinQA, replayed through a Python agent."""

import json
from collections import Counter
from xml.etree import ElementTree

import cmarkgfm

REPLAYING = """
import json, os

with open("replies.json") as file:
    REPLIES = json.load(file)[os.environ["CONFIG"]]

def reply(messages, conversation):
    return REPLIES[conversation["case"]][conversation["turn_index"]]
"""
ANSWER = {"metric": "answer", "absolute_tolerance": 0.0001, "relative_tolerance": 0.005}


def write_replay(project, dialogues, rows):
    replies = {"v0": {}, "v1": {}}
    for row in sorted(rows, key=lambda row: row["turn"]):
        said = row["answer"] + "%" * (row["unit"] == "percent")
        replies[row["config"]].setdefault(row["id"], []).append(said)
    cases = [
        {
            "name": dialogue["id"],
            "turns": [
                {"input": turn["question"], "ground_truth": str(turn["answer"])}
                for turn in dialogue["turns"]
            ],
        }
        for dialogue in dialogues
        if all(dialogue["id"] in recorded for recorded in replies.values())
    ]
    project.write("replies.json", json.dumps(replies))
    project.agent(REPLAYING)
    project.suite(*cases, name="convfinqa", evaluations={"metrics": [ANSWER]})


def test_the_comparison_finds_exactly_the_turns_that_changed(project, turngate, shared_rows):
    rows = shared_rows("convfinqa_dev_runs")
    write_replay(project, shared_rows("convfinqa_dev"), rows)
    correct = {(row["config"], row["id"], row["turn"]): row["correct"] for row in rows}
    broke = {
        (case, turn)
        for (config, case, turn), right in correct.items()
        if config == "v0" and right and correct.get(("v1", case, turn)) is False
    }

    turngate("run", "-o", "v0.json", env={"CONFIG": "v0"})
    live = turngate(
        "run", "--baseline", "v0.json", "--diff-output", "diff.json", env={"CONFIG": "v1"}
    )
    comment = turngate("diff", "v0.json", "results.json", "--format", "markdown")

    assert (live.returncode, comment.returncode) == (1, 1)
    assert project.json()["summary"]["total_tests"] == 420
    changes = project.json("diff.json")["changes"]
    kinds = Counter(change["kind"] for change in changes)
    assert (kinds["newly_failing"], kinds["fixed"]) == (17, 6)
    assert {(c["case"], c["turn_index"]) for c in changes if c["kind"] == "newly_failing"} == broke
    assert named_turns(comment.stdout) == {(case, turn + 1) for case, turn in broke}


def named_turns(comment):
    """The conversations and turn numbers in the first table, as GitHub renders it."""
    html = cmarkgfm.github_flavored_markdown_to_html(comment)
    body = ElementTree.fromstring(html[html.index("<tbody>") : html.index("</table>")])
    named, case = set(), None
    for row in body:
        name, turn = ("".join(cell.itertext()).strip() for cell in row[:2])
        case = name or case
        named.add((case, int(turn.split()[-1])))
    return named
