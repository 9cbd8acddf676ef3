"""How `run` and `diff` grow from 10,000 to 100,000 turns."""

import subprocess
import sys

from bench import TURNGATE, TURNS, Bench, Cost, open_bench

ROUNDS = 3
LOAD_BOTH = """
import json, time
started = time.perf_counter()
both = [json.load(open(name)) for name in ("base.json", "head.json")]
print(time.perf_counter() - started)
"""


def measure(bench: Bench, turns: int) -> tuple[Cost, Cost, float]:
    run = [TURNGATE, "run", "--concurrency", "16", "-o"]
    bench.write_suite(turns // TURNS, "quick")
    runs = [bench.measure(*run, "base.json") for _ in range(ROUNDS)]
    bench.write_suite(turns // TURNS, "changed")
    bench.measure(*run, "head.json", exit_code=1)
    diffs, loads = [], []
    for _ in range(ROUNDS):
        diffs.append(bench.measure(TURNGATE, "diff", "base.json", "head.json", exit_code=1))
        seconds = subprocess.check_output([sys.executable, "-c", LOAD_BOTH], cwd=bench.folder)
        loads.append(Cost(float(seconds), 0))
    return Cost.typical(runs), Cost.typical(diffs), Cost.typical(loads).seconds


def main() -> None:
    with open_bench() as bench:
        *small, _ = measure(bench, 10_000)
        *large, load = measure(bench, 100_000)
    print("| | 10,000 turns | 100,000 turns | Time grows | Memory grows |\n|---|---|---|---|---|")
    for name, few, many in zip(("run", "diff"), small, large, strict=True):
        growth = f"{many.seconds / few.seconds:.1f} × | {many.mib / few.mib:.1f} ×"
        print(f"| `{name}` | {few} | {many} | {growth} |")
    print(
        f"\n`json.load` of both large files: {load:.2f} s; `diff`: {large[1].seconds / load:.1f} ×"
    )


if __name__ == "__main__":
    main()
