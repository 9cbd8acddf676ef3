import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tests.internal_builders import make_case
from tests.report import scenarios
from tests.report.scenarios import CASH_FLOW, RIGHT, WRONG, compare, results, simple
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions

COLOR = re.compile(r"\x1b\[[\d;]+m")


def terminal(head, **options):
    return render_results(head, "terminal", RenderOptions(**options))


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("width", [20, 33, 60])
def test_lines_fit_the_window_whatever_their_characters(width, color):
    case = make_case("長い名前" * 12, ("質問です。😀 e\u0301 " * 20, "1"))
    wide = compare([(case, ["1"])], [(case, ["答え" * 90 + " " + "x" * 200])])
    options = RenderOptions(width=width, color=color, verbose=True)
    for compared in (wide, scenarios.inconclusive(), scenarios.regressed()):
        text = render_comparison(compared, "terminal", options)
        text += render_results(compared.head, "terminal", options)
        lines = [line for line in COLOR.sub("", text).split("\n") if "turngate run" not in line]
        assert max(map(cell_len, lines)) <= width


def test_wrapping_loses_nothing():
    reply = "答え" * 90 + " some words " + "x" * 200
    text = terminal(results((simple("a"), [reply])), width=30, verbose=True)
    assert "".join(reply.split()) in "".join(text.split())


def test_the_command_stays_on_one_line_so_that_it_pastes():
    text = terminal(results((CASH_FLOW, WRONG)), width=20)
    assert "\nReproduce: turngate run turngate.yaml -k cash-flow\n" in text


def test_colour_changes_only_how_values_are_marked():
    compared = scenarios.regressed()
    plain, colored = (
        render_comparison(compared, "terminal", RenderOptions(width=500, color=color))
        for color in (False, True)
    )
    assert "\x1b" not in plain
    assert "\x1b[1;31m✗" in colored
    assert COLOR.sub("", colored) == plain.replace("`", "")


def test_brief_shows_failures_and_totals_only():
    text = terminal(results((CASH_FLOW, WRONG), (simple("fine"), ["1"])), brief=True)
    assert re.findall(r"✗ turn \d", text) == ["✗ turn 3", "✗ turn 4"]
    assert "turn 1" not in text
    assert "fine" not in text
    assert "1 of 2 conversations fails" in text


def test_brief_counts_the_failures_it_has_no_room_for():
    text = terminal(results(*((simple(f"case-{n}"), ["2"]) for n in range(25))), brief=True)
    assert "… and 5 more conversations do not pass" in text


def test_verbose_shows_every_message_call_and_result_of_every_trial():
    text = terminal(results((CASH_FLOW, RIGHT, WRONG)), verbose=True, brief=True)
    assert "cash-flow  trial 2" in text
    assert "subtract(a=206588, b=181001) → 25587" in text
    assert "The difference is 387,589." in text


def test_a_case_that_needs_only_one_good_trial_is_shown_as_passing():
    text = terminal(results((simple("retry", gate="any"), ["2"], ["1"])))
    assert "✓ retry  1/2 trials pass" in text
    assert "trial 1: `answer` 0.00" in text


def test_the_terminal_format_loads_no_heavy_library():
    code = (
        "import sys, turngate.report.formats.terminal, turngate.report.findings\n"
        "print({'jinja2', 'rich', 'deepdiff', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
