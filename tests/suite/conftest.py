import json
import textwrap
from pathlib import Path

import pytest

from turngate.api import SuiteError, load


class Folder:
    """The working directory of a user who writes suites."""

    def write(self, name, content):
        """Text is dedented, bytes are kept, and anything else is written as JSON."""
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        elif isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, content, name="suite.yaml"):
        return load(self.write(name, content))

    def problems(self, content, name="suite.yaml"):
        with pytest.raises(SuiteError) as raised:
            self.load(content, name)
        return [str(problem) for problem in raised.value.problems]

    def problem(self, content, name="suite.yaml"):
        [problem] = self.problems(content, name)
        return problem

    def turn(self, keys):
        """The only turn of a suite, given as lines of YAML."""
        return self.load(self.with_turn(keys)).test_cases[0].turns[0]

    def turn_problem(self, keys):
        return self.problem(self.with_turn(keys))

    @staticmethod
    def with_turn(keys):
        lines = textwrap.indent(textwrap.dedent(keys).strip("\n"), "        ")
        return f"test_cases:\n  - name: c\n    turns:\n      - input: Hi\n{lines}\n"

    @staticmethod
    def content(suite):
        """The cases, without where they were written."""
        places = {"file": True, "turns": {"__all__": {"line"}}}
        return [case.model_dump(exclude=places) for case in suite.test_cases]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder()
