"""The edit that broke a turn is named, through the action and `run --base`, on real git."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from tests.action.runner import rendered
from tests.command import run_turngate
from tests.control.project import AGENT, run_job, suite
from tests.fakes.repository import git

SETTINGS = {"A": "0", "B": "0", "C": "0", "D": "0"}


def brain(breaks="A", **settings):
    """Each setting is a hunk of its own, on lines 2, 4, 6 and 8. `sum` fails if `breaks` holds."""
    lines = (f"{name} = {value}\n# {name}\n" for name, value in (SETTINGS | settings).items())
    answer = f'def answer(asked): return "wrong" if asked == "sum" and ({breaks}) else asked\n'
    return {"brain.py": f"import os\n{''.join(lines)}{answer}"}


def files(breaks="A", control=None, **execution):
    fields = json.loads(suite(control)["turngate.yaml"])
    fields["execution"] |= execution
    return {"turngate.yaml": json.dumps(fields), "agent.py": AGENT, **brain(breaks)}


def marks(step):
    return [line for line in step.commands if "title=This edit" in line]


def search_of(step):
    assert step.result == (1, "regressed"), step.log
    (search,) = step.results["run"]["searches"]
    return search


def places(search):
    return [(edit["file"], edit["line"]) for edit in search["edits"]]


@pytest.mark.slow
def test_the_verdict_is_posted_and_then_the_guilty_line_is_added(runner, github, given):
    given(files("C"))

    step = runner.run(runner.pull_request(brain("C", A=1, C=1) | {"notes.md": "Hello"}))

    assert step.result == (1, "regressed")
    assert [change["cause"] for change in step.diff["changes"]] == [{"file": "brain.py", "line": 6}]
    (mark,) = marks(step)
    assert mark.startswith("::error file=brain.py,line=6,title=This edit broke sum turn 1::")
    for text in (runner.comment, step.summary, step.file("comment").read_text()):
        assert "<code>brain.py:6</code>" in rendered(text)
        assert "-C = 0\n+C = 1" in text
    order = [step.log.index(said) for said in ("Comment created", "Searching", "Comment updated")]
    assert order == sorted(order)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("breaks", "outcome", "words"),
    [("A and D", "together", "two edits together"), ("A or D", "either", "Each breaks it")],
)
def test_two_guilty_edits_are_both_shown_and_neither_is_the_cause(
    runner, given, breaks, outcome, words
):
    given(files(breaks))

    step = runner.run(runner.pull_request(brain(breaks, A=1, B=1, C=1, D=1)))

    search = search_of(step)
    assert (search["outcome"], places(search)) == (outcome, [("brain.py", 2), ("brain.py", 8)])
    assert step.diff["changes"][0]["cause"] is None
    assert words in runner.comment
    assert len(marks(step)) == 2


@pytest.mark.slow
def test_an_edit_is_named_although_it_needs_a_new_file_to_run(runner, given):
    given(files())
    change = brain(A='__import__("extra").ONE', B=1, C=1) | {"extra.py": "ONE = 1"}

    assert places(search_of(runner.run(runner.pull_request(change)))) == [("brain.py", 2)]


@pytest.mark.slow
def test_edits_that_do_not_run_apart_are_not_told_apart(runner, given):
    given(files() | brain(A='__import__("extra").OLD') | {"extra.py": "OLD = 0"})
    change = brain(A='__import__("extra").NEW', C=1) | {"extra.py": "NEW = 1"}

    step = runner.run(runner.pull_request(change))

    search = search_of(step)
    assert (search["outcome"], places(search)) == (
        "inseparable",
        [("brain.py", 2), ("extra.py", 1)],
    )
    assert step.diff["changes"][0]["cause"] is None
    assert "do not run apart" in runner.comment


@pytest.mark.slow
def test_a_crash_is_traced_to_its_edit_and_not_to_another_crash(runner, given):
    given(files("1 / (A + 1) < 0"))
    change = brain("1 / (A + 1) < 0", A=-1, C='__import__("extra")') | {"extra.py": ""}

    assert places(search_of(runner.run(runner.pull_request(change)))) == [("brain.py", 2)]


@pytest.mark.slow
def test_no_edit_is_blamed_for_what_git_does_not_hold(runner, given):
    breaks = "not os.environ.get('TURNGATE_CONTROL_BASE')"
    given(files(breaks))

    step = runner.run(runner.pull_request(brain(breaks, A=1)))

    assert (search_of(step)["outcome"], marks(step)) == ("not_reproduced", [])
    assert "No edit is named" in runner.comment


@pytest.mark.slow
def test_the_search_keeps_to_its_trials_and_says_that_they_ran_out(runner, given):
    given(files(bisect=3))

    step = runner.run(runner.pull_request(brain(A=1, B=1, C=1, D=1)))

    search = search_of(step)
    assert (search["outcome"], search["live_trials"], marks(step)) == ("unfinished", 3, [])
    assert "`execution.bisect` allows 3 live trials" in runner.comment


@pytest.mark.slow
def test_bisect_0_turns_it_off(runner, given):
    given(files(bisect=0))

    step = runner.run(runner.pull_request(brain(A=1)))

    assert (step.code, step.diff["changes"][0]["cause"]) == (1, None)
    assert "Searching" not in step.log


@pytest.mark.slow
def test_each_subset_is_built_again_and_keeps_nothing_from_the_last(runner, given):
    build = "test -e built.py || cp source.txt built.py"
    source = brain()["brain.py"]
    built = {"source.txt": source, "brain.py": "from built import answer"}
    given(files(control={"setup": build}) | built)
    event = runner.pull_request({"source.txt": brain(A=1, C=1)["brain.py"]})
    step = runner.prepare(event)
    # The workspace's own build is not copied if it lies outside the repository.
    (step.temp / "built.py").write_text((step.workspace / "source.txt").read_text())
    step.env["PYTHONPATH"] = str(step.temp)

    assert places(search_of(step.in_process())) == [("source.txt", 2)]


@pytest.mark.slow
def test_what_an_earlier_step_did_to_a_file_is_no_hunk(runner, given):
    given(files())
    event = runner.pull_request(brain(A=1))

    step = run_job(runner, event, "sed -i '1i # stamped' brain.py; echo 1 >made.txt")

    assert (search_of(step)["hunks"], places(search_of(step))) == (1, [("brain.py", 2)])


@pytest.mark.slow
def test_the_line_is_that_of_the_pull_request_and_not_of_its_merge(runner, repository, given):
    given(files("D"))
    runner.pull_request(brain("D", D=1))
    runner.store({"brain.py": "# One\n# Two\n" + brain("D")["brain.py"]})

    step = runner.run(runner.pull_request({"notes.md": "Hello"}))

    assert places(search_of(step)) == [("brain.py", 8)]


@pytest.mark.slow
def test_a_turn_that_fails_alike_for_another_reason_does_not_get_the_cause(runner, given):
    def both(**settings):
        text = brain(**settings)["brain.py"]
        broken = '(asked in ("sum", "a") and A) or (asked == "b" and D)'
        return {"brain.py": text.replace('asked == "sum" and (A)', broken)}

    given(files() | both())

    step = runner.run(runner.pull_request(both(A=1, D=1)))

    lines = {c["case"]: c["cause"] and c["cause"]["line"] for c in step.diff["changes"]}
    assert lines == {"sum": 2, "a": 2, "b": 8}


@pytest.mark.slow
def test_a_secret_and_a_workflow_command_in_the_line_stay_harmless(runner, given):
    given(files())
    secret = "made-up-secret-0123456789"
    change = brain(A=f"1  # {secret} ``` ##[error]x <img src=x>")

    step = runner.run(runner.pull_request(change), env={"SHOP_API_KEY": secret})

    assert places(search_of(step)) == [("brain.py", 2)]
    written = [step.file(name).read_text() for name in ("results", "diff", "report", "comment")]
    assert not any(secret in text for text in (*written, step.log, step.summary, runner.comment))
    assert not any("##[" in line for line in step.commands)
    assert "<img" not in rendered(runner.comment) + rendered(step.summary)


@pytest.mark.slow
def test_a_job_that_publishes_a_shard_s_results_shows_the_cause(runner, given):
    given(files())
    event = runner.pull_request(brain(A=1, B=1))
    shard = runner.run(event, shard="1/1")

    step = runner.with_artifact(event, shard).in_process()

    assert step.diff["changes"][0]["cause"] == {"file": "brain.py", "line": 2}
    assert (len(marks(shard)), len(marks(step))) == (0, 1)
    assert "brain.py:2" in runner.comment


@pytest.mark.slow
def test_an_interrupted_search_leaves_the_verdict_as_it_was(runner, given, tmp_path):
    # Only the search ever has one of the two edits without the other.
    hangs = f"A != B and (open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())),"
    hangs += " __import__('time').sleep(600)) or A"
    given(files(hangs))
    step = runner.prepare(runner.pull_request(brain(hangs, A=1, B=1)))
    process = step.start()
    while not ((tmp_path / "pid").exists() and (pid := (tmp_path / "pid").read_text())):
        assert process.poll() is None
        time.sleep(0.05)

    process.send_signal(signal.SIGINT)
    step = step.wait_for(process)

    assert search_of(step)["stopped_by"] == "it was interrupted"
    assert not step.results["partial"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def contents(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["committed", "staged", "edited", "untracked", "deleted"])
def test_locally_it_searches_the_working_tree_and_leaves_it_alone(repository, given, tmp_path, how):
    breaks = "A or os.path.exists('new/flag.txt') or not os.path.exists('old.txt')"
    given(files(breaks) | {"old.txt": "Keep me.\n"})
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--quiet", repository.url, clone)
    git(clone, "checkout", "--quiet", "-b", "mine")
    guilty = {"untracked": "new/flag.txt:1", "deleted": "old.txt:1"}.get(how, "brain.py:2")
    (clone / "brain.py").write_text(brain(breaks, A=int("brain" in guilty), C=1)["brain.py"])
    (clone / "new").mkdir()
    (clone / "new" / ("flag.txt" if how == "untracked" else "other.txt")).write_text("On\n")
    if how == "deleted":
        (clone / "old.txt").unlink()
    if how in ("staged", "committed"):
        git(clone, "add", "brain.py")
    if how == "committed":
        git(clone, "commit", "--quiet", "--message", "Edit")
    before, outputs = contents(clone), ["-o", tmp_path / "r.json", "--diff-output", tmp_path / "d"]

    done = run_turngate("run", "--base", "main", *map(str, outputs), cwd=clone)

    assert done.returncode == 1, done.stderr
    assert f"Broken by the edit at {guilty}" in done.stdout
    cause = json.loads(Path(outputs[-1]).read_text())["changes"][0]["cause"]
    assert f"{cause['file']}:{cause['line']}" == guilty
    assert contents(clone) == before


@pytest.mark.slow
def test_the_edit_that_removed_an_expected_tool_is_named(runner):
    def agent(calls, text):
        reply = f"def reply(messages):\n    return {{'text': {text!r}, 'tool_calls': CALLS}}\n"
        return {"agent.py": f"CALLS = {calls!r}\n\n\n{reply}"}

    fields = json.loads(files()["turngate.yaml"])
    fields["test_cases"] = [{"input": "Refund it.", "expected_tools": ["refund"]}]
    runner.given_baseline(
        {"turngate.yaml": json.dumps(fields), **agent(["get_refund_policy", "refund"], "Done.")}
    )

    step = runner.run(runner.pull_request(agent(["get_refund_policy"], "Done!")))

    assert places(search_of(step)) == [("agent.py", 1)]
