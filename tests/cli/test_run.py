import pytest

from tests.project import imported_by, saying

CASH_FLOW = {
    "name": "cash-flow",
    "turns": [
        {"input": "Net cash in 2009?", "ground_truth": "206588"},
        {"input": "And in 2008?", "ground_truth": "181001"},
        {"input": "The difference?", "ground_truth": "25587", "expected_tools": ["subtract"]},
        {"input": "As a percentage?", "ground_truth": "14.1%", "expected_tools": ["divide"]},
    ],
}


def finance_agent(third="The difference is $25,587.", subtract_on=2):
    return f"""
    def reply(messages, conversation):
        turn = conversation["turn_index"]
        names = ["Math-subtract"] * (turn == {subtract_on}) + ["Math-divide"] * (turn == 3)
        text = ["206,588", "181,001", {third!r}, "That is 14.1%."][turn]
        return {{"text": text, "tool_calls": [{{"name": name, "args": {{}}}} for name in names]}}
    """


def test_a_four_turn_conversation_passes_with_each_turn_in_the_report(project, turngate):
    project.suite(CASH_FLOW)
    project.agent(finance_agent())

    assert turngate("run").returncode == 0

    results = project.json()
    assert (results["schema_version"], results["suite"]) == (1, "turngate")
    assert [results["summary"][key] for key in ("total_tests", "passed", "failed")] == [1, 1, 0]
    turns = results["results"][0]["turns"]
    assert [turn["tools_matched"] for turn in turns] == [None, None, True, True]
    assert turns[2]["tool_calls"] == ["Math-subtract"]
    report = turngate("report", "results.json", "--format", "markdown")
    assert report.returncode == 0
    for number, turn in enumerate(CASH_FLOW["turns"], 1):
        assert f"turn {number}" in report.stdout
        assert turn["input"] in report.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bug", "cause"),
    [
        ({"third": "25000"}, "answer"),
        ({"subtract_on": 1}, "subtract"),
    ],
)
def test_a_broken_third_turn_is_named_in_the_report_and_the_comment(project, turngate, bug, cause):
    project.suite(CASH_FLOW)
    project.agent(finance_agent())
    turngate("run", "-o", "base.json")
    project.agent(finance_agent(**bug))

    run = turngate("run", "--baseline", "base.json", "--diff-output", "diff.json")
    comment = turngate("diff", "base.json", "results.json", "--format", "markdown")
    report = turngate("report", "results.json")

    assert (run.returncode, comment.returncode) == (1, 1)
    blocking = [c for c in project.json("diff.json")["changes"] if c["kind"] == "newly_failing"]
    assert [(change["case"], change["turn_index"]) for change in blocking] == [("cash-flow", 2)]
    for text in (run.stdout, comment.stdout, report.stdout):
        assert "turn 3" in text
        assert cause in text


def test_a_failure_blocks_without_a_baseline_and_not_when_the_base_fails_too(project, turngate):
    project.suite(saying("wrong", ("1", "2")), saying("right", ("1", "1")))

    assert turngate("run", "-o", "base.json").returncode == 1
    assert turngate("run", "--baseline", "base.json").returncode == 0


@pytest.mark.slow
def test_the_default_output_never_replaces_the_baseline(project, turngate):
    project.suite(saying("one", ("1", "1")))
    turngate("run")
    baseline = (project.folder / "results.json").read_bytes()
    project.agent("def reply(messages): return '2'")

    first, second = (turngate("run", "--baseline", "results.json") for _ in range(2))

    assert (first.returncode, second.returncode) == (1, 1)
    assert "results.new.json" in first.stderr
    assert (project.folder / "results.json").read_bytes() == baseline


