"""Comparisons that the real grading and comparing rules produce, one for each kind of story."""

from datetime import UTC, datetime

from tests.internal_builders import call, make_case, make_results
from turngate.compare.api import compare_results
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.results.record import RunInfo
from turngate.results.transcript import Exchange, Fault

MAIN = BaselineInfo(
    branch="main", commit="1a2b3c4d5e6f", created_at=datetime(2025, 12, 31, 22, tzinfo=UTC)
)
RUN = RunInfo(suite_files=("turngate.yaml",))
OUTAGE = Fault(kind="outage", message="HTTP 429 from the provider")
CRASH = Fault(
    kind="crash",
    message="KeyError: 'rate'",
    detail='Traceback (most recent call last):\n  File "/app/agent.py", line 12, in reply\n'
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
        },
    },
)
ASKS = [
    [
        Exchange(input="Write up 2031.", response="There is no data. Which year should I use?"),
        Exchange(
            input="Sorry, 2025.",
            response="Drafted.",
            tool_invocations=[call("draft_document", year=2025)],
        ),
    ]
]
ACTS = [("Drafted.", call("draft_document", year=2031))]


def simple(name, turns=1, **fields):
    """Every turn of it expects 1."""
    return make_case(name, *((f"Question {n + 1} of {name}?", "1") for n in range(turns)), **fields)


def results(*conversations, **fields):
    return make_results(*conversations, **{"run": RUN, **fields})


def compare(base, head, info=MAIN, **fields):
    """Each side is a list of conversations, as `make_results` takes them."""
    baseline = None if base is None else Baseline(results(*base), info)
    return compare_results(baseline, results(*head, **fields))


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


def passing():
    return compare([(CASH_FLOW, RIGHT)], [(CASH_FLOW, RIGHT)])


def inconclusive():
    first, second = simple("first", 2), simple("second")
    base = [(CASH_FLOW, *[RIGHT] * 3), (first, *[["1", "1"]] * 3), (second, *[["1"]] * 3)]
    head = [(CASH_FLOW, WRONG), (first, [OUTAGE]), (second, [OUTAGE])]
    return compare(base, head, MAIN.model_copy(update={"commits_behind": 3}))


def no_baseline():
    return compare(None, [(CASH_FLOW, WRONG), (simple("fine"), ["1"]), (simple("down"), [OUTAGE])])


def edited():
    def summary(threshold):
        metrics = [{"metric": "rouge", "variant": "rouge1", "threshold": threshold}]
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


def mass_regression(cases, turns, name="case-{:04}"):
    specs = [simple(name.format(number), turns) for number in range(cases)]
    return compare([(c, ["1"] * turns) for c in specs], [(c, ["2"] * turns) for c in specs])


STORIES = {
    story.__name__: story for story in (regressed, passing, inconclusive, no_baseline, edited)
}
