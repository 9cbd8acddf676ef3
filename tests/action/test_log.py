"""Workflow commands and the step's files."""

import subprocess
import sys

from tests.action.runner import read_outputs
from turngate.action.github.log import Log
from turngate.action.github.step_files import StepFiles
from turngate.report.escaping import plain_line


def make_log():
    return Log(plain_line, lambda text: text.replace("hunter22", "[redacted]"))


def test_an_annotation_is_one_line_with_its_separators_encoded(capsys):
    make_log().annotate("error", "100%0A\nhunter22", title="a: b, c", file="x,y.yaml", line=3)
    expected = "::error file=x%2Cy.yaml,line=3,title=a%3A b%2C c::100%250A%0A[redacted]\n"
    assert capsys.readouterr().out == expected


def test_a_plain_line_is_never_a_command(capsys):
    make_log().say("  ::error::a\r::warning::b\nc ##[set-env name=A;]d")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 2
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)


def test_a_childs_standard_error_falls_where_commands_are_off(capfd):
    with make_log().commands_off():
        code = "import sys; sys.stderr.write('::error::unfinished line')"
        subprocess.run([sys.executable, "-I", "-c", code], check=True)
    printed = capfd.readouterr()
    stop, childs, resume = printed.out.splitlines()
    assert (childs, printed.err) == ("::error::unfinished line", "")
    assert resume == f"::{stop.removeprefix('::stop-commands::')}::"


def test_a_value_with_line_breaks_cannot_set_another_output(tmp_path):
    values = {"results-path": "a\nverdict=pass\nEOF", "fixed": "0"}
    StepFiles(str(tmp_path / "output"), None).set_outputs(values)
    assert read_outputs(tmp_path / "output") == values
