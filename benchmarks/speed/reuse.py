"""What reuse saves, what observing costs, and how large recordings are."""

import gzip
import json
import statistics

from bench import TURNGATE, TURNS, Bench, open_bench

# A prompt of about 4,000 characters that holds the time, and ten tools.
SDK_AGENT = """
from datetime import UTC, datetime
from openai import OpenAI

client = OpenAI(base_url={base_url!r}, api_key="none")
RULES = "\\n".join(f"No. {{n}}: be exact about case {{n * n}}, and never guess." for n in range(80))
SCHEMA = {{"type": "object", "properties": {{"id": {{"type": "string"}}}}}}
TOOLS = [
    {{"type": "function", "function": {{"name": f"tool_{{n}}", "parameters": SCHEMA}}}}
    for n in range(10)
]

def reply(messages):
    system = {{"role": "system", "content": f"{{RULES}}\\nNow: {{datetime.now(UTC).isoformat()}}."}}
    got = client.chat.completions.create(model={model!r}, messages=[system, *messages], tools=TOOLS)
    return got.choices[0].message.content
"""
HOSTS = "execution: {model_hosts: [127.0.0.1]}"
ROUNDS = 5


def write_sdk_suite(bench: Bench, cases: int, model: str, *, observe: bool = True) -> None:
    (bench.folder / "sdk.py").write_text(SDK_AGENT.format(base_url=bench.base_url, model=model))
    agent = f"{{type: python, callable: 'sdk:reply', observe: {observe}}}"
    bench.write_suite(cases, model, agent=agent, extra=HOSTS)


def saving(bench: Bench, label: str) -> None:
    run = (TURNGATE, "run", "--concurrency", "8")
    live = bench.measure(*run, "-o", "base.json").seconds
    again = [bench.measure(*run, "--baseline", "base.json").seconds for _ in range(ROUNDS)]
    results = json.loads((bench.folder / "results.json").read_bytes())["results"]
    reused = statistics.median(again)
    print(
        f"{len(results) * TURNS} turns at 2 s a reply, {label}: {live:.1f} s live, and "
        f"{reused:.1f} s with {sum(each['unchanged'] for each in results)} of {len(results)} "
        f"cases unchanged ({reused / live:.1%})"
    )


def overhead(bench: Bench) -> None:
    """One conversation at a time, so that nothing hides behind another's wait."""
    cases = 250
    whole: dict[bool, list[float]] = {False: [], True: []}
    latency: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(ROUNDS):
        for observe in whole:
            write_sdk_suite(bench, cases, "quick", observe=observe)
            seconds = bench.measure(TURNGATE, "run", "--concurrency", "1").seconds
            whole[observe].append(seconds * 1000 / (cases * TURNS))
            results = json.loads((bench.folder / "results.json").read_bytes())
            turns = [turn for result in results["results"] for turn in result["turns"]]
            latency[observe].append(statistics.fmean(t["execution_time_ms"] for t in turns))
    for label, times in (("to a reply's latency", latency), ("to the whole run", whole)):
        without, with_it = map(statistics.median, times.values())
        print(f"Observing adds {with_it - without:.2f} ms a request {label} ({without:.2f} ms)")
    recordings = json.dumps(results["recordings"], separators=(",", ":")).encode()
    print(
        f"The recordings of {len(turns):,} turns: {len(recordings) / 1000:.0f} kB, "
        f"and {len(gzip.compress(recordings, 6)) / 1000:.0f} kB on the baseline branch"
    )


if __name__ == "__main__":
    with open_bench() as bench:
        overhead(bench)
        bench.write_suite(50, "thinking", extra=HOSTS)
        saving(bench, "`openai` agent")
        write_sdk_suite(bench, 50, "thinking")
        saving(bench, "Python agent on the openai SDK")
