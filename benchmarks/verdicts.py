"""How often a verdict is wrong, on simulated pushes and pull requests to a flaky agent.

The agent and its recordings are simulated. Which trials are run, and the verdict on them, are
decided by the code that the action uses, with its defaults. Ten pushes build the history.
gemini-cli's rule for its own CI is given the same draws. By it, a task gates if each of six
nightly runs of three trials passed two, and over 80% in all. A failure is rerun until two passes
or three failures, and is blamed if the base passes once in three.

The unsteady rates are those of 20 recorded trials of each airline task. The worse agent is another
recorded one, which passes 54% against 70%; in the long suite each turn falls to 80%. Calls count
the live trials of both agents, and leave out the first push. Turns that fail together make a fall
harder to prove, because the required odds grow with the number of unsteady turns.

The manual's figures are from `--seed 7411`, with `--prs 2000 --suite tau2` and else `--prs 500`.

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
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from msgspec import Struct, field

from turngate.checks.grade import grade_case
from turngate.compare.comparison import Baseline
from turngate.compare.tally import TRIALS_WITHOUT_HISTORY, Tally
from turngate.results.record import Control, RunInfo, RunResult, Trial
from turngate.results.recording import Replay, RequestDifference
from turngate.results.transcript import Exchange, TurnTranscript
from turngate.run.confirm import confirmed
from turngate.suite.execution import Execution
from turngate.suite.models import Case
from turngate.values import replace

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PUSHES = 10
# Building a history costs more than the pull requests do, so each serves this many of each kind.
PRS_A_HISTORY = 5
RELIABLE = (0.9, 1)
UNSTEADY = (0.6, 0.85)
OTHER_INSTRUCTIONS = RequestDifference(turn_index=0, part="instructions")


class Agent(Struct, frozen=True):
    """Does each task with a given chance, or else goes wrong from some turn on."""

    chances: dict[str, float]
    turns: int = 1
    # Each turn has that chance by itself.
    independent: bool = False
    # Its requests are the ones that the base branch recorded.
    same_requests: bool = True
    # The tasks that fail in a tool, after the model's last response.
    broken_tools: frozenset[str] = frozenset()
    # A failing trial gives any one of these replies.
    mistakes: tuple[str, ...] = ("no",)

    def attempt(self, task, dice):
        """Whether each turn passes."""
        chance = 0 if task in self.broken_tools else self.chances[task]
        if self.independent:
            return tuple(dice.random() < chance for _ in range(self.turns))
        good = self.turns if dice.random() < chance else dice.randrange(self.turns)
        return tuple(turn < good for turn in range(self.turns))

    def drifted(self, chances):
        return replace(self, chances={**self.chances, **chances})

    def edited(self, chances=()):
        return replace(self.drifted(dict(chances)), same_requests=False)


class Draws:
    """An agent's live trials of each task, in order. Both rules read them from the start."""

    def __init__(self, agent, dice):
        self.agent, self._dice, self._drawn = agent, dice, defaultdict(list)

    def trial(self, task, number):
        drawn = self._drawn[task]
        while len(drawn) <= number:
            drawn.append(self.agent.attempt(task, self._dice))
        return drawn[number]

    def mistake(self):
        return self._dice.choice(self.agent.mistakes)


class Caller:
    """Takes trials from the draws, and counts them."""

    def __init__(self, draws):
        self.agent, self.draws, self.calls = draws.agent, draws, Counter()

    def call(self, task):
        self.calls[task] += 1
        return self.draws.trial(task, self.calls[task] - 1)


@cache
def case_for(name, turns):
    turns = [{"input": f"{name}, step {turn}", "ground_truth": "done"} for turn in range(turns)]
    return Case.model_validate(
        {"name": name, "turns": turns, "evaluations": [{"metric": "equality"}]}
    )