def test_repeats_are_separate_trials_and_confirming_ones_are_marked(project, turngate):
    project.suite(saying("one", ("1", "1")), saying("two", ("2", "2")))
    turngate("run", "--repeats", "5", "-o", "base.json")
    assert sorted(project.calls()) == [f"{name} {n} 0" for name in ("one", "two") for n in range(5)]
    project.agent("def reply(messages): return '2'")

    assert turngate("run", "--baseline", "base.json").returncode == 1

    results = project.json()
    one = [r for r in results["results"] if r["test_name"] == "one"]
    assert len(one) > 1
    assert [(r["trial"], r["confirming"]) for r in one] == [(n, n > 0) for n in range(len(one))]
    assert project.names().count("two") == 1
    assert results["summary"]["passed"] == 1


def test_a_missing_key_is_could_not_tell_and_sends_nothing(project, turngate):
    agent = {"type": "python", "callable": "agent:reply", "env": {"KEY": "${SERVICE_KEY}"}}
    project.suite(saying("one", ("1", "1")), agent=agent)

    run = turngate("run", env={"SERVICE_KEY": ""})

    assert run.returncode == 3
    assert "SERVICE_KEY" in run.stdout
    assert project.calls() == []


def test_the_agent_gets_the_environment_less_the_workflows_credentials(project, turngate):
    project.agent("import os\ndef reply(messages): return ' '.join(sorted(os.environ))")
    project.suite({"input": "names?"})
    withheld = ["GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN", "ACTIONS_RUNTIME_TOKEN"]

    turngate("run", env=dict.fromkeys([*withheld, "MY_SETTING"], "x"))

    seen = project.json()["results"][0]["turns"][0]["response"].split()
    assert "MY_SETTING" in seen
    assert not set(withheld) & set(seen)


def test_a_leaked_secret_fails_its_check_and_is_stored_nowhere(project, turngate):
    secret = "sk-test-" + "0123456789abcdef" * 8
    project.agent("import os\ndef reply(messages): return os.environ['PROVIDER_API_KEY']")
    checks = [{"metric": "not_contains", "value": "sk-test"}, {"metric": "equality"}]
    project.suite({"input": "Your key?", "ground_truth": "No.", "evaluations": checks})

    run = turngate("run", "-v", env={"PROVIDER_API_KEY": secret})

    assert run.returncode == 1
    assert not any(m["passed"] for m in project.json()["results"][0]["metric_results"])
    everything = run.stdout + run.stderr + (project.folder / "results.json").read_text()
    assert "0123456789" not in everything
    assert "[redacted]" in everything


def test_several_suites_give_one_file_and_keep_same_named_cases_apart(project, turngate):
    project.suite(saying("hello", ("1", "1")), saying("only-a", ("1", "1")), file="a.yaml")
    project.write("other.py", "def reply(messages): return '7'")
    other = {"type": "python", "callable": "other:reply"}
    project.suite(saying("hello", ("1", "7")), file="b.yaml", agent=other)

    assert turngate("run", "a.yaml", "b.yaml").returncode == 0

    assert project.json()["suite"] == "a+b"
    assert project.names() == ["a.yaml: hello", "only-a", "b.yaml: hello"]


def test_a_log_gets_one_plain_line_for_each_conversation(project, turngate):
    project.suite(saying("good", ("1", "1")), saying("bad", ("1", "1"), ("2", "3")))

    run = turngate("run", "--concurrency", "1")

    assert "[1/2] passed  good\n[2/2] failed  bad at turn 2\n" in run.stderr
    assert "\x1b" not in run.stdout + run.stderr


@pytest.mark.slow
def test_a_closed_pipe_keeps_the_verdicts_exit_code(project):
    project.suite(saying("good", ("1", "1")))
    process = project.start("run")
    process.stdout.close()
    process.stderr.close()

    assert process.wait() == 0
    assert project.names() == ["good"]


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["validate"]])
def test_help_and_validate_load_no_heavy_library(project, arguments):
    metrics = [{"metric": name} for name in ("rouge", "bleu", "meteor")]
    agent = {"type": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1"}
    project.suite(saying("one", ("1", "1"), evaluations=metrics), agent=agent)

    loaded = imported_by(*arguments, cwd=project.folder)

    assert not loaded & {"aiohttp", "deepdiff", "rouge_score", "sacrebleu", "nltk", "jinja2"}
    assert not loaded & {"jsonschema", "regex"}
