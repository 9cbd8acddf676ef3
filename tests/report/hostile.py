"""Text that must stay text, and a comparison that holds it in every field a person reads."""

from hypothesis import strategies

from tests.internal_builders import call, make_case
from tests.report.scenarios import MAIN, compare
from turngate.compare.comparison import Compared, Edit
from turngate.results.transcript import Fault

FRAGMENTS = [
    *["@octocat", "@org/team", "#123", "GH-12", "a/b#1", "deadbeef1234", ":smile:", "$x$", "$$"],
    *["https://example.com/a", "www.example.com", "a@example.com", "mailto:a@example.com"],
    *["[a](http://example.com)", "![a](b)", "[^1]", "[a]: b", "<http://example.com>", "&amp;"],
    *["<script>", "</script>", "<img src=x>", "</details>", "</summary>", "<!--", "]]>", "</code>"],
    *["`", "``", "```", "|", "\\|", "\\", "*", "**", "_", "~~", "# ", "> ", "- ", "1. ", "---"],
    *[
        "\n",
        "\n\n",
        "\r",
        "\t",
        " ",
        "    ",
        "\x00",
        "\x1b[31m",
        "\x9b",
        "\x85",
        "\u2028",
        "\uffff",
    ],
    *["\u202e", "\u2066", "\u200b", "\u200d", "\ufdd0", "::error::x", "##[error]", "#", "[", ":"],
    *["{{ 7*7 }}", "%0A", '"', "'", "word", "漢字", "😀", "!", "="],
]
EVERYTHING = " ".join(FRAGMENTS)
texts = strategies.lists(
    strategies.sampled_from(FRAGMENTS) | strategies.text(max_size=3), min_size=1, max_size=8
).map("".join)


def comparison_holding(text):
    """Its shape is the same whatever `text` is."""
    # No text holds this truth, so none passes the turn.
    name, truth = f"{text}a", "unguessable"
    tools = {"expected_tools": [{"name": "lookup"}]}
    case = make_case(name, {"input": name, "ground_truth": truth, **tools}, ("Next?", "1"))
    down, gone = make_case(f"{name}2", ("Down?", "1")), make_case(f"{name}3", ("Gone?", "1"))
    crash = Fault(kind="crash", message=name, detail=name)
    compared = compare(
        [(case, [(truth, call("lookup")), "1"]), (down, ["1"]), (gone, ["1"])],
        [
            (case, [(name, call("x", error=name, value=text), call("y")), crash]),
            (down, [Fault(kind="outage", message=name)]),
        ],
        MAIN.model_copy(update={"branch": name, "commit": name}),
        suite=name,
        notices=(f"{name}4",),
    )
    # What judges, code graders and an untrusted results file can put in our own sentences.
    trial = compared.head.results[0]
    turn = trial.turns[0]
    turn = turn.model_copy(
        update={
            "metric_results": (turn.metric_results[0].model_copy(update={"reason": f"{name}5"}),),
            "errors": (*turn.errors, f"{name}6"),
        }
    )
    trial = trial.model_copy(update={"turns": (turn, trial.turns[1])})
    head = compared.head.model_copy(update={"results": (trial, compared.head.results[1])})
    first, *rest = compared.comparison.changes
    edits = (Edit(field=name, before=name, after={name: text}, loosened=True),)
    changes = (first.model_copy(update={"note": name, "edits": edits}), *rest)
    comparison = compared.comparison.model_copy(update={"changes": changes, "notes": (name,)})
    return Compared(comparison, head, compared.base)
