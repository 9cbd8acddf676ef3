"""Reads the action's inputs. action.yml describes them, and a test keeps the two in step."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from turngate.baselines.branch import DEFAULT_BRANCH
from turngate.errors import UsageError
from turngate.results.record import Shard
from turngate.run.selection import parse_shard
from turngate.verdict.outcome import FailOn

DEFAULT_REPEATS = 1

# What `git check-ref-format` refuses.
_NOT_IN_A_BRANCH = r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock$"


def _must_be(expected: str, read: Callable[[str], object] = str) -> WrapValidator:
    """Reads an input's text and validates it. Any failure says what was expected."""

    def validate(text: str, check: Callable[[object], object]) -> object:
        try:
            return check(read(text))
        except (ValueError, UsageError):
            raise ValueError(f'"{text}" must be {expected}') from None

    return WrapValidator(validate)


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.splitlines())))


def _without_comments(text: str) -> str:
    """YAML keeps a comment inside a `|` block as text, though its writer meant it as a comment."""
    return re.sub(r"(?m)(?:^|[ \t])#.*", "", text)


def _pull_number(text: str) -> int | None:
    # A dispatch input of type `number` that was left empty arrives as 0.
    return int(text.removeprefix("#")) or None


def _flag(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def _check_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    """Names the usual mistakes. Any other glob that matches nothing turns skipping off."""
    for glob in globs:
        if glob.startswith(("- ", "[", '"', "'")) and not re.match(r"\[[\w-]+\].", glob):
            raise ValueError(f"{glob}: write each glob on its own line, with no dash or quotes")
        if "{" in glob:
            raise ValueError("braces are not expanded; write each glob on its own line")
    return globs


Lines = Annotated[tuple[str, ...], BeforeValidator(_lines)]
# Comments go first, since one may hold a comma. In `filter`, a # may be part of a case's name.
Names = Annotated[Lines, BeforeValidator(_without_comments)]
LinesOrCommas = Annotated[
    Lines, BeforeValidator(lambda text: _without_comments(text).replace(",", "\n"))
]
_Whole = Annotated[int, Field(ge=0, lt=10**9)]
ZeroOrMore = Annotated[_Whole, _must_be("a whole number of 0 or more")]
OneOrMore = Annotated[_Whole, Field(ge=1), _must_be("a whole number of 1 or more")]
PullNumber = Annotated[_Whole | None, _must_be("a whole number of 0 or more", _pull_number)]
TrueOrFalse = Annotated[bool, _must_be("true or false", _flag)]
ShardInput = Annotated[Shard, _must_be("I/N with I from 1 to N, such as 1/3", parse_shard)]
BranchName = Annotated[
    str,
    Field(pattern=re.compile(f"(?s)^(?!.*(?:{_NOT_IN_A_BRANCH}))")),
    _must_be("the name of a branch"),
]
RepeatsOrAuto = Annotated[
    OneOrMore | Literal["auto"], _must_be("auto, or a whole number of 1 or more", str.lower)
]
Globs = Annotated[LinesOrCommas, AfterValidator(_check_globs)]
Control = Annotated[Literal["auto", "off"], _must_be("auto or off", str.lower)]
Fallback = Annotated[Literal["none", "run"], _must_be("none or run", str.lower)]
FailOnInput = Annotated[FailOn, _must_be("regression, weakened, failure or never", str.lower)]
CommentMode = Annotated[
    Literal["true", "false", "on-failure"], _must_be("true, false or on-failure", str.lower)
]


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    suite: LinesOrCommas = ("turngate.yaml",)
    name: str | None = None
    working_directory: str = "."
    agent: str | None = None
    requirements: Names = ()
    python: str | None = None
    repeats: OneOrMore = DEFAULT_REPEATS
    confirm: ZeroOrMore | None = None
    live: TrueOrFalse = False
    concurrency: OneOrMore | None = None
    filter: Lines = ()
    paths: Globs = ()
    shard: ShardInput | None = None
    results: LinesOrCommas = ()
    baseline: str | None = None
    baseline_branch: BranchName = DEFAULT_BRANCH
    baseline_repeats: RepeatsOrAuto = "auto"
    baseline_fallback: Fallback = "none"
    control: Control = "auto"
    baselines_kept: OneOrMore = 100
    base_branches: LinesOrCommas = ()
    fail_on: FailOnInput = "regression"
    pr_number: PullNumber = None
    comment: CommentMode = "true"
    comment_author: str | None = None
    template: str | None = None
    commit_status: TrueOrFalse = False
    output_dir: str = "turngate-results"
    github_token: str | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if not self.suite:
            raise UsageError("input `suite` names no file")
        if self.results and (self.filter or self.shard):
            name = "filter" if self.filter else "shard"
            raise UsageError(f"input `{name}` chooses what to run, but `results` runs nothing")
        if self.baseline_fallback == "run" and (self.results or self.shard):
            raise UsageError(
                "`baseline-fallback: run` needs one job that both runs and publishes the whole "
                "suite, so it cannot go with `shard` or `results`"
            )
        return self


def read_inputs(env: Mapping[str, str]) -> Inputs:
    """Reads `INPUT_*`. An empty one takes its default: `${{ inputs.x }}` is empty on a push."""
    given = {
        name.removeprefix("INPUT_").lower(): text.strip()
        for name, text in env.items()
        if name.startswith("INPUT_") and text.strip()
    }
    try:
        return Inputs.model_validate(given)
    except ValidationError as error:
        problems = (
            f"input `{problem['loc'][0]}`: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        )
        raise UsageError("\n".join(problems)) from None