@cache
def graded(task, turns, reply, reused):
    """Every turn of a task, graded once for each way in which it can come out."""
    case = case_for(task, turns)
    said = [Exchange(input=turn.input, response=reply) for turn in case.turns]
    transcript = [TurnTranscript(input=e.input, exchanges=(e,), reused=reused) for e in said]
    return grade_case(case, transcript).turns


def trial_of(task, number, passes, purpose, replay=None, mistake="no"):
    reused = replay is not None and replay.unchanged
    replies = ("done" if passed else mistake for passed in passes)
    turns = (graded(task, len(passes), reply, reused)[i] for i, reply in enumerate(replies))
    return Trial(task, number, tuple(turns), purpose, replay)


class SimulatedRun:
    """Stands in for Turngate's runner."""

    def __init__(self, head, base, recordings):
        self.head, self.base, self.recordings = head, base, recordings
        self.has_control = base is not None
        self.trials, self.controls, self.baseline_evidence = [], [], {}

    def run_first_trials(self, repeats=1, *, reuse):
        for task in self.head.agent.chances:
            for number in range(repeats):
                if reuse and self.has_recording(task) and self.head.agent.same_requests:
                    self.trials.append(self._replayed(self.head.agent, task, number, "first"))
                else:
                    self.trials.append(self._trial(self.head, task, number, "first", replay=False))

    def has_recording(self, task):
        return task in self.recordings

    async def confirming_trial(self, task, number, *, replay):
        self.trials.append(self._trial(self.head, task, number, "confirming", replay))
        return self.trials[-1]

    async def control_trial(self, task, number, *, replay):
        self.controls.append(self._trial(self.base, task, number, "control", replay))
        return self.controls[-1]

    def results(self):
        agent = self.head.agent
        return RunResult(
            suite="tasks",
            created_at=datetime.now(UTC),
            run=RunInfo(
                confirm=Execution().confirm,
                control=Control(commit="base") if self.controls else None,
            ),
            trials=tuple(self.trials),
            controls=tuple(self.controls),
            cases=tuple(case_for(task, agent.turns) for task in agent.chances),
        )

    def _trial(self, caller, task, number, purpose, replay):
        if replay:
            return self._replayed(caller.agent, task, number, purpose)
        return trial_of(task, number, caller.call(task), purpose, mistake=caller.draws.mistake())

    def _replayed(self, agent, task, number, purpose):
        recorded, same = self.recordings[task], agent.same_requests
        works = same and task not in agent.broken_tools
        change = None if same else OTHER_INSTRUCTIONS
        replay = Replay(base_trial=recorded.number, unchanged=same, complete=same, change=change)
        return trial_of(task, number, [works and t.passed for t in recorded.turns], purpose, replay)


def recordings_of(baseline):
    """Of each case, a passing trial where there is one."""
    by_case = baseline.results.trials_by_case
    return {task: max(trials, key=lambda trial: trial.passed) for task, trials in by_case.items()}


class Outcome(Struct, frozen=True):
    # Any exit but 0, and exit 1.
    is_stopped: bool
    is_blamed: bool
    # The tasks that are said to have broken.
    named: set[str]
    # Of both agents, as a multiple of one pass.
    calls: float


async def turngate(baseline, head, base, *, observed=True):
    callers = Caller(head), base and Caller(base)
    run = SimulatedRun(*callers, recordings_of(baseline) if observed else {})
    run.run_first_trials(reuse=True)
    compared = (await confirmed(baseline, run, {}, on_base_branch=False)).compared()
    named = {change.case for change in compared.changes if change.kind == "newly_failing"}
    verdict = compared.verdict
    return Outcome(verdict != "pass", verdict == "regressed", named, passes_made(*callers))


def gemini_cli_gating(draws):
    """A task gates if each of six nightly runs of three trials passed two, and over 80% in all."""
    for task in draws.agent.chances:
        nights = [sum(all(draws.trial(task, 3 * n + t)) for t in range(3)) for n in range(6)]
        if min(nights) >= 2 and sum(nights) > 0.8 * 18:
            yield task


