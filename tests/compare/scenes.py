"""Short ways to compare two runs, offline or with a scripted agent behind the confirming trials."""

import asyncio
from collections import Counter

from tests.internal_builders import make_case, make_results, make_transcript
from turngate.checks.case import grade_case
from turngate.checks.evidence import evidence_requests
from turngate.compare.api import compare_results
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.results.file import dump_results, parse_results
from turngate.results.record import RunInfo
from turngate.results.summary import summarise
from turngate.results.transcript import Fault
from turngate.run.confirm import confirm

CRASH = Fault(kind="crash", message="KeyError: 'total'")
OUTAGE = Fault(kind="outage", message="429 Too Many Requests")
TIMEOUT = Fault(kind="timeout", message="no reply within 120 s")

CASH = make_case("cash", ("Cash in 2009?", "10"), ("And 2008?", "4"), ("The difference?", "6"))
RIGHT = ["10", "4", "6"]
WRONG_AT_2 = ["10", "5", "6"]
STEADY = make_case("steady", ("Ready?", "yes"))


def compare(base, head):
    return compare_results(Baseline(base, BaselineInfo()), head).comparison


def kinds(comparison):
    return [(change.case, change.turn_index, change.kind) for change in comparison.changes]


def task(name):
    return make_case(name, (f"Do {name}", "done"))


def counts(**records):
    """One single-turn case for each name, from its (passes, trials)."""
    return make_results(
        *(
            (task(name), *[["done"]] * passes, *[["no"]] * (trials - passes))
            for name, (passes, trials) in records.items()
        )
    )


def reopened(results):
    return parse_results(dump_results(results), "results.json")


def without_cases(results):
    return results.model_copy(update={"cases": (), "versions": {}})


class ScriptedRun:
    """`Trials` for an agent given as `script(case name, trial) -> replies`."""

    def __init__(self, cases, script, assess=None):
        self.cases = {case.name: case for case in cases}
        self.script, self.assess = script, assess
        self.confirming = Counter()
        self.in_flight = self.most_in_flight = self.regraded = 0

    def first_pass(self, repeats=1, **run):
        held = [self._hold(name, trial) for name in self.cases for trial in range(repeats)]
        cases = tuple(self.cases.values())
        fields = {"results": tuple(held), "cases": cases, "summary": summarise(held, cases)}
        return make_results(run=RunInfo(repeats=repeats, **run)).model_copy(update=fields)

    def confirmed(self, base, budget=20, head=None):
        baseline = Baseline(base, BaselineInfo())
        return asyncio.run(confirm(baseline, head or self.first_pass(), self, budget))

    def against(self, base, budget=20, head=None):
        """The live comparison, having checked that the saved files give the very same."""
        self.results = self.confirmed(base, budget, head)
        live = compare(base, self.results)
        assert compare(reopened(base), reopened(self.results)) == live
        return live

    async def run(self, case_name, trial):
        self.confirming[case_name] += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(0)
        self.in_flight -= 1
        return self._hold(case_name, trial, confirming=True)

    async def settle(self, request, earlier):
        self.regraded += 1
        return self.assess(request)

    def _hold(self, name, trial, confirming=False):
        case = self.cases[name]
        transcript = make_transcript(case, *self.script(name, trial))
        return self._grade(case, transcript, trial=trial, confirming=confirming)

    def _grade(self, case, transcript, **fields):
        evidence = [self.assess(request) for request in evidence_requests(case, transcript)]
        return grade_case(case, transcript, evidence=evidence, **fields)
