"""What an agent prints: kept with its own failing turn, and shown live by `run -s`."""

import os
import select
import subprocess
import sys

import pytest

from tests.agents.running import case_of
from tests.processes.harness import converse, talk, write
from tests.project import saying

SECRET = "sk-live-4f9a81c07be2d356"


def failing(text):
    return {"input": text, "ground_truth": "something else"}


PRINTING = """
    import json, sys

    def reply(messages):
        said = messages[-1]["content"]
        print("out", said, flush=True)
        print("err", said, file=sys.stderr, flush=True)
        return "Fine."

    if __name__ == "__main__":
        for line in sys.stdin:
            print(json.dumps({"text": reply(json.loads(line)["messages"])}), flush=True)
"""


@pytest.mark.parametrize(
    "agent",
    [
        {"type": "python", "callable": "agent:reply"},
        {"type": "command", "command": [sys.executable, "-S", "agent.py"]},
    ],
    ids=["python", "command"],
)
def test_a_failing_turn_keeps_what_was_printed_for_it_alone(tmp_path, agent):
    write(tmp_path, "agent.py", PRINTING)
    cases = [[failing(f"{n}a"), f"{n}b", failing(f"{n}c")] for n in range(20)]
    for first, passing, last in converse(tmp_path, *cases, agent=agent, concurrency=3):
        assert passing.printed is None
        for turn in (first, last):
            assert sorted(turn.printed.splitlines()) == [f"err {turn.input}", f"out {turn.input}"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["os._exit(3)", "time.sleep(600)"])
def test_it_is_kept_when_the_process_dies_or_hangs(tmp_path, ending):
    source = f"import os, time\ndef reply(messages):\n    print('so far')\n    {ending}"
    (turn,) = talk(tmp_path, source, timeout=0.5)
    assert turn.fault and turn.printed.startswith("so far")


def test_a_flood_keeps_its_ends_and_no_cut_lays_a_secret_open(tmp_path):
    source = """
        import os

        def reply(messages):
            print("first", "x" * int(messages[-1]["content"]))
            print(*[os.environ["SHOP_API_KEY"]] * 400)
            print("x" * int(messages[-1]["content"]), "last")
            return "Fine."
    """
    shifts = [failing(str(shift)) for shift in range(0, len(SECRET), 3)]
    for turn in talk(tmp_path, source, *shifts, env={"SHOP_API_KEY": SECRET}):
        words = {word.strip("x") for word in turn.printed.split()}
        assert words - {""} == {"first", "[redacted]", "…", "last"}
        assert len(turn.printed) <= 8192


STOPPING = """
    import os

    def reply(messages):
        total = 41
        print("::error::key", os.environ["SHOP_API_KEY"])
        breakpoint()
        return str(total)
"""
COMMANDS = [b"p total + 1000\n", b"total = 42\n", b"continue\n"]


def start_showing(project, env=None, **streams):
    project.agent(STOPPING)
    project.suite(saying("a", ("it", "42")))
    command = [sys.executable, "-I", "-m", "turngate", "run", "-s"]
    env = {**os.environ, "SHOP_API_KEY": SECRET, "PYTHONBREAKPOINT": "", **(env or {})}
    return subprocess.Popen(command, cwd=project.folder, env=env, **streams)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no terminals of this kind")
def test_the_debugger_prompts_and_takes_commands_on_a_terminal(project):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown = b""
    with start_showing(project, {"GITHUB_ACTIONS": ""}, **streams) as run:
        try:
            for count, command in enumerate(COMMANDS, 1):
                while shown.count(b"(Pdb) ") < count:
                    assert select.select([ours], [], [], 120)[0], shown
                    shown += os.read(ours, 4096)
                os.write(ours, command)
            assert run.wait(120) == 0
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)
    assert b"key [redacted]" in shown and b"1041" in shown


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="a worker gets no input there")
def test_commands_may_be_piped_and_output_is_no_workflow_command(project):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with start_showing(project, {"GITHUB_ACTIONS": "true"}, **streams) as run:
        report, shown = run.communicate(b"".join(COMMANDS))
    assert run.returncode == 0, shown
    assert b": :error::key [redacted]" in shown and b"1041" in shown and b"1041" not in report


def test_a_breakpoint_without_the_flag_names_it(tmp_path):
    write(tmp_path, "agent.py", "def reply(messages):\n    breakpoint()\n    return 'Fine.'")
    ((turn,),) = converse(tmp_path, case_of("a"), env={"PYTHONBREAKPOINT": ""})
    assert turn.fault.message.endswith("run with -s")
