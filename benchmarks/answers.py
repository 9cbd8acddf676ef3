"""How often the `answer` metric agrees with the labels of real replies, and what it costs.

python benchmarks/answers.py [DATA_FOLDER]
"""

import hashlib
import json
import sys
import time
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import Sample

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Model-written and model-labelled: short replies that hold several numbers each.
BUSY = Path(__file__).with_name("busy_replies.jsonl")
# The tolerances with which the data was labelled.
METRIC = AnswerMetric(metric="answer", absolute_tolerance=0.0001, relative_tolerance=0.005)
# This third of the agent-style replies was set aside before any of them was read. No rule, prompt
# or threshold is chosen by looking at it.
HELD_OUT_THIRD = 0


def passes(reply: str, reference: float, question: str = "") -> bool:
    return METRIC.score(Sample(reply, str(reference), question)).value == 1


def read_rows(path: Path) -> list[dict]:
    if not path.exists():
        sys.exit(f"{path} is missing: give the folder that holds the labelled replies")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def third_of(row: dict) -> int:
    """By question, so that replies to one question stay together."""
    return int(hashlib.sha256(row["question"].encode()).hexdigest(), 16) % 3


def report_agreement(name: str, rows: list[dict], reader: Callable[[dict], bool]) -> None:
    verdicts = [(third_of(row), reader(row), row["correct"]) for row in rows]
    parts = {
        "all": verdicts,
        **{f"third {n}": [v for v in verdicts if v[0] == n] for n in range(3)},
    }
    for part, chosen in parts.items():
        agreed = sum(passed == correct for _, passed, correct in chosen)
        wrong = [passed for _, passed, correct in chosen if not correct]
        print(
            f"{name:24} {part:8} agrees on {agreed} of {len(chosen)} ({agreed / len(chosen):.1%}), "
            f"passes {sum(wrong)} of {len(wrong)} wrong replies ({sum(wrong) / len(wrong):.1%})"
        )


def meets_its_ground_truth(row: dict) -> bool:
    sample = Sample(row["reply"], row["ground_truth"], row["question"])
    return AnswerMetric(metric="answer").score(sample).value == 1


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
        return [exact.score(sample).value == 1 for sample in samples]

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
    report_agreement(
        "convfinqa_prose",
        prose,
        lambda row: passes(row["response"], row["reference"], row["question"]),
    )
    print(f"third {HELD_OUT_THIRD} of agent_replies is held out")
    for name in ("agent_replies", "evouna_nq", "evouna_tq", "nq301"):
        report_agreement(name, read_rows(folder / f"answers_{name}.jsonl"), meets_its_ground_truth)
    report_runs(read_rows(folder / "convfinqa_dev_runs.jsonl"))
    report_time("a bare number", ["25587"] * 200)
    report_time("a plain statement", ["The difference is $25,587."] * 200)
    report_time("another sentence", ["Net cash rose by $25,587 over the year."] * 200)
    report_time("the prose above", [row["response"] for row in prose])


if __name__ == "__main__":
    main()
