"""Turngate beside the floor and the peer, as whole processes taking turns."""

import sys

from bench import HERE, TURNGATE, TURNS, Cost, open_bench

ROUNDS = 9
WORKLOADS = [(1, "quick", 1), (250, "quick", 16), (250, "slow", 50)]


def main() -> None:
    print("| Workload | Floor | pydantic-evals | Turngate |\n|---|---|---|---|")
    with open_bench() as bench:
        for cases, model, concurrency in WORKLOADS:
            bench.write_suite(cases, model)
            job = ["cases.json", f"{bench.base_url}/chat/completions", model, str(concurrency)]
            commands = [
                [sys.executable, str(HERE / "floor.py"), *job],
                [sys.executable, str(HERE / "peer.py"), *job],
                [TURNGATE, "run", "--concurrency", str(concurrency)],
            ]
            rounds = [[bench.measure(*command) for command in commands] for _ in range(ROUNDS + 1)]
            # The first round only warms the caches.
            floor, *others = map(Cost.typical, zip(*rounds[1:], strict=True))
            cells = " | ".join(f"{cost.seconds / floor.seconds:.2f} × ({cost})" for cost in others)
            delay = "200 ms a reply" if model == "slow" else "no delay"
            print(f"| {cases} × {TURNS}, {delay}, concurrency {concurrency} | {floor} | {cells} |")


if __name__ == "__main__":
    main()
