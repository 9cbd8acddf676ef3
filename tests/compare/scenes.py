"""Short ways to compare two runs, offline or with a scripted agent behind the confirming trials."""

from collections import Counter

from tests.builders import as_json, fault, from_json, make_case, make_results, replay
from turngate import api

CRASH = fault("crash", "KeyError: 'total'")
OUTAGE = fault("outage", "429 Too Many Requests")
TIMEOUT = fault("timeout", "no reply within 120 s")

CASH = make_case("cash", ("Cash in 2009?", "10"), ("And 2008?", "4"), ("The difference?", "6"))
RIGHT = ["10", "4", "6"]
WRONG_AT_2 = ["10", "5", "6"]
STEADY = make_case("steady", ("Ready?", "yes"))


def compare(base, head):
    return api.compare(base, head).comparison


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
    return from_json(as_json(results))


class ScriptedRun:
    """An agent whose conversations are each (case, replies of trial 0, of trial 1, ...).

    Every later trial goes as the last one given.
    """

    def __init__(self, *conversations):
        self.conversations = [
            (case, *trials, *trials[-1:] * (24 if trials[1:] else 0))
            for case, *trials in conversations
        ]

    def first_pass(self, repeats=1, **choices):
        return replay(*self.conversations, repeats=repeats, **choices)

    def confirmed(self, base, budget=20):
        self.results = replay(*self.conversations, baseline=base, confirm=budget)
        return self.results

    def against(self, base, budget=20):
        return compare(base, self.confirmed(base, budget))

    @property
    def confirming(self):
        """How many confirming trials each case had in the last run."""
        return Counter(trial.test_name for trial in self.results.results if trial.confirming)
