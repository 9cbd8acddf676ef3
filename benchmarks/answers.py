"""How often the `answer` metric agrees with the labels of real replies, and what it costs.

python benchmarks/answers.py [DATA_FOLDER]
"""

import json
import sys
import time
import timeit
from collections import Counter
from pathlib import Path

from turngate.grading.metrics.answer import score_answer
from turngate.grading.metrics.score import Sample
from turngate.grading.numbers import find_numbers
from turngate.model.metrics import AnswerMetric

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Model-written and model-labelled: short replies that hold several numbers each.
BUSY = Path(__file__).with_name("busy_replies.jsonl")
# The tolerances with which the data was labelled.
METRIC = AnswerMetric(metric="answer", absolute_tolerance=0.0001, relative_tolerance=0.005)


def passes(reply: str, reference: float, question: str = "") -> bool:
    return score_answer(METRIC, Sample(reply, str(reference), question)).value == 1


def last_number(reply: str) -> str:
    return "".join(number.text for number in list(find_numbers(reply))[-1:])


def read_rows(path: Path) -> list[dict]:
    if not path.exists():
        sys.exit(f"{path} is missing: give the folder that holds the ConvFinQA files")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def report_prose(rows: list[dict]) -> None:
    readers = {
        "answer": lambda row: passes(row["response"], row["reference"], row["question"]),
        "answer, question hidden": lambda row: passes(row["response"], row["reference"]),
        "the last number": lambda row: passes(last_number(row["response"]), row["reference"]),
    }
    wrong = sum(not row["correct"] for row in rows)
    for name, reader in readers.items():
        verdicts = Counter((reader(row), row["correct"]) for row in rows)
        agreed = verdicts[True, True] + verdicts[False, False]
        print(
            f"{name:24} agrees on {agreed} of {len(rows)} ({agreed / len(rows):.1%}), "
            f"passes {verdicts[True, False]} of {wrong} wrong answers"
        )


def report_runs(rows: list[dict]) -> None:
    runs: dict[str, dict] = {"v0": {}, "v1": {}}
    agreed = 0
    for row in rows:
        verdict = passes(row["answer"] + "%" * (row["unit"] == "percent"), row["reference"])
        runs[row["config"]][row["id"], row["turn"]] = verdict
        agreed += verdict == row["correct"]
    shared = runs["v0"].keys() & runs["v1"].keys()
    changes = Counter((runs["v0"][turn], runs["v1"][turn]) for turn in shared)
    print(
        f"recorded runs: agrees on {agreed} of {len(rows)}; {changes[True, False]} turns newly "
        f"fail, {changes[False, True]} are fixed, {changes[False, False]} still fail"
    )


def report_busy(rows: list[dict]) -> None:
    exact = AnswerMetric(metric="answer")

    def met(row: dict, truths: list[str]) -> list[bool]:
        samples = (Sample(row["reply"], truth, row["question"]) for truth in truths)
        return [score_answer(exact, sample).value == 1 for sample in samples]

    verdicts = [(all(met(row, row["meets"])), any(met(row, row["misses"]))) for row in rows]
    print(
        f"busy replies: reads {verdicts.count((True, False))} of {len(rows)} rightly; "
        f"{sum(not right for right, _ in verdicts)} fail their own answer, "
        f"{sum(wrong for _, wrong in verdicts)} pass for another of their numbers"
    )


def report_time(name: str, replies: list[str]) -> None:
    def grade() -> list[bool]:
        return [passes(reply, 25587) for reply in replies]

    seconds = min(timeit.repeat(grade, timer=time.process_time, number=1))
    print(f"{name:24} {seconds / len(replies) * 1e6:.0f} µs a reply")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    report_busy(read_rows(BUSY))
    prose = read_rows(folder / "answers_convfinqa_prose.jsonl")
    report_prose(prose)
    report_runs(read_rows(folder / "convfinqa_dev_runs.jsonl"))
    report_time("a bare number", ["25587"] * 200)
    report_time("a plain statement", ["The difference is $25,587."] * 200)
    report_time("another sentence", ["Net cash rose by $25,587 over the year."] * 200)
    report_time("the prose above", [row["response"] for row in prose])


if __name__ == "__main__":
    main()
