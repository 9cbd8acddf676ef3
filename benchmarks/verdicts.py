"""How often a verdict is wrong, on simulated pushes and pull requests to a flaky agent.

Only the agent is simulated. The rest is the runner and the comparison that the action uses, with
its defaults: ten pushes build the history, and the base commit's agent gives control trials.

    python benchmarks/verdicts.py [--prs 1000] [--seed 1] [--suite NAME] [--data ../shared/data]
"""

import argparse
import asyncio
import gc
import json
import os
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from turngate.agents.table import AGENTS
from turngate.compare.comparison import Baseline
from turngate.compare.tally import Tally
from turngate.results.transcript import Reply
from turngate.run.conversation import run_conversation
from turngate.run.options import RunOptions
from turngate.run.suites import run_suites
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.models import Case, Suite

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PUSHES = 10
# Building a history costs more than the pull requests do, so each serves this many of each kind.
PRS_A_HISTORY = 5
# Drift of a whole suite takes ten times the trials, so such rows have fewer pull requests.
HISTORIES_A_COSTLY_PR = 2
RELIABLE = 0.9


@dataclass
class Coin:
    """An agent that does each task with a given chance, or else goes wrong from some turn on."""

    chances: dict[str, float]
    dice: random.Random
    turns: int = 1
    # Each turn has that chance by itself.
    independent: bool = False
    calls: int = 0
    commit: str = "base"

    async def start(self):
        pass

    async def open(self, conversation):
        self.calls += 1
        chance, dice = self.chances[conversation.case], self.dice
        if self.independent:
            return Session([dice.random() < chance for _ in range(self.turns)])
        good = self.turns if dice.random() < chance else dice.randrange(self.turns)
        return Session([turn < good for turn in range(self.turns)])

    async def converse(self, case, number):
        return await run_conversation(case, self, trial=number, folder=Path())

    async def close(self):
        pass


@dataclass
class Session:
    passes: list[bool]

    async def send(self, message):
        return Reply("done" if self.passes[message.turn_index] else "stuck")

    async def close(self):
        pass


class CoinSettings(AgentSettings):
    type: Literal["coin"]


AGENTS["coin"] = f"{__name__}:CoinSettings"
under_test: list[Coin] = []


def connect(settings, runtime):
    return under_test.pop()


