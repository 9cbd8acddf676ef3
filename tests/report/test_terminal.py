import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tests.builders import make_case, write_replay
from tests.report import scenarios
from tests.report.hostile import EVERYTHING, assert_safe_to_print, comparison_holding
from tests.report.scenarios import CASH_FLOW, RIGHT, WRONG, compare, results, simple
from turngate import api

COLOR = re.compile(r"\x1b\[[\d;]+m")
REPLY = "答え" * 90 + " some [bold]words[/] :smile: " + "x" * 200


@pytest.fixture
def diff(turngate, tmp_path):
    def show(compared, width, *flags, color=False):
        api.save_results(compared.base, tmp_path / "base.json")
        api.save_results(compared.head, tmp_path / "head.json")
        env = {"COLUMNS": width, "FORCE_COLOR": int(color)}
        return turngate("diff", "base.json", "head.json", *flags, env=env).stdout

    return show


@pytest.mark.parametrize(("width", "color"), [(20, False), (33, True), (60, False)])
def test_lines_wrap_to_the_window_and_lose_nothing(diff, width, color):
    case = make_case("長い名前" * 12, ("質問です。😀 e\u0301 " * 20, "1"))
    compared = compare([(case, ["1"]), (CASH_FLOW, RIGHT)], [(case, [REPLY]), (CASH_FLOW, WRONG)])
    text = COLOR.sub("", diff(compared, width, "-v", color=color))
    [command] = [line for line in text.split("\n") if cell_len(line) > width]
    assert re.fullmatch("Reproduce: turngate run turngate.yaml -k .* -k cash-flow .*-v", command)
    assert "".join(REPLY.split()) in "".join(text.split())


def test_wrapping_starts_no_line_with_a_workflow_command(diff):
    text = diff(comparison_holding(EVERYTHING), 31, "-v")
    assert ": :error::x" in text
    assert_safe_to_print(text)


def test_colour_changes_only_how_values_are_marked(diff):
    plain, colored = (diff(scenarios.regressed(), 500, color=color) for color in (False, True))
    assert "\x1b" not in plain
    assert "\x1b[1;31m✗" in colored
    assert COLOR.sub("", colored) == plain.replace("`", "")


def test_a_run_shows_failures_and_totals_only(turngate, tmp_path):
    others = [(simple(f"case-{n}", 2), ["1", "2"]) for n in range(24)]
    suite = write_replay(tmp_path, (CASH_FLOW, WRONG), (simple("fine"), ["1"]), *others)
    text = turngate("run", suite).stdout
    assert re.findall(r"✗ turn (\d)", text) == ["3", "4", *"2" * 19]
    assert "turn 1" not in text
    assert "fine" not in text
    assert "… and 5 more conversations do not pass" in text
    assert "25 of 26 conversations fail" in text


def test_verbose_shows_every_message_call_and_result_of_every_trial():
    text = api.render(results((CASH_FLOW, RIGHT, WRONG)), "terminal", verbose=True)
    assert "cash-flow  trial 2" in text
    assert "subtract(a=206588, b=181001) → 25587" in text
    assert "The difference is 387,589." in text


def test_a_case_that_needs_only_one_good_trial_is_shown_as_passing():
    text = api.render(results((simple("retry", gate="any"), ["2"], ["1"])), "terminal")
    assert "✓ retry  1/2 trials pass" in text
    assert "trial 1: `answer` 0.00" in text


@pytest.mark.slow
def test_a_passing_run_in_a_pipe_loads_no_library_for_its_report(tmp_path):
    suite = write_replay(tmp_path, (simple("fine"), ["1"]))
    program = [sys.executable, "-X", "importtime", "-m", "turngate", "run", suite]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "turngate.report.screen" in done.stderr
    assert not re.search(r"\| +(jinja2|rich|deepdiff)\n", done.stderr)
