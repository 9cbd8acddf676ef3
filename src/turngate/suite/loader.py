"""Turns a file or a folder into a `Suite`, or reports everything that is wrong with it."""

import os
from pathlib import Path

from turngate import limits
from turngate.errors import Problem, SuiteError
from turngate.memory import garbage_collection_paused
from turngate.suite.cases import (
    CaseCollector,
    WrittenCase,
    files_in,
    is_bare_cases,
    is_results,
    settings_of,
)
from turngate.suite.document import Document, Reading, TooManyProblems
from turngate.suite.files import parse_file
from turngate.suite.forms import SuiteFile
from turngate.suite.metrics import AnswerMetric, Metric
from turngate.suite.models import Case, ComparisonSettings, Execution, Suite
from turngate.suite.nodes import MapNode, Node, child, is_null
from turngate.suite.notices import coverage_notices
from turngate.suite.shapes import read_model
from turngate.suite.wording import printable_name, quote

_BARE_JUDGE_ADVICE = "`include` this file from a suite that has a `judge`"


def load_suite(path: Path, *, agent_overridden: bool = False) -> Suite:
    """Raises `SuiteError`, with every problem found.

    `agent_overridden` says that the file's own agent will not be run, so it need not be able to.
    """
    is_folder = os.path.isdir(path)  # noqa: PTH112 - `Path.is_dir` raises on a name too long
    reading = Reading(path if is_folder else path.parent, agent_overridden)
    with garbage_collection_paused():
        try:
            return _load(reading.open(path), is_folder=is_folder)
        except TooManyProblems:
            cause = f"stopped after {limits.SUITE_PROBLEMS} problems; there are more"
            raise SuiteError([*reading.problems(), Problem(path.as_posix(), None, cause)]) from None
        finally:
            # This breaks the one cycle, so the nodes are freed at once and never scanned.
            reading.documents.clear()


def _load(document: Document, *, is_folder: bool) -> Suite:
    reading, path = document.reading, document.path
    collector = CaseCollector(reading)
    written = (_read_folder if is_folder else _read_file)(document, collector)
    _check_names(collector.cases)
    if not collector.cases and not reading.problem_count:
        _report_no_case(document)
    if reading.problem_count:
        raise SuiteError(reading.problems())
    settings = written or SuiteFile.model_construct()
    cases = tuple(_resolved(case, settings) for case in collector.cases)
    coverage = (f"{document.name}: {notice}" for notice in coverage_notices(cases))
    return Suite.model_construct(
        name=settings.name or _default_name(path, is_folder=is_folder),
        description=settings.description,
        agent=settings.agent,
        judge=settings.judge,
        execution=settings.execution or Execution.model_construct(),
        comparison=settings.comparison or ComparisonSettings.model_construct(),
        test_cases=cases,
        path=path,
        folder=reading.folder.resolve(),
        notices=(*reading.notices(), *coverage),
        files=_files_read(reading),
    )


def _files_read(reading: Reading) -> tuple[Path, ...]:
    """Results that an `include` glob matched were passed over, and the next run replaces them."""
    parsed = (
        each.path
        for each in reading.documents
        if each.root is not None and not is_results(each.root)
    )
    attached = (path for path, _ in reading.digests)
    return tuple(path.absolute() for path in (*parsed, *attached))


def _default_name(path: Path, *, is_folder: bool) -> str:
    return printable_name(path.resolve().name if is_folder else path.stem).strip() or "suite"


def _default_metrics() -> tuple[Metric, ...]:
    return (AnswerMetric.model_construct(metric="answer"),)


def _read_folder(document: Document, collector: CaseCollector) -> SuiteFile | None:
    document.reading.judge_advice = _BARE_JUDGE_ADVICE
    paths = files_in(document.path)
    # Which of several YAML files is the suite, and which are its parts, is not ours to guess.
    if suites := [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]:
        paths = [path for path in paths if path not in suites]
        advice = f"to run a suite, name its file, such as {suites[0].as_posix()}"
        remark = document.notice if paths else document.report
        remark(None, f"the YAML files in a folder are not read; {advice}")
    collector.add_paths(paths, _default_metrics(), depth=1)
    return None


def _read_file(document: Document, collector: CaseCollector) -> SuiteFile | None:
    root = parse_file(document)
    if root is None:
        return None
    if is_results(root):
        document.report(None, "is a file that Turngate wrote, not a suite")
        return None
    if is_bare_cases(root):
        document.reading.judge_advice = _BARE_JUDGE_ADVICE
        collector.add_bare(root, document, _default_metrics())
        return None
    if isinstance(root, MapNode) and {"model", "instructions"} <= root.entries.keys():
        from turngate.suite.holodeck import read_holodeck

        return read_holodeck(root, document, collector)
    document.reading.has_judge = not is_null(child(root, "judge"))
    settings = read_model(SuiteFile, settings_of(root, document), document)
    if settings is not None:
        collector.add_file(settings, root, document, _default_metrics())
    return settings


def _report_no_case(document: Document) -> None:
    if document.root is None:
        document.report(None, "holds no case: it has no JSON, JSON Lines or CSV file of them")
        return
    node: Node = child(document.root, "test_cases") or document.root
    document.report(node, "the suite has no case; add one to `test_cases`")


def _check_names(cases: list[WrittenCase]) -> None:
    first_with: dict[str, WrittenCase] = {}
    for written in cases:
        first = first_with.setdefault(written.case.name, written)
        if first is written:
            continue
        place = f"on line {first.node.line}"
        if first.document is not written.document:
            place = f"at {first.document.name}:{first.node.line}"
        cause = f"duplicate case name {quote(written.case.name)}, first used {place}"
        if is_null(child(written.node, "name")):
            cause += "; a case with no name is known by its first input, so name one of them"
        written.document.report(written.node, cause)


def _resolved(written: WrittenCase, settings: SuiteFile) -> Case:
    """The case with what it takes from the suite, so that it can be graded on its own."""
    case = written.case
    gate = case.gate if "gate" in case.model_fields_set else settings.gate
    evaluations, has_judge = case.evaluations or written.inherited, settings.judge is not None
    return case.model_copy(
        update={"evaluations": evaluations, "gate": gate, "has_judge": has_judge}
    )
