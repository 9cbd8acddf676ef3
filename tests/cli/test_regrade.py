from tests.project import saying


def regrade(turngate):
    return turngate("regrade", "results.json", "turngate.yaml", "-o", "new.json")


def test_edited_expectations_are_applied_with_no_agent_call(project, turngate):
    project.suite(saying("sums", ("1", "1"), ("2", "3")))
    assert turngate("run", "--repeats", "2").returncode == 1
    calls = project.calls()
    project.suite(saying("renamed", ("1", "1"), ("2", "2")))

    assert regrade(turngate).returncode == 0

    assert project.calls() == calls
    results = project.json("new.json")["results"]
    assert [(r["test_name"], r["trial"], r["passed"]) for r in results] == [
        ("renamed", 0, True),
        ("renamed", 1, True),
    ]


def test_a_changed_input_needs_a_fresh_run_from_that_turn_on(project, turngate):
    project.suite(saying("sums", ("1", "1"), ("2", "2"), ("3", "3")), saying("gone", ("9", "9")))
    turngate("run")
    project.suite(saying("sums", ("1", "1"), ("two", "2"), ("3", "3")), saying("new", ("4", "4")))

    done = regrade(turngate)

    assert done.returncode == 3
    assert '"sums" needs a fresh run from turn 2: its input changed' in done.stderr
    assert '"new" needs a fresh run from turn 1: the case is new' in done.stderr
    assert '"gone" is no longer in the suite' in done.stderr
    turns = project.json("new.json")["results"][0]["turns"]
    assert [(turn["passed"], turn["response"]) for turn in turns] == [
        (True, "1"),
        (False, None),
        (False, None),
    ]
    in_place = turngate("regrade", "results.json", "turngate.yaml", "-o", "results.json")
    assert in_place.returncode == 2
    assert project.names() == ["sums", "gone"]


def test_an_edited_code_grader_is_run_again(project, turngate):
    project.suite({"input": "say hi", "evaluations": [{"type": "code", "grader": "checks:polite"}]})
    project.write("checks.py", "def polite(turn): return 'please' in turn.agent_response")
    assert turngate("run").returncode == 1
    project.write("checks.py", "def polite(turn): return 'hi' in turn.agent_response")

    assert regrade(turngate).returncode == 0
