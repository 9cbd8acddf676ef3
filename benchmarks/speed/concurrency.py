"""Blocking agents run side by side, and slow grading leaves recorded latency alone."""

import json
import statistics

from bench import TURNGATE, TURNS, Bench, open_bench

SLEEPING_AGENT = """
import time

def reply(messages):
    time.sleep(0.5)
    return str(2 * int(messages[-1]["content"].split()[-1].rstrip("?")))
"""
# Such a reply is not plain, and the reader would take most of the run.
RULES_ALONE = "evaluations: {metrics: [{metric: answer, verify: false}]}"
SLOW_METRICS = "evaluations: {metrics: [{metric: chrf}, {metric: bleu}, {metric: meteor}]}"


def blocking(bench: Bench) -> None:
    cases = 16
    (bench.folder / "sleeper.py").write_text(SLEEPING_AGENT)
    bench.write_suite(cases, "", agent="{type: python, callable: 'sleeper:reply'}")
    cost = bench.measure(TURNGATE, "run", "--concurrency", str(cases))
    print(
        f"{cases} conversations of {TURNS} turns that each block for 0.5 s: {cost.seconds:.1f} s "
        f"(one alone needs {TURNS * 0.5:g} s, and all in turn {cases * TURNS * 0.5:g} s)"
    )


def latency(bench: Bench) -> None:
    for label, metrics in (
        ("`answer`'s rules", RULES_ALONE),
        ("chrF, BLEU and METEOR", SLOW_METRICS),
    ):
        bench.write_suite(100, "wordy", extra=metrics)
        cost = bench.measure(TURNGATE, "run", "--concurrency", "4")
        results = json.loads((bench.folder / "results.json").read_bytes())["results"]
        times = [turn["execution_time_ms"] for result in results for turn in result["turns"]]
        print(
            f"1,000-word replies after 20 ms, graded by {label}: {cost.seconds:.1f} s in all; "
            f"recorded latency: median {statistics.median(times):.1f} ms, "
            f"99th percentile {statistics.quantiles(times, n=100)[-1]:.1f} ms"
        )


if __name__ == "__main__":
    with open_bench() as bench:
        blocking(bench)
        latency(bench)
