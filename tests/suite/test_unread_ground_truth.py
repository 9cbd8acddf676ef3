"""A ground truth is checked when a suite, case or turn lists only metrics that do not read it."""

import json

import pytest

POLITE = {"metric": "not_contains", "value": "As an AI"}
NO_ANSWER = {"metric": "answer", "enabled": False}


@pytest.fixture
def run(project, turngate):
    def run(reply, metrics, *flags, **turn):
        project.agent(f"def reply(messages):\n    return {reply!r}\n")
        case = {"name": "total", "turns": [{"input": "How much?", "ground_truth": 42, **turn}]}
        project.suite(case, **({"evaluations": {"metrics": metrics}} if metrics else {}))
        return turngate("run", *flags)

    return run


@pytest.mark.parametrize(
    ("reply", "metrics", "turn", "code", "names"),
    [
        ("7", [POLITE], {}, 1, ["answer", "not_contains"]),
        ("42", [POLITE], {}, 0, ["answer", "not_contains"]),
        ("42", [POLITE, {"metric": "numeric"}], {}, 0, ["not_contains", "numeric"]),
        ("7", [POLITE, {"metric": "answer", "enabled": False}], {}, 0, ["not_contains"]),
        ("7", [], {"evaluations": [POLITE]}, 1, ["answer", "not_contains"]),
        ("42", [{"metric": "numeric"}], {"evaluations": [POLITE]}, 0, ["answer", "not_contains"]),
        ("7", [], {"evaluations": [POLITE, NO_ANSWER]}, 0, ["not_contains"]),
        ("42", [POLITE], {"evaluations": [{"metric": "numeric"}]}, 0, ["numeric"]),
    ],
)
def test_answer_stays_unless_something_replaces_it(run, project, reply, metrics, turn, code, names):
    assert run(reply, metrics, **turn).returncode == code
    checks = project.json()["results"][0]["turns"][0]["metric_results"]
    assert [check["metric_name"] for check in checks] == names


def test_adding_such_a_metric_does_not_make_the_suite_check_less(run):
    run("42", [], "-o", "base.json")
    done = run("42", [POLITE], "--baseline", "base.json", "--fail-on", "weakened")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("before", "code"), [("7", 0), ("42", 1)])
def test_an_earlier_releases_baseline_is_graded_again(run, project, before, code):
    run(before, [POLITE, {"metric": "answer", "enabled": False}], "--repeats=5", "-o", "base.json")
    base = project.json("base.json")
    base["versions"]["grading"] = "3"
    del base["cases"][0]["evaluations"][1]
    project.write("base.json", json.dumps(base))

    done = run("7", [POLITE], "--baseline", "base.json")

    assert (done.returncode, "edited" in done.stdout) == (code, False), done.stdout


def test_a_cases_own_list_keeps_it_too(project, turngate):
    project.agent("def reply(messages):\n    return '7'\n")
    project.suite({"evaluations": [POLITE], "turns": [{"input": "How much?", "ground_truth": 42}]})
    done = turngate("run")
    assert (done.returncode, "goes unchecked" in done.stdout + done.stderr) == (1, False)


@pytest.mark.parametrize(("before", "code"), [("7", 0), ("42", 1)])
def test_an_earlier_baseline_with_a_turns_own_list_is_graded_again(run, project, before, code):
    run(before, [], "--repeats=5", "-o", "base.json", evaluations=[POLITE, NO_ANSWER])
    base = project.json("base.json")
    base["versions"]["grading"] = "3"
    del base["cases"][0]["turns"][0]["evaluations"][1]
    project.write("base.json", json.dumps(base))

    done = run("7", [], "--baseline", "base.json", evaluations=[POLITE])

    assert (done.returncode, "edited" in done.stdout) == (code, False), done.stdout


def test_opting_out_in_a_turn_makes_the_suite_check_less(run):
    run("42", [], "-o", "base.json", evaluations=[POLITE])
    flags = "--baseline", "base.json", "--fail-on", "weakened"
    assert run("42", [], *flags, evaluations=[POLITE, NO_ANSWER]).returncode == 1


@pytest.fixture
def run_holodeck(project, turngate):
    def run(reply, metrics, *flags):
        project.agent(f"def reply(messages):\n    return {reply!r}\n")
        file = {
            "model": {"provider": "openai", "name": "gpt-4o"},
            "instructions": {"inline": "Be brief."},
            "evaluations": {"metrics": [{"type": "standard", **each} for each in metrics]},
            "test_cases": [{"input": "How much?", "ground_truth": "42"}],
        }
        project.write("agent.yaml", json.dumps(file))
        return turngate("run", "agent.yaml", "--agent", "agent:reply", *flags)

    return run


@pytest.mark.parametrize(
    ("reply", "metrics", "code"), [("7", [], 1), ("42", [], 0), ("7", [NO_ANSWER], 0)]
)
def test_a_holodeck_files_ground_truth_is_checked_too(run_holodeck, reply, metrics, code):
    done = run_holodeck(reply, metrics)
    assert done.returncode == code, done.stdout + done.stderr


@pytest.mark.parametrize(("before", "code"), [("7", 0), ("42", 1)])
def test_a_holodeck_baseline_that_checked_nothing_is_graded_again(
    run_holodeck, project, before, code
):
    run_holodeck(before, [NO_ANSWER], "--repeats=5", "-o", "base.json")
    base = project.json("base.json")
    base["cases"][0]["evaluations"] = []
    base["cases"][0].pop("adds_answer", None)
    project.write("base.json", json.dumps(base))

    done = run_holodeck("7", [], "--baseline", "base.json")

    assert (done.returncode, "edited" in done.stdout) == (code, False), done.stdout
