from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.report import scenarios
from tests.report.hostile import EVERYTHING, comparison_holding
from tests.report.scenarios import CASH_FLOW, CRASH, OUTAGE, RIGHT, WRONG, results, simple
from turngate import api


@cache
def schema():
    import xmlschema

    return xmlschema.XMLSchema(Path(__file__).with_name("junit.xsd"))


def outcomes(document):
    root = ElementTree.fromstring(document.encode())
    schema().validate(root)
    found = {t.get("name"): t[0].tag if len(t) else "passed" for t in root.iter("testcase")}
    totals = [int(root[0].get(name)) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == [len(found), *map(list(found.values()).count, ("failure", "error", "skipped"))]
    return found


def test_each_turn_is_one_test():
    head = results((CASH_FLOW, WRONG), (simple("crash", 2), [CRASH]), (simple("down"), [OUTAGE]))
    assert outcomes(api.render(head, "junit")) == {
        "cash-flow: turn 1": "passed",
        "cash-flow: turn 2": "passed",
        "cash-flow: turn 3": "failure",
        "cash-flow: turn 4": "failure",
        "crash: turn 1": "failure",
        "crash: turn 2": "skipped",
        "down: turn 1": "error",
    }


def test_repeats_are_one_test_that_follows_the_gate():
    head = results((simple("all"), ["1"], ["2"]), (simple("any", gate="any"), ["1"], ["2"]))
    found = outcomes(api.render(head, "junit"))
    assert found == {"all: turn 1": "failure", "any: turn 1": "skipped"}


def test_in_a_comparison_only_what_blocks_is_a_failure():
    found = outcomes(api.render(scenarios.regressed(), "junit"))
    assert found["cash-flow: turn 3"] == "failure"
    assert found["tax: turn 1"] == "passed"
    assert found["old-bug: turn 1"] == found["moody: turn 1"] == "skipped"


@pytest.mark.parametrize(("verdict", "tag"), [("regressed", "failure"), ("inconclusive", "error")])
def test_a_verdict_that_no_one_turn_explains_is_still_red(verdict, tag):
    calm = scenarios.passing()
    compared = scenarios.changed(calm, verdict=verdict)
    assert set(outcomes(api.render(calm, "junit")).values()) == {"passed"}
    assert outcomes(api.render(compared, "junit"))["the run as a whole"] == tag


def test_an_interrupted_run_is_never_green():
    head = results((CASH_FLOW, RIGHT), partial=True)
    assert "error" in outcomes(api.render(head, "junit")).values()


@pytest.mark.parametrize(
    "text",
    [EVERYTHING, "".join(map(chr, [*range(0x100), 0xFFFE, 0xFFFF, 0x10FFFF]))],
    ids=["markup", "controls"],
)
def test_it_is_valid_whatever_the_agent_sent(text):
    compared = comparison_holding(text)
    assert len(outcomes(api.render(compared, "junit"))) == 4
    assert len(outcomes(api.render(compared.head, "junit"))) == 4
