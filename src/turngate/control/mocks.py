"""Keeps the base commit's agent from running a tool that either side's suite mocks."""

from collections.abc import Iterable, Iterator

from turngate.control.checkout import BaseCheckout
from turngate.results.toolset import NOT_MOCKED
from turngate.results.transcript import Transcript
from turngate.run.control import UnsafeControl
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.agents.model import ModelAgent
from turngate.suite.agents.python import PythonAgent
from turngate.suite.mocks import Mock, Mocks, mock_name_for
from turngate.suite.models import Case, Suite
from turngate.suite.runnable import plays_both_sides
from turngate.text import listed


def with_mocks_of(base: Suite, case: Case) -> Case:
    """Adds the base's own mocks of the tools that the case does not mock.

    The base's agent may have a tool under its old name, which would otherwise really run.
    """
    same_name = [each for each in base.test_cases if each.name == case.name]
    # A case that was renamed or added could call whatever any case of the base mocks.
    olds = same_name or base.test_cases
    missing = _beyond(case.every_mock, (old.every_mock for old in olds))
    # A mock that is now on one turn alone must still hold in the others.
    missing |= _beyond(case.mocks, (old.mocks for old in olds))
    return case.model_copy(update={"mocks": missing | case.mocks}) if missing else case


def _beyond(own: Mocks, others: Iterable[Mocks]) -> Mocks:
    return {name: each[name] for each in others for name in each if not mock_name_for(own, name)}


def require_none_withheld(case: Case, transcript: Transcript) -> None:
    """Raises `UnsafeControl` if a tool that the base's suite lets run was refused.

    That failure is not the base's own, so it must neither excuse the change nor mislead a search.
    """
    calls = (call for turn in transcript for call in turn.tool_invocations)
    refused = {call.name for call in calls if NOT_MOCKED in (call.error or "")}
    if tools := sorted(name for name in refused if mock_name_for(case.mocks, name)):
        raise UnsafeControl(
            f"its agent calls {listed(tools)}, which this change's suite does not let run"
        )


class MockSafety:
    """Decides, before a case is run, whether the base's agent is known to heed its mocks.

    Turngate itself stands in front of a model agent's tools and a framework's. Any other tool must
    ask `mock_url`, and only the base's own suite, which mocks it too, shows that it does.
    """

    def __init__(self, base: BaseCheckout, commit: str, suite: Suite, agent: AgentSettings) -> None:
        """`suite` is the base commit's own. Raises `UnsafeControl`."""
        self._base, self._commit, self._suite = base, commit, suite
        self._must_ask = not (isinstance(agent, ModelAgent) or plays_both_sides(agent))
        if self._must_ask and not self._base_mentions("mock_url"):
            search = "grep", "--quiet", "--fixed-strings", "-e", "mock_url", "--untracked"
            if base.workspace.checkout.git.ask(*search) is not None:
                raise UnsafeControl(
                    "its agent does not use `mock_url` yet, so it would run the real tools"
                )
            self._must_ask = not isinstance(agent, PythonAgent)

    def require(self, case: Case) -> None:
        """Raises `UnsafeControl`."""
        if not self._must_ask:
            return
        olds = self._suite.test_cases
        if case.unmocked == "fail" and all(old.unmocked != "fail" for old in olds):
            raise UnsafeControl(
                "its suite has no `unmocked: fail`, so its agent may not ask `mock_url` for every"
                " tool"
            )
        known = {name: entries for old in olds for name, entries in _guards(old)}
        guards = dict(_guards(case))
        gone = [entries for name, entries in known.items() if mock_name_for(guards, name) is None]
        if new := [
            name
            for name, entries in guards.items()
            if mock_name_for(known, name) is None
            and not (entries in gone and self._is_new_name(name))
        ]:
            raise UnsafeControl(
                f"its suite does not mock {listed(new)}, so its agent may not ask `mock_url` first"
            )

    def _is_new_name(self, tool: str) -> bool:
        """A renamed tool is safe, since the base has it under the name that its suite mocks."""
        return "*" not in tool and not self._base_mentions(tool)

    def _base_mentions(self, text: str) -> bool:
        search = "grep", "--quiet", "--fixed-strings", "-e", text, self._commit
        return self._base.git.ask(*search) is not None


def _guards(case: Case) -> Iterator[tuple[str, tuple[Mock, ...]]]:
    """Yields the mocks that keep a tool from running."""
    for mocks in (case.mocks, *(turn.mocks for turn in case.turns)):
        yield from ((name, mocks[name]) for name in mocks if not all(e.run for e in mocks[name]))