def gemini_cli(gating, head, base):
    """Reruns a failure until two passes or three failures, and blames it if the base passes."""
    head, base, named = Caller(head), base and Caller(base), set()
    for task in gating:
        if all(head.call(task)):
            continue
        seen = Counter({False: 1})
        while seen[True] < 2 and seen[False] < 3:
            seen[all(head.call(task))] += 1
        if seen[False] == 3 and (not base or any(all(base.call(task)) for _ in range(3))):
            named.add(task)
    return Outcome(bool(named), bool(named), named, passes_made(head, base))


def passes_made(head, base):
    return (head.calls.total() + (base.calls.total() if base else 0)) / len(head.agent.chances)


class Simulation(Struct, dict=True):
    agent: Agent
    dice: random.Random
    worse: dict[str, float] | None = None
    # By row of the table and by rule, what each pull request or push gave.
    found: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))

    async def build_history(self):
        draws = Draws(self.agent, self.dice)
        self.gating, main, baseline = list(gemini_cli_gating(draws)), Caller(draws), None
        for _ in range(PUSHES):
            before, base = main.calls.total(), Caller(Draws(self.agent, self.dice))
            run = SimulatedRun(main, base, recordings_of(baseline) if baseline else {})
            run.run_first_trials(1 if baseline else TRIALS_WITHOUT_HISTORY, reuse=False)
            earlier = ()
            if baseline:
                compared = (await confirmed(baseline, run, {}, on_base_branch=True)).compared()
                calls = passes_made(main, base) - before / len(self.agent.chances)
                is_red = compared.verdict != "pass" or any(c.on_base_too for c in compared.changes)
                self.found["An unchanged push: red", "Turngate"].append(is_red)
                self.found["An unchanged push: calls", "Turngate"].append(calls)
                earlier = (*baseline.earlier, Tally.of(baseline.results))
            baseline = replace(Baseline.of(replace(run.results(), controls=())), earlier=earlier)
            if not earlier:
                self.first = baseline
        self.last = baseline

    async def propose(self, row, measures, head, base, *, tasks=(), baseline=None, **how):
        """One pull request under both rules. The rival has no counterpart of another baseline."""
        draws = Draws(head, self.dice), base and Draws(base, self.dice)
        outcomes = {"Turngate": await turngate(baseline or self.last, *draws, **how)}
        if baseline is not self.first:
            outcomes["gemini-cli"] = gemini_cli(self.gating, *draws)
        for rule, outcome in outcomes.items():
            values = {
                "blocked": outcome.is_stopped,
                "exit 1": outcome.is_blamed,
                "named": not outcome.named.isdisjoint(tasks),
                "calls": outcome.calls,
            }
            for measure in measures:
                self.found[f"{row}: {measure}", rule].append(values[measure])

    async def pull_requests(self):
        agent, harmless, cost = self.agent, self.agent.edited(), ("blocked", "calls")
        await self.propose("Requests unchanged", cost, agent, agent)
        await self.propose("Every request changed, harmlessly", cost, harmless, agent)
        if agent.independent:
            return
        await self.falls("A reliable task breaks", RELIABLE, 0)
        await self.falls("A task that passed 60 to 85% always fails", UNSTEADY, 0)
        await self.falls("A task falls to 50%", (1, 1), 0.5)
        drifted = agent.drifted({self.task(RELIABLE): self.dice.choice((0, 0.5))})
        await self.propose("Drift breaks or halves a task", ["blocked"], drifted.edited(), drifted)
        quarter = self.dice.sample(list(agent.chances), round(len(agent.chances) / 4))
        broken = agent.edited(dict.fromkeys(quarter, 0))
        await self.propose("A quarter of the tasks break", ("exit 1", "calls"), broken, agent)

    async def rarer_pull_requests(self):
        """These rows get one pull request for each history."""
        agent, harmless, cost = self.agent, self.agent.edited(), ("blocked", "calls")
        await self.propose("Harmless, first baseline", cost, harmless, agent, baseline=self.first)
        await self.propose("Harmless, no control", ["blocked"], harmless, None)
        await self.propose("Harmless, not observed", ["blocked"], harmless, agent, observed=False)
        if self.worse:
            worse, drifted = agent.edited(self.worse), agent.drifted(self.worse)
            await self.propose("A worse agent", ["exit 1"], worse, agent)
            await self.propose("The whole suite drifts that much", ["exit 1"], worse, drifted)
        if agent.independent:
            return
        await self.falls("A reliable task breaks, first baseline", RELIABLE, 0, baseline=self.first)
        await self.falls("A task falls to 20%", (1, 1), 0.2)
        await self.falls("A task falls to 20%, first baseline", (1, 1), 0.2, baseline=self.first)
        # With few wrong replies, each side is the likeliest to keep to its own by chance.
        erratic = replace(agent.drifted({self.task(RELIABLE): 0}), mistakes=("7", "8", "9"))
        row = "Drift breaks a task, in varied ways"
        await self.propose(row, ["blocked"], erratic.edited(), erratic)
        tasks = frozenset([self.task(RELIABLE)])
        head = replace(agent, broken_tools=tasks)
        await self.propose("A tool breaks", ("named", "calls"), head, agent, tasks=tasks)
        broken = agent.edited({self.task(RELIABLE): 0})
        stale = replace(self.last, info=self.last.info.model_copy(update={"commits_behind": 1}))
        row = "A break on the base that is not stored yet"
        await self.propose(row, ("blocked", "exit 1"), broken, broken, baseline=stale)

    async def falls(self, row, chances, becomes, **how):
        task = self.task(chances)
        head = self.agent.edited({task: becomes})
        await self.propose(row, ["named"], head, self.agent, tasks=[task], **how)

    def task(self, chances):
        least, most = chances
        return self.dice.choice([t for t, p in self.agent.chances.items() if least <= p <= most])


