"""Tries a user's template on made-up reports, so that its faults show before the run."""

from dataclasses import replace

from turngate.report import view
from turngate.report.sandbox import UsersTemplate


def _full_report() -> view.ComparisonReport:
    call = view.CallView("add", (("a", "1"),), "add(a=1)", result="1", error="refused")
    exchange = view.ExchangeView("Why?", "Because.", (call,), asks=True)
    turn = view.TurnView("failed", (exchange, exchange), fault="crashed", traceback="Traceback")
    row = view.Row(
        "case", 2, "newly_failing", True, "Why?", ("`answer`",), 1, "3/3", "0/9", "suite.yaml", 7
    )
    section = view.Section("fixed", "Fixed", 3, (row,), named=("`case` turn 3",), omitted=1)
    listing = view.Listing(("`case` turn 1: removed",), omitted=1)
    pair = view.TurnPair(2, "Why?", "42", base=turn, head=turn)
    return view.ComparisonReport(
        suite="suite",
        verdict="regressed",
        base_label="main",
        head_label="this PR",
        headline="1 turn newly fails in `suite`",
        facts=("Against `main`",),
        warnings=("A warning.",),
        failures=replace(section, key="failures"),
        suspects=replace(section, key="suspect"),
        ungraded=listing,
        trends=("A trend.",),
        cautions=listing,
        loosened=listing,
        edits=listing,
        others=(section,),
        conversations=(view.Conversation("case", (pair,), omitted=1),),
        conversations_omitted=1,
        notes=("A note.",),
        reproduce="turngate run suite.yaml -k case",
        reproduce_label="Reproduce",
        run_url="https://example.com/run",
        shortened=True,
    )


def _empty_report(full: view.ComparisonReport) -> view.ComparisonReport:
    section, listing = view.Section("failures", "Newly failing", 0, ()), view.Listing()
    return replace(
        full,
        verdict="pass",
        warnings=(),
        failures=section,
        suspects=replace(section, key="suspect"),
        ungraded=listing,
        trends=(),
        cautions=listing,
        loosened=listing,
        edits=listing,
        others=(),
        conversations=(),
        conversations_omitted=0,
        notes=(),
        reproduce=None,
        run_url=None,
        shortened=False,
    )


def try_template(source: str, name: str) -> None:
    template = UsersTemplate(source, name)
    full = _full_report()
    template.render(_empty_report(full))
    for verdict in ("regressed", "inconclusive", "no_baseline"):
        template.render(replace(full, verdict=verdict))
