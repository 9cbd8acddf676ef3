"""Collects suite files as tests: `pytest -p turngate.pytest_plugin`.

It has no entry point, so a test run that does not ask for it never imports it.
"""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from turngate import api
from turngate.errors import MockBypassed
from turngate.report.escaping import plain_line
from turngate.results.format import recorded, stored
from turngate.results.record import RunResult
from turngate.suite.loader import load_suite
from turngate.suite.models import Case
from turngate.values import replace

_DEFAULT_FILES = ["turngate.yaml", "turngate.yml", "*.turngate.yaml", "*.turngate.yml"]
_SUITE_ENDINGS = (".yaml", ".yml", ".json", ".jsonl")
_NOTE = "turngate_note"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("turngate")
    group.addoption("--turngate-agent", metavar="MODULE:FUNCTION", help="Replaces the suite's.")
    group.addoption("--turngate-repeats", type=int, metavar="N", help="Trials of each case.")
    parser.addini("turngate_files", "Patterns of suite files.", type="args", default=_DEFAULT_FILES)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "turngate: a conversation from a Turngate suite")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    named = parent.session.isinitpath(file_path) and file_path.suffix in _SUITE_ENDINGS
    patterns = parent.config.getini("turngate_files")
    if named or any(fnmatch(file_path.name, pattern) for pattern in patterns):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Shows the runs' notes, such as a mock that matches no tool, even if every test passes."""
    reports = (report for each in terminalreporter.stats.values() for report in each)
    properties = (each for report in reports for each in getattr(report, "user_properties", ()))
    for note in dict.fromkeys(text for name, text in properties if name == _NOTE):
        terminalreporter.write_line(f"turngate: {plain_line(note)}", yellow=True)


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self._agent = self.config.getoption("turngate_agent")
        self._results: dict[str, RunResult] = {}
        try:
            self._suite = load_suite(self.path, agent_overridden=self._agent is not None)
        except api.SuiteError as error:
            raise self.CollectError(str(error)) from error
        for case in self._suite.test_cases:
            yield CaseItem.from_parent(self, name=plain_line(case.name), case=case)

    def results_of(self, case: Case) -> RunResult:
        """Returns a case's results. A file's first test runs all its selected cases at once."""
        if case.name not in self._results:
            # An xdist worker is not told which of the selected tests will be its own.
            together = [case] if hasattr(self.config, "workerinput") else self._selected()
            stored_results = api.run(
                self._suite,
                cases=[each.name for each in together],
                agent=self._agent,
                repeats=self.config.getoption("turngate_repeats"),
            )
            results = recorded(stored_results)
            # It is pytest that reports on what was deselected.
            results = replace(results, run=results.run.model_copy(update={"not_run": ()}))
            for asked, ran in zip(together, results.cases, strict=True):
                trials = tuple(results.trials_by_case[ran.name])
                self._results[asked.name] = replace(results, trials=trials, cases=(ran,))
        return self._results[case.name]

    def _selected(self) -> list[Case]:
        """Returns the selected cases in the suite's order, which a run's results have too."""
        items = self.session.items
        names = {i.case.name for i in items if isinstance(i, CaseItem) and i.parent is self}
        return [case for case in self._suite.test_cases if case.name in names]


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.add_marker("turngate")
        self.extra_keyword_matches.update(case.tags)

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteFile)
        try:
            results = self.parent.results_of(self.case)
        except api.TurngateError as error:
            if isinstance(error, MockBypassed):
                # Each further test would start the run again, and the real tool with it.
                self.session.shouldfail = "Turngate stopped, so that no mocked tool runs"
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.user_properties += [(_NOTE, notice) for notice in results.notices]
        if results.problems:
            pytest.fail(api.render(stored(results), "terminal"), pytrace=False)
        if results.summary.failed:
            reasons = [self.case.known_failure, *(turn.known_failure for turn in self.case.turns)]
            pytest.xfail(next(filter(None, reasons)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self.case.turns[0].line or 1) - 1, self.name
