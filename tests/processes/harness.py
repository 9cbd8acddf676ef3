"""Runs a Python agent from a folder, in real worker processes."""

import os
import sys
import textwrap

from tests.agents import running
from tests.project import is_running, wait_until

# Set it to try the worker under another interpreter, from 3.8 on.
PYTHON = os.environ.get("TURNGATE_WORKER_PYTHON", sys.executable)
AGENT = {"type": "python", "callable": "agent:reply"}


def write(folder, name, source):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path


def converse(folder, *cases, agent=AGENT, python=PYTHON, **options):
    """The turns of each case. A case may be a list of inputs."""
    return running.converse(agent, *cases, folder=folder, python=python, **options)


def talk(folder, source, *turns, **options):
    """The turns of one conversation with `reply` in this source."""
    write(folder, "agent.py", source)
    return converse(folder, turns or ["hello"], **options)[0]


def evaluate_each(folder, preamble, expressions, *, python=PYTHON, **options):
    """The turn of an agent that returns each expression, by expression. One process serves all."""
    source = textwrap.dedent(preamble) + "\ndef reply(messages):\n"
    write(folder, "agent.py", source + "    return eval(messages[-1]['content'])\n")
    return running.ask_each(AGENT, expressions, folder=folder, python=python, **options)


def turns_returning(folder, replies):
    """The turn of an agent that returns each of these values, by their names."""
    turns = evaluate_each(folder, f"REPLIES = {replies!r}", [f"REPLIES[{n!r}]" for n in replies])
    return dict(zip(replies, turns.values(), strict=True))


def wait_until_gone(pids):
    assert pids
    wait_until(lambda: not any(map(is_running, pids)), f"the end of {pids}")
