"""Comparisons that the real grading and comparing rules produce, one for each kind of story."""

from dataclasses import replace
from functools import cache

from tests.builders import call, exchange, fault, make_case, make_results
from turngate import api

RUN = {"suite_files": ["turngate.yaml"]}
OUTAGE = fault("outage", "HTTP 429 from the provider")
CRASH = fault(
    "crash",
    "KeyError: 'rate'",
    'Traceback (most recent call last):\n  File "/app/agent.py", line 12, in reply\n'
    "    rate = rates[\"rate\"]\nKeyError: 'rate'",
)

CASH_FLOW = make_case(
    "cash-flow",
    {"input": "What was net cash in 2009?", "ground_truth": "206588", "line": 5},
    {"input": "And in 2008?", "ground_truth": "181001", "line": 7},
    {
        "input": "What is the difference?",
        "ground_truth": "25587",
        "expected_tools": [{"name": "subtract"}],
        "line": 9,
    },
    {"input": "As a percentage?", "ground_truth": "14.1%", "line": 12},
    file="turngate.yaml",
)
RIGHT = [
    "It was 206,588.",
    "It was 181,001.",
    ("The difference is 25,587.", call("subtract", a=206588, b=181001, result=25587)),
    ("That is 14.1%.", call("divide", a=25587, b=181001)),
]
WRONG = [
    *RIGHT[:2],
    ("The difference is 387,589.", call("add", a=206588, b=181001, result=387589)),
    ("That is 214.1%.", call("divide", a=387589, b=181001)),
]

ASK_FIRST = make_case(
    "empty-period",
    {
        "input": "Write up 2031.",
        "action": {
            "tool": "draft_document",
            "expects_clarification": True,
            "asked_first_required": True,
            "clarification_reply": "Sorry, 2025.",
        },
    },
)
ASKS = [
    [
        exchange("There is no data. Which year should I use?"),
        exchange("Drafted.", call("draft_document", year=2025), input="Sorry, 2025."),
    ]
]
ACTS = [("Drafted.", call("draft_document", year=2031))]


def simple(name, turns=1, **fields):
    """Every turn of it expects 1."""
    return make_case(name, *((f"Question {n + 1} of {name}?", "1") for n in range(turns)), **fields)


def results(*conversations, **fields):
    return make_results(*conversations, **{"run": RUN, **fields})


def no_cases(**fields):
    nothing = {"results": [], "cases": [], "summary": {"total_tests": 0, "passed": 0, "failed": 0}}
    return results((simple("left-out"), ["1"]), **nothing, **fields)


def on_main(*conversations):
    return results(*conversations, commit="1a2b3c4d5e6f", created_at="2025-12-31T22:00:00Z")


def changed(compared, **fields):
    """The same comparison with other fields in its JSON."""
    return replace(compared, comparison=compared.comparison.model_copy(update=fields))


def stored_for(compared, branch="main", **fields):
    """As if the baseline had come from a branch, and not from a file."""
    found = compared.comparison.baseline.model_copy(
        update={"branch": branch, "source": "stored", **fields}
    )
    return changed(compared, baseline=found)


def compare(base, head, **fields):
    """Each side is a list of conversations, as `make_results` takes them."""
    return stored_for(api.compare(on_main(*base), results(*head, **fields)))


def without_baseline(*conversations):
    """What the action reports on when it finds none."""
    head = results(*conversations)
    compared = replace(api.compare(head, head), base=None)
    nothing = {"baseline": None, "base_summary": None, "pass_rate": None, "notes": ()}
    return changed(compared, verdict="no_baseline", changes=(), **nothing)


@cache
def regressed():
    fx, tax, old, moody = simple("fx", 2), simple("tax"), simple("old-bug"), simple("moody")
    base = [
        (CASH_FLOW, *[RIGHT] * 5),
        (ASK_FIRST, *[ASKS] * 5),
        (fx, *[["1", "1"]] * 5),
        (tax, *[["2"]] * 5),
        (old, *[["3"]] * 5),
        (moody, *[["1"]] * 4, ["2"]),
    ]
    head = [
        (CASH_FLOW, *[WRONG] * 9),
        (ASK_FIRST, *[ACTS] * 9),
        (fx, *[[CRASH]] * 9),
        (tax, *[["1"]] * 9),
        (old, *[["3"]] * 9),
        (moody, *[["1"]] * 6, *[["2"]] * 3),
    ]
    return compare(base, head)


@cache
def passing():
    return compare([(CASH_FLOW, RIGHT)], [(CASH_FLOW, RIGHT)])


@cache
def inconclusive():
    first, second = simple("first", 2), simple("second")
    base = [(CASH_FLOW, *[RIGHT] * 3), (first, *[["1", "1"]] * 3), (second, *[["1"]] * 3)]
    head = [(CASH_FLOW, WRONG), (first, [OUTAGE]), (second, [OUTAGE])]
    return stored_for(compare(base, head), commits_behind=3)


@cache
def no_baseline():
    return without_baseline((CASH_FLOW, WRONG), (simple("fine"), ["1"]), (simple("down"), [OUTAGE]))


@cache
def edited():
    def summary(threshold):
        metrics = [{"metric": "rouge", "threshold": threshold}]
        return make_case("summary", ("Sum it up.", "sales rose this year"), evaluations=metrics)

    def capital(truth):
        return make_case("capital", ("Which city?", truth))

    turns = [("How many?", "1"), ("And then?", "1")]
    base = [
        (summary(0.9), ["sales rose this year"]),
        (capital("Bonn"), ["Bonn"]),
        (make_case("old-name", *turns), ["1", "1"]),
        (simple("broken"), ["2"]),
        (simple("shrinks", 2), ["1", "1"]),
    ]
    head = [
        (summary(0.5), ["sales fell this year"]),
        (capital("Berlin"), ["Berlin"]),
        (make_case("new-name", *turns), ["1", "1"]),
        (simple("shrinks"), ["1"]),
        (make_case("fresh", ("Something else entirely", "7")), ["7"]),
    ]
    return compare(base, head)


@cache
def decline():
    """Every case is a little worse, and none is broken."""
    cases = [simple(f"task-{n}") for n in range(25)]
    return compare(*([(c, *[["1"]] * n, *[["2"]] * (5 - n)) for c in cases] for n in (4, 3)))


def too_many_rows():
    """200 broken turns, whose long names leave a comment no room for a row each."""
    return mass_regression(100, 2, "长" * 60 + "-{:04}")


@cache
def mass_regression(cases, turns, name="case-{:04}"):
    specs = [simple(name.format(number), turns) for number in range(cases)]
    return compare([(c, ["1"] * turns) for c in specs], [(c, ["2"] * turns) for c in specs])


STORIES = {
    story.__name__: story for story in (regressed, passing, inconclusive, no_baseline, edited)
}
