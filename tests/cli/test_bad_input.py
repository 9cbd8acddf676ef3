import pytest

from tests.project import saying


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "misspelt.yaml"], 'misspelt.yaml:4: one: unknown key "ground_trut"'),
        (["run", "--repeats", "0"], "--repeats"),
        (["run", "--timeout", "nan"], "timeout must be"),
        (["run", "--shard", "4/3"], 'the shard "4/3" must be I/N'),
        (["run", "--agent", "agent"], "must be MODULE:FUNCTION"),
        (["run", "--agent", "agent:absent"], "absent"),
        (["run", "--python", "no-such-python"], '"no-such-python" is neither'),
        (["run", "-k", "onee"], 'no case\'s name matches "onee"; did you mean "one"?'),
        (["run", "--tag", "slow"], 'no case\'s tags include "slow"'),
        (["run", "--baseline", "cut.json"], "cut.json:1: not a results file: invalid JSON"),
        (["run", "--baseline", "absent.json"], "absent.json: cannot read"),
        (["run", "--diff-output", "agent.py/diff.json"], "agent.py/diff.json: cannot write"),
        (["run", "-o", "."], "it is a folder"),
        (["run", "-o", "turngate.yaml"], "uses that file already"),
        (["run", "turngate.yaml", "./turngate.yaml"], "given twice"),
        (["run", "unset.yaml"], "not set in the environment: UNSET_MODULE"),
        (["diff", "cut.json", "cut.json"], "cut.json:1"),
        (["report", "turngate.yaml"], "turngate.yaml:1: not a results file"),
    ],
)
def test_bad_input_exits_2_before_any_request(project, turngate, arguments, message):
    project.suite(saying("one", ("1", "1")))
    unset = {"type": "python", "callable": "${UNSET_MODULE}:reply"}
    project.suite(saying("one", ("1", "1")), file="unset.yaml", agent=unset)
    project.write("misspelt.yaml", "test_cases:\n- name: one\n  input: hi\n  ground_trut: hi\n")
    project.write("cut.json", '{"schema_version": 1, "sui')
    earlier = project.write("results.json", "earlier results")
    files = {path.name for path in project.folder.iterdir()}

    done = turngate(*arguments)

    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert earlier.read_text() == "earlier results"
    assert {path.name for path in project.folder.iterdir()} - {"__pycache__"} == files


def test_the_problems_of_several_suites_are_reported_together(project, turngate):
    project.write("a.yaml", "test_cases: []")
    project.write("b.yaml", "test_cases:\n- input: hi\n  turns: []")

    done = turngate("validate", "a.yaml", "b.yaml")

    assert done.returncode == 2
    assert "a.yaml:1" in done.stderr
    assert "b.yaml:" in done.stderr
