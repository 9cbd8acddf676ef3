"""How often the `answer` metric agrees with the labels of real replies, and what it costs.

python benchmarks/answers.py [DATA_FOLDER]

It also prints each third of a set, split by a hash of the question, to show how far the figure
moves between samples. ConvFinQA's script labels at tolerances of 0.0001 and 0.5%.

It uses the reader, which is downloaded if need be, and takes about six minutes of one core.
"""

import hashlib
import json
import os
import resource
import statistics
import sys
import time
import timeit
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import Sample, Score
from turngate.llm.reader.files import model_folder

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Model-written and model-labelled: short replies that hold several numbers each.
BUSY = Path(__file__).with_name("busy_replies.jsonl")
EXACT = AnswerMetric(metric="answer")
# The tolerances with which ConvFinQA's replies were labelled.
TOLERANT = AnswerMetric(metric="answer", absolute_tolerance=0.0001, relative_tolerance=0.005)
# This third of the agent-style replies was set aside before any of them was read. No rule, prompt
# or threshold is chosen by looking at it.
HELD_OUT_THIRD = 0


@dataclass(frozen=True)
class Graded:
    question: str
    correct: bool
    rules: Score
    passed: bool
    reader_seconds: float

    @property
    def passed_with_a_perfect_judge(self) -> bool:
        is_asked = self.rules.claim or self.rules.undecided
        return self.correct if is_asked else self.passed

    @property
    def third(self) -> int:
        """By question, so that replies to one question stay together."""
        return int(hashlib.sha256(self.question.encode()).hexdigest(), 16) % 3


@cache
def reader():
    # One thread, as in a run. NumPy reads this when it is imported.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from turngate.llm.reader.deberta import EntailmentModel
    from turngate.llm.reader.reading import doubt_about

    model = EntailmentModel(model_folder())
    return lambda claim: doubt_about(claim, model) is None


def grade(question: str, reply: str, truth: str, correct: bool, metric=EXACT) -> Graded:
    rules = metric.score(Sample(reply, truth, question))
    if rules.claim is None:
        return Graded(question, correct, rules, rules.value == 1, 0)
    confirms, start = reader(), time.process_time()
    return Graded(question, correct, rules, confirms(rules.claim), time.process_time() - start)


def grade_row(row: dict) -> Graded:
    if "reference" in row:
        truth = str(row["reference"])
        return grade(row["question"], row["response"], truth, row["correct"], TOLERANT)
    return grade(row["question"], row["reply"], row["ground_truth"], row["correct"])


def read_rows(path: Path) -> list[dict]:
    if not path.exists():
        sys.exit(f"{path} is missing: give the folder that holds the labelled replies")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def report(name: str, graded: list[Graded]) -> None:
    lines = {
        "all": [(each.passed, each.correct) for each in graded],
        **{
            f"third {n}": [(each.passed, each.correct) for each in graded if each.third == n]
            for n in range(3)
        },
        "verify: false": [(each.rules.value == 1, each.correct) for each in graded],
        "perfect judge": [(each.passed_with_a_perfect_judge, each.correct) for each in graded],
    }
    for part, verdicts in lines.items():
        n = Counter(verdicts)
        print(
            f"{name:16} {part:14} agrees on {(n[True, True] + n[False, False]) / n.total():.1%}, "
            f"passes {n[True, False]} of {n[True, False] + n[False, False]} wrong replies, "
            f"fails {n[False, True]} of {n[False, True] + n[True, True]} right ones"
        )
    seconds = [each.reader_seconds for each in graded if each.rules.claim]
    print(
        f"{name:16} the reader reads {len(seconds)} of {len(graded)}, in a median of "
        f"{statistics.median(seconds):.2f} s and a mean of {statistics.mean(seconds):.2f} s"
    )


def report_runs(rows: list[dict]) -> None:
    runs: dict[str, dict] = {"v0": {}, "v1": {}}
    agreed = 0
    for row in rows:
        reply = row["answer"] + "%" * (row["unit"] == "percent")
        passed = grade("", reply, str(row["reference"]), row["correct"], TOLERANT).passed
        runs[row["config"]][row["id"], row["turn"]] = passed
        agreed += passed == row["correct"]
    shared = runs["v0"].keys() & runs["v1"].keys()
    changes = Counter((runs["v0"][turn], runs["v1"][turn]) for turn in shared)
    print(
        f"recorded runs: agrees on {agreed} of {len(rows)}; {changes[True, False]} turns newly "
        f"fail, {changes[False, True]} are fixed, {changes[False, False]} still fail"
    )


def report_busy(rows: list[dict]) -> None:
    def met(row: dict, key: str) -> list[bool]:
        return [grade(row["question"], row["reply"], t, key == "meets").passed for t in row[key]]

    verdicts = [(all(met(row, "meets")), any(met(row, "misses"))) for row in rows]
    print(
        f"busy replies: reads {verdicts.count((True, False))} of {len(rows)} rightly; "
        f"{sum(not right for right, _ in verdicts)} fail their own answer, "
        f"{sum(wrong for _, wrong in verdicts)} pass for another of their numbers"
    )


def report_time(name: str, replies: list[str]) -> None:
    def apply_rules() -> list[Score]:
        return [TOLERANT.score_afresh(Sample(reply, "25587", "")) for reply in replies]

    seconds = min(timeit.repeat(apply_rules, timer=time.process_time, number=1))
    print(f"the rules take {seconds / len(replies) * 1e6:.0f} µs for {name}")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    print(f"third {HELD_OUT_THIRD} of agent_replies is held out")
    for name in ("agent_replies", "convfinqa_prose", "evouna_nq", "evouna_tq", "nq301"):
        report(name, list(map(grade_row, read_rows(folder / f"answers_{name}.jsonl"))))
    report_busy(read_rows(BUSY))
    report_runs(read_rows(folder / "convfinqa_dev_runs.jsonl"))
    prose = read_rows(folder / "answers_convfinqa_prose.jsonl")
    report_time("a plain statement", ["The difference is $25,587."] * 200)
    report_time("another sentence", ["Net cash rose by $25,587 over the year."] * 200)
    report_time("a ConvFinQA reply", [row["response"] for row in prose])
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")


if __name__ == "__main__":
    main()
