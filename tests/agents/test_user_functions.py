"""Python functions as a model's tools."""

import json
import os
import sys

import pytest

from tests.fakes.model_server import ModelServer, Say
from tests.processes.harness import write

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
