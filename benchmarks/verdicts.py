"""How often a verdict is wrong, on simulated pull requests to a realistically flaky agent.

Each task passes with the probability that it had in two recorded runs of one agent on
tau2-bench's airline tasks. Only the agent is simulated: conversations are run, graded, confirmed
and compared by the code that `turngate run` uses.

    python benchmarks/verdicts.py [--prs 1000] [--seed 1] [--repeats 1] [--data ../shared/data]
"""

import argparse
import asyncio
import gc
import json
import random
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from turngate.checks.grade import grade_case
from turngate.compare.comparison import Baseline
from turngate.compare.runs import Comparer
from turngate.results.record import RunInfo, RunResult, Trial
from turngate.results.transcript import Reply
from turngate.run.confirm import confirm
from turngate.run.conversation import run_conversation
from turngate.suite.models import Case, Execution

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BASELINE_TRIALS = (1, 3, 5, 10)
RELIABLE = 0.9
HEADINGS = (
    "Baseline trials",
    "Unchanged agent blocked",
    "Agent calls, unchanged",
    "Reliable task broken, and named",
    "Agent calls, one broken",
    "Fall to half, named",
    "Worse agent blocked",
)


@dataclass
class Coin:
    """An agent, and its own session, that does each task with a given probability."""

    chances: dict[str, float]
    dice: random.Random
    calls: int = 0

    async def open(self, conversation):
        return self

    async def send(self, message):
        self.calls += 1
        return Reply("done" if self.dice.random() < self.chances[message.text] else "stuck")

    async def close(self):
        pass


@dataclass
class Run:
    """A run of the suite against one agent, as confirmation needs it."""

    cases: dict[str, Case]
    agent: Coin
    trials: list[Trial]

    baseline_evidence = ()

    async def first_pass(self, repeats):
        for name in self.cases:
            for number in range(repeats):
                await self._trial(name, number, "first")

    async def confirming_trial(self, case_name, number):
        return await self._trial(case_name, number, "confirming")

    async def _trial(self, name, number, purpose):
        said = await run_conversation(self.cases[name], self.agent, trial=number, folder=Path())
        self.trials.append(grade_case(self.cases[name], said, (), number, purpose))
        return self.trials[-1]

    def results(self):
        return RunResult(
            suite="tasks",
            created_at=datetime.now(UTC),
            run=RunInfo(confirm=Execution().confirm),
            trials=tuple(self.trials),
            cases=tuple(self.cases.values()),
        )


@dataclass
class Score:
    """What became of the pull requests of one kind, by the number of baseline trials."""

    prs: Counter = field(default_factory=Counter)
    blocked: Counter = field(default_factory=Counter)
    named: Counter = field(default_factory=Counter)
    passes: Counter = field(default_factory=Counter)

    def share(self, counts, trials):
        return f"{counts[trials] / self.prs[trials]:.1%}"

    def cost(self, trials):
        return f"{self.passes[trials] / self.prs[trials]:.2f} ×"


class Simulation:
    def __init__(self, chances, seed, repeats):
        self.chances, self.dice, self.repeats = chances, random.Random(seed), repeats
        self.cases = {name: case_for(name) for name in chances}
        self.scores = defaultdict(Score)
        self.plain_diff_blocked = 0

    async def baselines(self):
        """Fresh for each pull request. The smaller ones are the first trials of the largest."""
        run = Run(self.cases, Coin(self.chances, self.dice), [])
        await run.first_pass(max(BASELINE_TRIALS))
        return {
            count: Baseline.of(
                replace(run, trials=[t for t in run.trials if t.number < count]).results()
            )
            for count in BASELINE_TRIALS
        }

    async def pull_request(self, kind, baselines, changed):
        first_pass = Run(self.cases, Coin({**self.chances, **changed}, self.dice), [])
        await first_pass.first_pass(self.repeats)
        score = self.scores[kind]
        for trials, baseline in baselines.items():
            run = replace(first_pass, trials=list(first_pass.trials))
            run.agent.calls = len(run.trials)
            comparer = Comparer(baseline, run.results(), {})
            await confirm(comparer, run)
            compared = comparer.compared()
            score.prs[trials] += 1
            score.blocked[trials] += compared.verdict != "pass"
            score.named[trials] += any(
                change.case in changed and change.kind == "newly_failing"
                for change in compared.changes
            )
            score.passes[trials] += run.agent.calls / len(self.cases)
        return first_pass.results()

    async def round(self, worse=None):
        baselines = await self.baselines()
        head = await self.pull_request("unchanged", baselines, {})
        pairs = zip(baselines[1].results.trials, head.trials[:: self.repeats], strict=True)
        self.plain_diff_blocked += any(old.passed and not new.passed for old, new in pairs)
        await self.pull_request("broken", baselines, {self.task_with(RELIABLE): 0.0})
        await self.pull_request("halved", baselines, {self.task_with(1.0): 0.5})
        if worse:
            await self.pull_request("worse", baselines, worse)

    def task_with(self, least):
        return self.dice.choice([name for name, chance in self.chances.items() if chance >= least])

    def table(self):
        same, broken, halved = (self.scores[kind] for kind in ("unchanged", "broken", "halved"))
        worse = self.scores.get("worse")
        headings = HEADINGS if worse else HEADINGS[:-1]
        rows = [headings, ["---"] * len(headings)]
        for n in BASELINE_TRIALS:
            row = [str(n), same.share(same.blocked, n), same.cost(n)]
            row += [broken.share(broken.named, n), broken.cost(n), halved.share(halved.named, n)]
            rows.append([*row, worse.share(worse.blocked, n)] if worse else row)
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def case_for(name):
    turns = [{"input": name, "ground_truth": "done"}]
    return Case.model_validate(
        {"name": name, "turns": turns, "evaluations": [{"metric": "equality"}]}
    )


def pass_rates(folder, *configs):
    path = folder / "tau2_airline_gptoss_rewards.jsonl"
    if not path.exists():
        sys.exit(f"{path} is missing. Give its folder with --data.")
    passes, trials = Counter(), Counter()
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if row["config"] in configs:
            passes[f"task {row['task_id']}"] += row["passes"]
            trials[f"task {row['task_id']}"] += row["trials"]
    return {name: passes[name] / trials[name] for name in sorted(trials)}


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prs", type=int, default=1000, help="pull requests of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="trials on a pull request")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    # Each round makes thousands of short-lived results, and few cycles.
    gc.set_threshold(100_000)

    recorded = pass_rates(options.data, "cand_0007", "cand_0007_rerun")
    steady = {f"task {number}": 1.0 if number < 47 else 0.8 for number in range(50)}
    for title, chances, worse in (
        ("Recorded pass rates", recorded, pass_rates(options.data, "seed")),
        ("A steady suite: 47 tasks always pass, and 3 pass 80% of the time", steady, None),
    ):
        simulation = Simulation(chances, options.seed, options.repeats)
        for _ in range(options.prs):
            await simulation.round(worse)
        plain = simulation.plain_diff_blocked / options.prs
        print(f"{title} ({options.prs:,} pull requests a cell, seed {options.seed})\n")
        print(simulation.table())
        print(
            f"\nA plain diff of one trial a side blocks {plain:.1%} of the unchanged.\n", flush=True
        )


if __name__ == "__main__":
    asyncio.run(main())