@cache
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
        return Simulation(Agent({f"task {n}": 1.0 if n < 47 else 0.8 for n in range(50)}), dice)
    if suite == "small":
        return Simulation(Agent({"task 0": 1.0, "task 1": 0.9, "task 2": 0.8}), dice)
    if suite == "long":
        names = [f"task {n}" for n in range(10)]
        agent = Agent(dict.fromkeys(names, 0.95), turns=20, independent=True)
        return Simulation(agent, dice, dict.fromkeys(names, 0.8))
    recorded = pass_rates(data, "cand_0007", "cand_0007_rerun")
    agent = Agent(recorded, turns=4 if suite == "together" else 1)
    return Simulation(agent, dice, pass_rates(data, "seed"))


def one_history(suite, data, seed, number):
    async def simulate():
        await running.build_history()
        for _ in range(PRS_A_HISTORY):
            await running.pull_requests()
        await running.rarer_pull_requests()

    # Each round makes thousands of short-lived results, and few cycles.
    gc.set_threshold(100_000)
    running = simulation(suite, data, random.Random(f"{seed} {suite} {number}"))
    asyncio.run(simulate())
    return dict(running.found)


def print_table(found):
    print(f"  {'':56}{'Turngate':>10}{'gemini-cli':>12}")
    for row in dict.fromkeys(row for row, _ in found):
        form = ".3f" if row.endswith("calls") else ".2%"
        columns = (found.get((row, rule)) for rule in ("Turngate", "gemini-cli"))
        ours, theirs = (format(sum(each) / len(each), form) if each else "" for each in columns)
        print(f"  {row:56}{ours:>10}{theirs:>12}  of {len(found[row, 'Turngate']):,}", flush=True)


def main():
    suites = ["tau2", "steady", "together", "long", "small"]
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
                for key, values in found.items():
                    rows[key] += values
        print(f"\n{suite}, seed {options.seed}")
        print_table(rows)


if __name__ == "__main__":
    main()
