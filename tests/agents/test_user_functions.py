"""Python functions as a model's tools."""

import asyncio
import json
import os
import sys

import pytest

from tests.fakes.model_server import ModelServer, Say
from tests.processes.harness import runtime_in, wait_until_gone, write
from turngate.agents.functions import FunctionInfo, UserFunctions
from turngate.errors import NoReply, UsageError

TOOLS = '''
    from __future__ import annotations

    import enum, os, time
    from typing import Dict, List, Literal, Optional

    class Cabin(enum.Enum):
        ECONOMY = "economy"
        BUSINESS = "business"

    def book(
        names: List[str], cabin: Cabin, meal: Literal["veg", "fish"], extras: Dict[str, int],
        bags: Optional[int] = None, price: float = 0, flexible: bool = False,
        note: Unimported = None, other=None, **rest,
    ):
        """Book a flight.

        It cannot be undone.
        """

    async def divide(a, b):
        return {"quotient": a / b}

    def pid(seconds=0):
        time.sleep(seconds)
        return os.getpid()
'''


def using(folder, action):
    write(folder, "tools/desk.py", TOOLS)

    async def run():
        functions = UserFunctions(runtime_in(folder))
        try:
            return await action(functions)
        finally:
            await functions.close()

    return asyncio.run(run())


def test_a_function_is_described_by_its_docstring_and_annotations(tmp_path):
    properties = {
        "names": {"type": "array", "items": {"type": "string"}},
        "cabin": {"type": "string", "enum": ["economy", "business"]},
        "meal": {"type": "string", "enum": ["veg", "fish"]},
        "extras": {"type": "object"},
        "bags": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "price": {"type": "number"},
        "flexible": {"type": "boolean"},
        "note": {},
        "other": {},
    }
    required = ["names", "cabin", "meal", "extras"]
    assert using(tmp_path, lambda functions: functions.describe("tools/desk.py:book")) == (
        FunctionInfo(
            "Book a flight.\n\nIt cannot be undone.",
            {"type": "object", "properties": properties, "required": required},
        )
    )


def test_an_exception_is_a_crash_and_the_next_call_works(tmp_path):
    async def action(functions):
        with pytest.raises(NoReply, match="ZeroDivisionError") as raised:
            await functions.call("tools.desk:divide", {"a": 1, "b": 0})
        return raised.value.kind, await functions.call("tools.desk:divide", {"a": 1, "b": 4})

    assert using(tmp_path, action) == ("crash", {"quotient": 0.25})


def test_cancelling_a_call_kills_its_process(tmp_path):
    async def action(functions):
        first = await functions.call("tools/desk.py:pid", {})
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(functions.call("tools/desk.py:pid", {"seconds": 600}), 0.05)
        wait_until_gone([first])
        return first, await functions.call("tools/desk.py:pid", {})

    first, second = using(tmp_path, action)
    assert first != second


def test_a_missing_function_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match='has no "bok"; did you mean "book"'):
        using(tmp_path, lambda functions: functions.check("tools/desk.py:bok"))


@pytest.mark.skipif(os.name == "nt", reason="the interpreter is a shell script")
def test_a_tools_interpreter_is_found_from_the_suites_folder_and_the_flag_overrides_it(
    turngate, tmp_path
):
    wrapper = write(tmp_path, "evals/bin/py", f'#!/bin/sh\nWHO=suite exec "{sys.executable}" "$@"')
    wrapper.chmod(0o755)
    write(tmp_path, "evals/tools.py", "import os\ndef who(): return os.environ.get('WHO', 'flag')")

    def answer(*flags):
        with ModelServer(Say(calls=[("who", {})]), "Done.") as server:
            agent = {"type": "openai", "model": "m", "base_url": server.base_url}
            agent |= {"python": "bin/py", "tools": [{"name": "who", "function": "tools:who"}]}
            suite = {"agent": agent, "test_cases": [{"input": "Who?"}]}
            run = turngate("run", write(tmp_path, "evals/suite.json", json.dumps(suite)), *flags)
        assert run.returncode == 0, run.stderr
        return server.requests[1].json["messages"][-1]["content"]

    assert (answer(), answer("--python", sys.executable)) == ("suite", "flag")
