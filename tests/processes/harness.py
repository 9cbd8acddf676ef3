"""Runs users' code from a folder, through the real conversation loop and real processes."""

import asyncio
import os
import sys
import textwrap
import time
from contextlib import asynccontextmanager
from pathlib import Path

from turngate.agents.table import connect_agent
from turngate.checks.referee import RuleReferee
from turngate.processes.runtime import Runtime
from turngate.run.conversation import hold_conversation
from turngate.suite.agent_settings import PythonAgent
from turngate.suite.models import Case

# Set it to try the worker under another interpreter, from 3.8 on.
PYTHON = os.environ.get("TURNGATE_WORKER_PYTHON", sys.executable)
AGENT = PythonAgent(type="python", callable="agent:reply")


def write(folder, name, source):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path


def runtime_in(folder, *, env=None, cwd=None, python=PYTHON, timeout=60.0, concurrency=4):
    env = {**os.environ, **(env or {})}
    return Runtime(env, folder, cwd or folder, python, timeout, concurrency)


def case_of(*turns, name="case", **fields):
    turns = [{"input": turn} if isinstance(turn, str) else turn for turn in turns]
    return Case.model_validate({"name": name, "turns": turns, **fields})


@asynccontextmanager
async def started(settings, runtime):
    """Yields `hold(case, trial=0)`, which returns the transcript."""
    agent = connect_agent(settings, runtime)

    def hold(case, trial=0, timeout=runtime.timeout):
        return hold_conversation(
            case, agent, trial=trial, timeout=timeout, referee=RuleReferee(), folder=runtime.folder
        )

    try:
        await agent.start()
        yield hold
    finally:
        await agent.close()


def converse(folder, *cases, settings=AGENT, at_once=False, **options):
    """The transcript of each case. A case may be a list of inputs."""
    cases = [case if isinstance(case, Case) else case_of(*case) for case in cases]

    async def run():
        async with started(settings, runtime_in(folder, **options)) as hold:
            if at_once:
                return await asyncio.gather(*map(hold, cases))
            return [await hold(case) for case in cases]

    return asyncio.run(run())


def talk(folder, source, *turns, **options):
    """The transcript of one conversation with `reply` in this source."""
    write(folder, "agent.py", source)
    return converse(folder, turns or ["hello"], **options)[0]


def evaluate_each(folder, preamble, expressions, **options):
    """The turn of an agent that returns each expression, by expression. One process serves all."""
    source = textwrap.dedent(preamble) + "\ndef reply(messages):\n"
    write(folder, "agent.py", source + "    return eval(messages[-1]['content'])\n")
    transcripts = converse(folder, *([text] for text in expressions), **options)
    return {text: turn for text, (turn,) in zip(expressions, transcripts, strict=True)}


def responses(transcript):
    assert [turn.fault for turn in transcript if turn.fault] == []
    return [turn.response for turn in transcript]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    try:
        # In a container, nothing may collect an orphan's exit status.
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return sys.platform != "linux"


def wait_until_gone(pids):
    assert pids
    wait_until(lambda: not any(map(is_running, pids)))
