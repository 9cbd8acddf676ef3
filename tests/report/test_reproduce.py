"""The "Reproduce" command, copied from the rendered comment into a real shell."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given

from tests.report.hostile import texts
from tests.report.rendered import rendered
from tests.report.scenarios import compare, mass_regression, results, simple
from turngate.report.formats import render_comparison
from turngate.report.options import RenderOptions
from turngate.report.reproduce import reproduction
from turngate.results.record import RunInfo
from turngate.run.options import RunOptions
from turngate.run.selection import select_cases

BYSTANDERS = ["case-10", "CASE-1 again", "axb", "a", "line", "Straße 2", "x" * 300]
BYSTANDERS += ["xabc]y", "漢字 2", "Hi! Again", "long " * 100 + "tail"]
AWKWARD = [
    ["case-1", 'it\'s "quoted" $HOME `id` $(id) !! \\ ; & |', "--help", "a*b", "[abc]?"],
    ["漢字", "Hi!", "*", "?", "::error::x", "#\ufe0f#[x]", " case "],
    [
        "line\nbreak\ttab",
        "\x1b[31m \u202e ##[error]",
        "Straße",
        "漢字 😀 ```",
        "long " * 100 + "end",
    ],
]


def command(broken, run, **options):
    def side(answer):
        return [(simple(name), [answer if name in broken else "1"]) for name in BYSTANDERS + broken]

    compared = compare(side("1"), side("2"), run=run)
    blocks = rendered(render_comparison(compared, "markdown", RenderOptions(**options))).blocks
    return blocks[-1] if blocks else None


@pytest.mark.parametrize("broken", AWKWARD)
def test_pasting_it_runs_the_broken_cases_and_no_others(tmp_path, broken):
    folder = tmp_path / "my team's agent"
    folder.mkdir()
    cases = [{"name": name, "input": "Hi", "ground_truth": "1"} for name in BYSTANDERS + broken]
    (folder / "-the suite.json").write_text(json.dumps({"test_cases": cases}))
    (folder / "bot.py").write_text("def reply(messages):\n    return '2'\n")
    run = RunInfo(suite_files=("-the suite.json",), agent_override="bot:reply")

    done = subprocess.run(
        ["sh", "-c", command(broken, run, working_directory=folder.name)],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"},
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 1, done.stderr
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))["results"]
    assert [result["test_name"] for result in results] == broken


@given(texts.filter(str.strip))
@example("!")
@example("ß")
def test_any_name_selects_its_case_and_not_one_that_merely_starts_with_it(name):
    cases = [simple(name), simple(f"{name} again")]
    pasted = reproduction(results(*((case, ["2"]) for case in cases)), [name], None).command
    assert select_cases(cases, RunOptions(patterns=(shlex.split(pasted)[-1],))) == cases[:1]


def test_a_plain_name_is_left_as_it_is():
    run = RunInfo(suite_files=("a.yaml", "b.yaml"))
    assert command(["cash-flow"], run) == "turngate run a.yaml b.yaml -k cash-flow\n"


def test_there_is_no_command_where_the_suites_file_is_unknown():
    assert command(["cash-flow"], RunInfo()) is None


def test_it_says_when_it_covers_only_some_of_the_failures():
    few, many = (render_comparison(mass_regression(n, 1), "markdown") for n in (20, 100))
    assert (few.count(" -k "), "Reproduce:" in few) == (20, True)
    assert f"Reproduce ({many.count(' -k ')} of 100 conversations):" in many
