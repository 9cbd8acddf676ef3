"""Suites made of public dialogues read the same in every format."""

import csv
import io
import json

import yaml


def test_real_dialogues_read_the_same_from_every_format(folder, shared_rows):
    rows = [
        {"case": dialogue["id"], "input": turn["question"], "ground_truth": str(turn["answer"])}
        for dialogue in shared_rows("convfinqa_dev")
        for turn in dialogue["turns"]
    ]
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, rows[0].keys(), delimiter=";")
    writer.writeheader()
    writer.writerows(rows)
    files = {
        "cases.yaml": yaml.dump(rows, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)),
        "cases.jsonl": "\n".join(map(json.dumps, rows)),
        "cases.csv": sheet.getvalue(),
    }

    for name, text in files.items():
        suite = folder.load(text.encode(), name)

        read = [
            (c.name, t.input.strip(), t.ground_truth) for c in suite.test_cases for t in c.turns
        ]
        assert read == [(row["case"], row["input"].strip(), row["ground_truth"]) for row in rows]
        assert (len(suite.test_cases), len(read), suite.notices) == (421, 1490, ())
