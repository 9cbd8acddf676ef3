"""Python functions as a model's tools."""

import json
import os
import sys

import pytest

from tests.agents.running import ask, calls, model_agent
from tests.fakes.model_server import ModelServer, Say
from tests.processes.harness import PYTHON, write
from turngate.api import UsageError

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

    def busy():
        raise ConnectionResetError

    def hang_once():
        if not os.path.islink("hung"):
            os.symlink(str(os.getpid()), "hung")
            time.sleep(600)
        try:
            os.kill(int(os.readlink("hung")), 0)
        except ProcessLookupError:
            return "it is gone"
'''


def using(folder, names, *made, **options):
    """The turn of a model that makes these calls and then stops, and its first request."""

    def model(received):
        return Say(calls=made) if received.json["messages"][-1]["role"] == "user" else "Done."

    write(folder, "tools/desk.py", TOOLS)
    tools = [{"name": name, "function": f"tools/desk.py:{name}"} for name in names]
    with ModelServer(model) as server:
        turn = ask(model_agent(server, tools=tools), folder=folder, python=PYTHON, **options)
    return turn, server.requests[0].json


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
    _, request = using(tmp_path, ["book"])
    assert request["tools"][0]["function"] == {
        "name": "book",
        "description": "Book a flight.\n\nIt cannot be undone.",
        "parameters": {"type": "object", "properties": properties, "required": required},
    }


def test_an_exception_is_the_calls_error_and_the_next_call_works(tmp_path):
    turn, _ = using(tmp_path, ["divide"], *(("divide", {"a": 1, "b": b}) for b in (0, 4)))
    assert [(call.result, call.error) for call in turn.tool_invocations] == [
        (None, "ZeroDivisionError: division by zero"),
        ({"quotient": 0.25}, None),
    ]


def test_an_outage_in_a_function_leaves_the_turn_ungraded(tmp_path):
    fault = using(tmp_path, ["busy"], ("busy", {}))[0].fault
    assert fault.kind == "outage"
    assert fault.message == 'the tool "busy" could not answer: ConnectionResetError'


@pytest.mark.slow
def test_a_call_that_times_out_has_its_process_killed_before_the_rerun(tmp_path):
    turn, _ = using(tmp_path, ["hang_once"], ("hang_once", {}), timeout=1)
    assert calls(turn) == [("hang_once", {}, "it is gone")], turn


def test_a_missing_function_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match='has no "bok"; did you mean "book"'):
        using(tmp_path, ["bok"])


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
