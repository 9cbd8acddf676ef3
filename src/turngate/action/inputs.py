"""The action's inputs. action.yml describes them, and a test keeps the two in step."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args, get_type_hints

from turngate.action.publish import CommentMode
from turngate.baselines.branch import DEFAULT_BRANCH
from turngate.errors import UsageError
from turngate.results.record import Shard
from turngate.run.selection import parse_shard

FailOn = Literal["regression", "failure", "never"]
Fallback = Literal["none", "run"]

DEFAULT_REPEATS = 1
DEFAULT_BASELINE_REPEATS = 3

# What `git check-ref-format` refuses.
_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock$")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


def _items(text: str) -> tuple[str, ...]:
    return _lines(text.replace(",", "\n"))


def _whole_number(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
            raise ValueError(f"a whole number of {least} or more")
        return int(text)

    return read


def _pull_number(text: str) -> int | None:
    # A dispatch input of type `number` that was left empty arrives as 0.
    return _whole_number(0)(text.removeprefix("#")) or None


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return text.lower()

    return read


def _flag(text: str) -> bool:
    return _one_of("true", "false")(text) == "true"


def _branch(text: str) -> str:
    if _NOT_IN_A_BRANCH.search(text):
        raise ValueError("the name of a branch")
    return text


@dataclass(frozen=True, slots=True)
class _Text:
    """How an input's text is read, and the text that stands in when it is empty."""

    read: Callable[[str], object] = str
    default: str = ""

    def value(self, given: str) -> object:
        text = given or self.default
        return self.read(text) if text or self.read in (_lines, _items) else None


@dataclass(frozen=True, slots=True)
class Inputs:
    suite: Annotated[tuple[str, ...], _Text(_items, "turngate.yaml")]
    name: Annotated[str | None, _Text()]
    working_directory: Annotated[str, _Text(str, ".")]
    agent: Annotated[str | None, _Text()]
    requirements: Annotated[tuple[str, ...], _Text(_lines)]
    python: Annotated[str | None, _Text()]
    repeats: Annotated[int, _Text(_whole_number(1), str(DEFAULT_REPEATS))]
    confirm: Annotated[int | None, _Text(_whole_number(0))]
    concurrency: Annotated[int | None, _Text(_whole_number(1))]
    filter: Annotated[tuple[str, ...], _Text(_lines)]
    shard: Annotated[Shard | None, _Text(parse_shard)]
    results: Annotated[tuple[str, ...], _Text(_items)]
    baseline: Annotated[str | None, _Text()]
    baseline_branch: Annotated[str, _Text(_branch, DEFAULT_BRANCH)]
    baseline_repeats: Annotated[int, _Text(_whole_number(1), str(DEFAULT_BASELINE_REPEATS))]
    baseline_fallback: Annotated[Fallback, _Text(_one_of(*get_args(Fallback)), "none")]
    baselines_kept: Annotated[int, _Text(_whole_number(1), "100")]
    base_branches: Annotated[tuple[str, ...], _Text(_items)]
    fail_on: Annotated[FailOn, _Text(_one_of(*get_args(FailOn)), "regression")]
    pr_number: Annotated[int | None, _Text(_pull_number)]
    comment: Annotated[CommentMode, _Text(_one_of(*get_args(CommentMode)), "true")]
    comment_author: Annotated[str | None, _Text()]
    template: Annotated[str | None, _Text()]
    commit_status: Annotated[bool, _Text(_flag, "false")]
    output_dir: Annotated[str, _Text(str, "turngate-results")]
    github_token: Annotated[str | None, _Text()] = field(repr=False)


def _texts() -> dict[str, _Text]:
    hints = get_type_hints(Inputs, include_extras=True)
    return {name.replace("_", "-"): get_args(hint)[1] for name, hint in hints.items()}


def input_defaults() -> dict[str, str]:
    return {name: text.default for name, text in _texts().items()}


def read_inputs(env: Mapping[str, str]) -> Inputs:
    """An empty input takes its default, since `${{ inputs.x }}` is empty on other events."""
    values: dict[str, Any] = {}
    problems = []
    for name, text in _texts().items():
        given = env.get(f"INPUT_{name.upper()}", "").strip()
        try:
            values[name.replace("-", "_")] = text.value(given)
        except ValueError as error:
            problems.append(f'input `{name}`: "{given}" must be {error}')
        except UsageError as error:
            problems.append(f"input `{name}`: {error}")
    if problems:
        raise UsageError("\n".join(problems))
    inputs = Inputs(**values)
    _check_together(inputs)
    return inputs


def _check_together(inputs: Inputs) -> None:
    if not inputs.suite:
        raise UsageError("input `suite` names no file")
    for name in ("filter", "shard"):
        if inputs.results and getattr(inputs, name):
            raise UsageError(f"input `{name}` chooses what to run, but `results` runs nothing")
    if inputs.baseline_fallback == "run" and (inputs.results or inputs.shard):
        raise UsageError(
            "`baseline-fallback: run` needs one job that both runs and publishes the whole suite, "
            "so it cannot go with `shard` or `results`"
        )
