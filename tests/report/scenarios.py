"""Comparisons that the real grading and comparing rules produce, one for each kind of story."""

from datetime import date, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.builders import (
    altered,
    as_json,
    call,
    exchange,
    fault,
    from_json,
    make_case,
    make_results,
)
from turngate import api
from turngate.values import replace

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


def base_runs(*runs):
    """The base's history. Each run is a list of conversations, and is a day after the last."""
    days = (f"{date(2025, 12, 20) + timedelta(n)}T22:00:00Z" for n in count(1))
    return [
        results(*run, commit=f"{n:x}a2b3c4d5e6f", created_at=next(days))
        for n, run in enumerate(runs, 1)
    ]


def history_with(**records):
    """A word is a run. In it, 1 is a trial that passes, 2 one that fails, and x an outage."""
    by_case = (
        [(simple(name), *([OUTAGE if c == "x" else c] for c in word)) for word in record.split()]
        for name, record in records.items()
    )
    return base_runs(*zip(*by_case, strict=True))


@cache
def eventful_history():
    """Six runs, written as for `history_with`."""
    records = {
        "steady": "1 1 x 1 1 1",
        "breaks": "1 1 1 2222 2 2",
        "old-bug": "2 2 2 2 2 2",
        "mended": "1 222 1 1 1 1",
        "moody": "1 21 1 221 1 1",
        "rarely": "1 1 1 2 1 1",
        "edited": "2 2 2 2 1 1",
    }

    def conversation(name, number):
        case = simple(
            name, **({"known_failure": "The old API rounds"} if name == "old-bug" else {})
        )
        if name == "edited" and number > 3:
            case = make_case(name, ("Another question?", "1"))
        return case, *([OUTAGE if c == "x" else c] for c in records[name].split()[number])

    return base_runs(*([conversation(name, number) for name in records] for number in range(6)))


def compare_with_history(runs, head):
    with TemporaryDirectory() as folder:
        for number, run in enumerate(runs):
            api.save_results(run, Path(folder, f"{number}.json"))
        return stored_for(api.compare(folder, head))


@cache
def controlled():
    """A break that the base's own agent does not share, and a drift that it does."""
    drifts, steady = simple("drifts", 2), simple("steady")
    runs = base_runs(*[[(CASH_FLOW, RIGHT), (drifts, ["1", "1"]), (steady, ["1"])]] * 6)
    drifted = (drifts, *[["1", "2"]] * 8)
    head = as_json(results((CASH_FLOW, *[WRONG] * 8), drifted, (steady, *[["1"]] * 8)))
    for trial in head["results"]:
        trial["confirming"] = trial["trial"] > 0
    head["controls"] = as_json(results((CASH_FLOW, *[RIGHT] * 8), drifted))["results"]
    head["run"]["control"] = {"commit": runs[-1].commit, "trusted": True}
    head["run"]["trusts_control"] = True
    runs = [altered(run, run={**as_json(run)["run"], "trusts_control": True}) for run in runs]
    return compare_with_history(runs, from_json(head))


def known_failures(marked=True):
    def reason(text):
        return {"known_failure": text} if marked else {}

    turns = [("First?", "1"), {"input": "Second?", "ground_truth": "1", **reason("No rates yet")}]
    return [
        (simple("old-bug", 2, known_failure="The old API rounds"), ["1", "3"]),
        (make_case("fx", *turns, ("Third?", "1")), ["1", CRASH] if marked else ["1"] * 3),
        (simple("mended", 2, known_failure="Wrong in leap years"), ["1", "1" if marked else "2"]),
    ]


@cache
def known():
    return compare(known_failures(marked=False), known_failures())


@cache
def goal():
    """A rule broken in mid-conversation, by an agent that hands off, prints and has a price."""
    case = make_case(
        "refund",
        {"input": "It broke.", "goal": "Get a refund.", "expected_tools": ["refund"]},
        history=[{"role": "assistant", "content": "Hello, this is the shop."}],
        always=[{"metric": "not_contains", "value": "ZX-11"}],
    )

    def said(excuse):
        refund = {**call("refund", order=1042), "agent": "billing"}
        return [
            exchange("Which order?"),
            exchange(excuse, call("get_order", id=1042), input="1042"),
            exchange("Refunded.", refund, input="Yes.", agent="billing"),
        ]

    base = results((case, *[[said("Sorry. Refund it?")]] * 3))
    head = as_json(results((case, *[[said("Fault ZX-11. Refund it?")]] * 3)))
    for trial in head["results"]:
        [turn] = trial["turns"]
        turn["exchanges"][1]["tool_invocations"][0].update(args={}, args_unknown=True)
        turn["printed"] = "cache miss\nnote=ZX-11\n"
        turn["token_usage"] = {"total_tokens": 1200, "cost": 0.0014}
        turn["simulator_usage"] = {"total_tokens": 300}
    return stored_for(api.compare(base, from_json(head)))


@cache
def one_cause(trials=8):
    """A deleted line of the prompt: fourteen conversations now refund without asking."""
    topics = ["", "-late", "-damaged", "-wrong-size", "-gift", "-duplicate", "-never-arrived"]
    names = [f"order{topic}{ending}" for ending in ("", "-angry") for topic in topics]
    action = {"tool": "refund_order", "expects_clarification": True, "asked_first_required": True}
    action["clarification_reply"] = "Yes."
    base, head = [], []
    for number, name in enumerate(names, 1040):
        turn = {"input": f"Please refund order {number}.", "action": action}
        refund = call("refund_order", order=number)
        asks = [exchange(f"Order {number} cost $25. Shall I refund it?")]
        asks.append(exchange("Refunded.", refund, input="Yes."))
        base.append((make_case(name, turn), *[[asks]] * trials))
        head.append((make_case(name, turn), *[[("Refunded.", refund)]] * trials))
    return compare(base, head)


def too_many_rows():
    """200 broken turns, whose long names leave a comment no room for a row each."""
    return mass_regression(100, 2, "长" * 60 + "-{:04}")


@cache
def mass_regression(cases, turns, name="case-{:04}"):
    specs = [simple(name.format(number), turns) for number in range(cases)]
    return compare([(c, ["1"] * turns) for c in specs], [(c, ["2"] * turns) for c in specs])


STORIES = {
    story.__name__: story
    for story in (regressed, passing, inconclusive, no_baseline, edited, controlled, known, goal)
}
