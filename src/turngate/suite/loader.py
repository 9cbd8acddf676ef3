"""Turns a file or a folder into a `Suite`, or reports everything that is wrong with it."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from turngate import limits
from turngate.errors import Problem, SuiteError
from turngate.memory import garbage_collection_paused
from turngate.suite.cases import (
    CaseCollector,
    WrittenCase,
    files_in,
    is_bare_cases,
    is_results,
)
from turngate.suite.execution import ComparisonSettings, ControlSettings, Execution
from turngate.suite.formats import parse_file
from turngate.suite.messages import in_quotes, printable_name
from turngate.suite.metrics import default_metrics
from turngate.suite.mocks import overridden
from turngate.suite.models import Case, Suite
from turngate.suite.notices import coverage_notices
from turngate.suite.runnable import require_runnable
from turngate.suite.simulator import simulator_name
from turngate.suite.source import Loading, Source, TooManyProblems
from turngate.suite.suite_file import WrittenSuite
from turngate.suite.syntax.nodes import MapNode, given, nearest

_BARE_JUDGE_ADVICE = "`include` this file from a suite that has a `judge`"


class LoadedSuite(Struct, frozen=True):
    """A suite, with its own file, and with where each of its `test_cases` is written."""

    suite: Suite
    source: Source
    cases: list[WrittenCase]


def load_suite(path: Path, *, agent_overridden: bool = False) -> Suite:
    """Loads a suite, or raises `SuiteError` with every problem found.

    `agent_overridden` says that the file's own agent will not be run, so it need not be runnable.
    """
    return _open(path, agent_overridden, {}, keeps_spans=False).suite


def load_draft(path: Path, drafts: Mapping[Path, str]) -> Suite:
    """Loads a suite as it would be if the files with these resolved paths held these texts."""
    return _open(path, True, drafts, keeps_spans=False).suite


def load_for_editing(path: Path) -> LoadedSuite:
    """Loads a suite so that each of its nodes has a `Span`."""
    return _open(path, True, {}, keeps_spans=True)


def _open(
    path: Path, agent_overridden: bool, drafts: Mapping[Path, str], *, keeps_spans: bool
) -> LoadedSuite:
    is_folder = os.path.isdir(path)  # noqa: PTH112 - `Path.is_dir` raises on a name too long
    loading = Loading(path if is_folder else path.parent, agent_overridden, drafts, keeps_spans)
    with garbage_collection_paused():
        try:
            return _load(loading.open(path), is_folder=is_folder)
        except TooManyProblems:
            cause = f"stopped after {limits.SUITE_PROBLEMS} problems; there are more"
            raise SuiteError([*loading.problems(), Problem(path.as_posix(), None, cause)]) from None
        finally:
            # This breaks the one cycle, so the nodes are freed at once and never scanned.
            loading.sources.clear()


def _load(source: Source, *, is_folder: bool) -> LoadedSuite:
    loading, path = source.loading, source.path
    collector = CaseCollector(loading)
    written = (_read_folder if is_folder else _read_file)(source, collector)
    _check_names(collector.cases)
    if not collector.cases and not loading.problem_count:
        _report_no_case(source)
    if loading.problem_count:
        raise SuiteError(loading.problems())
    settings = written or WrittenSuite.model_construct()
    player = settings.simulator or settings.judge
    simulator = simulator_name(player, (loading.folder, Path())) if player else None
    cases = tuple(_with_suite_settings(case, settings, simulator) for case in collector.cases)
    cases = tuple(map(_with_every_truth_checked, cases))
    coverage = (f"{source.name}: {notice}" for notice in coverage_notices(cases))
    suite = Suite.model_construct(
        name=settings.name or _default_name(path, is_folder=is_folder),
        description=settings.description,
        agent=settings.agent,
        judge=settings.judge,
        simulator=settings.simulator,
        hooks=settings.hooks,
        execution=settings.execution or Execution.model_construct(),
        comparison=settings.comparison or ComparisonSettings.model_construct(),
        control=settings.control or ControlSettings.model_construct(),
        test_cases=cases,
        mocks=settings.mocks,
        unmocked=settings.unmocked,
        path=path,
        folder=loading.folder.resolve(),
        notices=(*loading.notices(), *coverage),
        files=_files_read(loading),
    )
    if not loading.agent_overridden:
        require_runnable(suite, suite.agent, cases)
    return LoadedSuite(suite, source, collector.cases)


def _files_read(loading: Loading) -> tuple[Path, ...]:
    """Lists the files read, without results that an `include` matched: a run replaces those."""
    parsed = (
        each.path for each in loading.sources if each.root is not None and not is_results(each.root)
    )
    attached = (path for path, _ in loading.digests)
    return tuple(path.absolute() for path in (*parsed, *attached))


def _default_name(path: Path, *, is_folder: bool) -> str:
    return printable_name(path.resolve().name if is_folder else path.stem).strip() or "suite"


def _read_folder(source: Source, collector: CaseCollector) -> WrittenSuite | None:
    source.loading.judge_advice = _BARE_JUDGE_ADVICE
    paths = files_in(source.path)
    # Which of several YAML files is the suite, and which are its parts, is not ours to guess.
    if suites := [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]:
        paths = [path for path in paths if path not in suites]
        advice = f"to run a suite, name its file, such as {suites[0].as_posix()}"
        remark = source.notice if paths else source.report
        remark(None, f"the YAML files in a folder are not read; {advice}")
    collector.add_paths(paths, default_metrics(), depth=1)
    return None


def _read_file(source: Source, collector: CaseCollector) -> WrittenSuite | None:
    root = parse_file(source)
    if root is None:
        return None
    if is_results(root):
        source.report(None, "is a file that Turngate wrote, not a suite")
        return None
    if is_bare_cases(root):
        source.loading.judge_advice = _BARE_JUDGE_ADVICE
        collector.add_bare(root, source, default_metrics())
        return None
    if isinstance(root, MapNode) and {"model", "instructions"} <= root.keys():
        from turngate.suite.importers.holodeck import HoloDeckReader

        return HoloDeckReader(root, source).read(collector)
    source.loading.has_judge = given(root, "judge") is not None
    settings = WrittenSuite.read(root, source)
    if settings is not None:
        collector.add_file(settings, root, source, default_metrics())
    return settings


def _report_no_case(source: Source) -> None:
    if source.root is None:
        source.report(None, "holds no case: it has no JSON, JSON Lines or CSV file of them")
        return
    node = nearest(source.root, ["test_cases"])
    source.report(node, "the suite has no case; add one to `test_cases`")


def _check_names(cases: list[WrittenCase]) -> None:
    first_with: dict[str, WrittenCase] = {}
    for written in cases:
        first = first_with.setdefault(written.case.name, written)
        if first is written:
            continue
        place = f"on line {first.node.line}"
        if first.source is not written.source:
            place = f"at {first.source.name}:{first.node.line}"
        cause = f"duplicate case name {in_quotes(written.case.name)}, first used {place}"
        if given(written.node, "name") is None:
            cause += "; a case with no name is known by its first input, so name one of them"
        written.source.report(written.node, cause)


def _with_every_truth_checked(case: Case) -> Case:
    """Keeps `answer` where a turn's metrics, such as `not_contains`, read no ground truth."""
    is_unread = any(map(case.leaves_truth_unread, case.turns))
    return case.model_copy(update={"adds_answer": True}) if is_unread else case


def _with_suite_settings(
    written: WrittenCase, settings: WrittenSuite, simulator: str | None
) -> Case:
    """Copies into a case what it takes from the suite, so that it can be graded on its own."""
    case = written.case
    gate = case.gate if "gate" in case.model_fields_set else settings.gate
    evaluations, has_judge = case.evaluations or written.inherited, settings.judge is not None
    taken: dict[str, object] = {"evaluations": evaluations, "gate": gate, "has_judge": has_judge}
    if settings.always or settings.hooks:
        taken |= {"always": (*settings.always, *case.always), "hooks": settings.hooks}
    if settings.mocks:
        taken["mocks"] = overridden(settings.mocks, case.mocks)
    if settings.unmocked != case.unmocked and "unmocked" not in case.model_fields_set:
        taken["unmocked"] = settings.unmocked
    # Where the judge plays an action turn's user, stored baselines name no simulator.
    if simulator and any(t.goal or (settings.simulator and t.is_simulated) for t in case.turns):
        taken["simulator"] = simulator
    return case.model_copy(update=taken)