@dataclass
class Simulation:
    agent: Coin
    worse: dict[str, float] | None = None
    # By row of the table, what each pull request or push gave.
    found: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self):
        cases = [case_for(name, self.agent.turns) for name in self.agent.chances]
        self.suite = Suite.model_construct(
            name="tasks",
            agent=CoinSettings(type="coin"),
            test_cases=tuple(cases),
            path=Path("turngate.yaml"),
            folder=Path(),
        )

    async def run(self, baseline, head=(), base=(), *, push=False, control=True):
        """Returns the comparison, and the calls of both agents as a multiple of one pass."""
        agent, on_base = (
            replace(self.agent, chances={**self.agent.chances, **dict(changed)})
            for changed in (head, base)
        )
        under_test.append(agent)
        compared = await run_suites(
            [self.suite],
            RunOptions(builds_history=push, python=sys.executable),
            env={},
            cwd=Path.cwd(),
            baseline=baseline,
            base_agent=on_base if control and baseline else None,
        )
        return compared, (agent.calls + on_base.calls) / len(agent.chances)

    async def history(self):
        """The baseline after the first push, and after the last."""
        first = baseline = None
        for _ in range(PUSHES):
            compared, calls = await self.run(baseline, push=True)
            earlier = (*baseline.earlier, Tally.of(baseline.results)) if baseline else ()
            baseline = replace(Baseline.of(compared.head), earlier=earlier)
            if first:
                self.found["Calls for a push"].append(calls)
                self.found["Unchanged push: red"].append(compared.verdict != "pass")
            first = first or baseline
        return first, baseline

    async def pull_requests(self, first, last):
        await self.unchanged(last, "")
        if self.agent.independent:
            await self.blocked("A worse agent: blocked", last)
            return
        await self.unchanged(first, ", first baseline")
        await self.named("A reliable task breaks: named", last, self.task(RELIABLE, 0))
        await self.named(
            "A reliable task breaks: named, first baseline", first, self.task(RELIABLE, 0)
        )
        await self.named("A task falls to 50%: named", last, self.task(1, 0.5))
        drift = self.task(RELIABLE, self.agent.dice.choice((0, 0.5)))
        await self.not_to_blame("Drift breaks or halves a task: blamed", last, drift)
        stale = replace(last, info=last.info.model_copy(update={"commits_behind": 1}))
        await self.not_to_blame("A break already on main: blamed", stale, self.task(RELIABLE, 0))

    async def costly_pull_requests(self, first, last):
        await self.unchanged(last, ", no control", control=False)
        if self.worse:
            if not self.agent.independent:
                await self.blocked("A worse agent: blocked", last)
            await self.blocked("A worse agent: blocked, first baseline", first)
            await self.not_to_blame("Drift of the whole suite: blamed", last, self.worse)

    async def blocked(self, row, baseline):
        compared, _ = await self.run(baseline, self.worse)
        self.found[row].append(compared.verdict == "regressed")

    async def unchanged(self, baseline, how, **choices):
        compared, calls = await self.run(baseline, **choices)
        self.found[f"Unchanged agent: blocked{how}"].append(compared.verdict != "pass")
        self.found[f"Calls for an unchanged pull request{how}"].append(calls)

    async def named(self, row, baseline, changed):
        compared, _ = await self.run(baseline, changed)
        kinds = {change.kind for change in compared.changes if change.case in changed}
        self.found[row].append("newly_failing" in kinds)

    async def not_to_blame(self, row, baseline, changed):
        compared, _ = await self.run(baseline, changed, changed)
        self.found[row].append(compared.verdict != "pass")

    def task(self, least, becomes):
        names = [name for name, chance in self.agent.chances.items() if chance >= least]
        return {self.agent.dice.choice(names): becomes}


def case_for(name, turns):
    turns = [{"input": f"{name}, step {turn}", "ground_truth": "done"} for turn in range(turns)]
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


def simulation(suite, data, dice):
    if suite == "steady":
        return Simulation(Coin({f"task {n}": 1.0 if n < 47 else 0.8 for n in range(50)}, dice))
    if suite == "long":
        names = [f"task {n}" for n in range(10)]
        agent = Coin(dict.fromkeys(names, 0.95), dice, turns=20, independent=True)
        return Simulation(agent, dict.fromkeys(names, 0.8))
    recorded = pass_rates(data, "cand_0007", "cand_0007_rerun")
    agent = Coin(recorded, dice, turns=4 if suite == "together" else 1)
    return Simulation(agent, pass_rates(data, "seed"))


def one_history(suite, data, seed, number):
    costly = number % HISTORIES_A_COSTLY_PR == 0

    async def simulate():
        first, last = await running.history()
        for _ in range(PRS_A_HISTORY):
            await running.pull_requests(first, last)
        if costly:
            await running.costly_pull_requests(first, last)

    # Each round makes thousands of short-lived results, and few cycles.
    gc.set_threshold(100_000)
    running = simulation(suite, data, random.Random(f"{seed} {suite} {number}"))
    asyncio.run(simulate())
    return dict(running.found)


def main():
    suites = ["tau2", "steady", "together", "long"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prs", type=int, default=1000, help="pull requests of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--suite", choices=suites, action="append")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    count = -(-options.prs // PRS_A_HISTORY)
    for suite in options.suite or suites:
        simulate = partial(one_history, suite, options.data, options.seed)
        rows = defaultdict(list)
        with ProcessPoolExecutor(options.jobs) as pool:
            for found in pool.map(simulate, range(count)):
                for row, values in found.items():
                    rows[row] += values
        print(f"\n{suite}, seed {options.seed}")
        for row, values in rows.items():
            mean = format(sum(values) / len(values), ".3f" if row.startswith("Calls") else ".1%")
            print(f"  {row:52} {mean:>7}  of {len(values):,}", flush=True)


if __name__ == "__main__":
    main()
