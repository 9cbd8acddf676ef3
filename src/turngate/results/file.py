"""Reads and writes results files."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from turngate import limits
from turngate.errors import UsageError
from turngate.results.atomic import write_atomically
from turngate.results.consistency import contradiction
from turngate.results.record import CaseResult, MetricResult, Results, TurnResult
from turngate.suite.models import Case
from turngate.version import SCHEMA_VERSION, format_problem

_SHOWN_PROBLEMS = 5
_TURN_FIELDS = set(TurnResult.model_fields)
_METRIC_FIELDS = set(MetricResult.model_fields)


def read_results(path: Path) -> Results:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > limits.RESULTS_FILE_BYTES
            data = b"" if too_large else file.read()
    except OSError as error:
        raise UsageError(f"{path}: cannot read: {error.strerror}") from error
    if too_large:
        limit = limits.RESULTS_FILE_BYTES // limits.MIB
        raise UsageError(f"{path}: a results file may have at most {limit:,} MiB")
    return parse_results(data, str(path))


def parse_results(data: bytes, source: str) -> Results:
    """`source` names the file in messages."""
    document = _parse_json(data, source)
    _check_format(document, source)
    _validate_in_place(document, "results", _case_result)
    _validate_in_place(document, "cases", Case.model_validate)
    try:
        results = Results.model_validate(document)
    except ValidationError as error:
        raise UsageError(_describe(error, source)) from None
    if problem := contradiction(results):
        raise UsageError(f"{source}: {problem}")
    return results


def dump_results(results: Results) -> bytes:
    return b"".join(_lines(results))


def write_results(results: Results, path: Path) -> None:
    write_atomically(path, _lines(results))


def _lines(results: Results) -> Iterator[bytes]:
    """One conversation a line: small, quick to write, and a committed baseline diffs well."""
    lists = {"results", "cases", "baseline_evidence"}
    yield results.model_dump_json(indent=2, exclude=lists).removesuffix("\n}").encode()
    yield from _list_lines("results", results.results, exclude_defaults=False)
    yield from _list_lines("cases", results.cases, exclude_defaults=True)
    yield from _list_lines("baseline_evidence", results.baseline_evidence, exclude_defaults=True)
    yield b"\n}\n"


def _list_lines(key: str, items: Sequence[BaseModel], *, exclude_defaults: bool) -> Iterator[bytes]:
    yield f',\n  "{key}": ['.encode()
    for index, item in enumerate(items):
        yield b",\n    " if index else b"\n    "
        yield item.model_dump_json(exclude_defaults=exclude_defaults).encode()
    yield b"\n  ]" if items else b"]"


def _parse_json(data: bytes, source: str) -> object:
    if not data or data.isspace():
        raise UsageError(f"{source}: the file is empty; `turngate run` writes results files")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{source}:{error.lineno}: not a results file: invalid JSON: "
            f"{error.msg.removesuffix(' at')} at column {error.colno}"
        ) from None
    except RecursionError:
        raise UsageError(f"{source}: not a results file: it is nested too deeply") from None
    except UnicodeDecodeError:
        raise UsageError(f"{source}: not a results file: it is not text") from None
    except ValueError:
        raise UsageError(f"{source}: not a results file: it holds an overlong number") from None


def _check_format(document: object, source: str) -> None:
    version = document.get("schema_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(
            f"{source}: not a results file: it has no valid `schema_version`; "
            "`turngate run` writes results files"
        )
    if problem := format_problem(version, SCHEMA_VERSION):
        raise UsageError(f"{source}: {problem}")


def _validate_in_place(document: object, key: str, validate: Callable[[object], BaseModel]) -> None:
    """Frees each item's JSON as its model is made, or a large file is in memory twice."""
    items = document.get(key) if isinstance(document, dict) else None
    if not isinstance(items, list):
        return
    # Validating the whole document finds a bad item again, and gives its place.
    with suppress(ValidationError):
        for index, item in enumerate(items):
            items[index] = validate(item)


def _case_result(item: object) -> CaseResult:
    """Pydantic gives each record a set of its field names, which is 40% of a run's memory.

    Records are frozen and a copy gets a set of its own, so they can share one.
    """
    result = CaseResult.model_validate(item)
    for turn in result.turns:
        object.__setattr__(turn, "__pydantic_fields_set__", _TURN_FIELDS)
        for metric in turn.metric_results:
            object.__setattr__(metric, "__pydantic_fields_set__", _METRIC_FIELDS)
    return result


def _describe(error: ValidationError, source: str) -> str:
    problems = error.errors(include_url=False, include_input=False)
    lines = []
    for problem in problems[:_SHOWN_PROBLEMS]:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
        lines.append(f"{source}: {''.join(steps).lstrip('.')}: {problem['msg'].lower()}")
    if len(problems) > _SHOWN_PROBLEMS:
        lines.append(f"{source}: and {len(problems) - _SHOWN_PROBLEMS:,} more")
    return "\n".join(lines)
