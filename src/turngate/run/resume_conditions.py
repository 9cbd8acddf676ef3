"""Lists what shapes a trial. A journal is resumed only when none of it has changed.

Everything counts unless it is excused here, so a new option or setting is safe by default.
"""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from turngate.compare.comparison import Baseline
from turngate.results.journal import IGNORE_VARIABLE
from turngate.run.plan import Plan
from turngate.secrets.finding import is_secret_name
from turngate.secrets.redaction import without_passwords
from turngate.settings.env_files import variables_in_env_files
from turngate.settings.files import files_of
from turngate.settings.resolved import RunSettings, agent_settings
from turngate.suite.models import Suite
from turngate.suite.variables import expand_settings
from turngate.version import VERSION

# These decide which trials are run, how many, and what is done with them afterwards.
_HOW_MANY = {"repeats", "concurrency", "confirm", "bisect", "max_tokens", "max_cost"}
_FREE_OPTIONS = _HOW_MANY | {"patterns", "cases", "tags", "failed", "shard", "builds_history"}
_FREE_OPTIONS |= {"output", "resume", "show_output", "commit"}
# The cases have a digest of their own, which leaves out their places in the files.
_FREE_IN_SUITE = {"test_cases", "name", "description", "comparison"}
_FREE_IN_SUITE |= {"path", "folder", "notices", "files"}
# A new terminal or login sets these anew, and a proxy or a certificate may be what ends an outage.
_FREE_VARIABLE = re.compile(
    r"(?i)^(?:_|(?:SSH|XDG|DBUS|TMUX|VSCODE|PYTEST|RUNNER|GITHUB|TURNGATE)_)"
    r"|(?<![A-Z])[A-Z]{0,5}TERM(?:INAL|INFO|CAP)?(?![A-Z])"
    r"|(?<![A-Z])(?:SESSION|PID|TTY|SOCK|SOCKET|WINDOW(?:ID)?|DISPLAY|PROXY|CERTS?|CA)(?![A-Z])"
    r"|^(?:SHLVL|TMUX|STY|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|INVOCATION_ID|JOURNAL_STREAM)$"
)


def trial_conditions(
    plan: Plan, baseline: Baseline | None, settings: RunSettings
) -> dict[str, str]:
    """Returns a digest of each condition, by the name that a refusal gives it.

    Secrets are left out: replacing a rejected key is a common reason to resume.
    """
    options, env, cwd = plan.options, settings.env, settings.cwd
    public = {name: value for name, value in env.items() if not is_secret_name(name)}
    conditions: dict[str, object] = {"Turngate's version": VERSION, "the cases": plan.digest}
    for name, value in asdict(options).items():
        if name not in _FREE_OPTIONS and value is not None:
            conditions[f"--{name.replace('_', '-')}"] = value
    if options.from_turn and baseline:
        turns = [trial.turns for trial in baseline.results.trials]
        conditions["the baseline that --from-turn reads"] = turns
    for suite in plan.suites:
        place = f" of {suite.path.as_posix()}" if len(plan.suites) > 1 else ""
        for name, value in _settings(suite, plan, public).items():
            conditions[f"`{name}`{place}"] = value
        conditions[f"the interpreter{place}"] = settings.interpreter(suite)
    named = {file for suite in plan.suites for file in _named_files(suite, plan, env, cwd)}
    conditions |= {os.path.relpath(file, cwd): _content(file) for file in sorted(named)}
    conditions["a file that git tracks"] = _tracked_files(plan, named, env, cwd)
    for name, value in _variables(plan, env, cwd):
        if not (is_secret_name(name) or _FREE_VARIABLE.search(name)):
            conditions[f"${name}"] = without_passwords(value)
    return {name: _digest(value) for name, value in conditions.items() if value}


def ignored_conditions(env: Mapping[str, str]) -> set[str]:
    return {f"${name}" for name in re.findall(r"[^\s,$]+", env.get(IGNORE_VARIABLE, ""))}


def _settings(suite: Suite, plan: Plan, env: Mapping[str, str]) -> dict[str, Any]:
    used = suite.model_copy(update={"agent": agent_settings(suite, plan.options), "test_cases": ()})
    settings = expand_settings(used, env).settings.model_dump(mode="json", exclude=_FREE_IN_SUITE)
    execution = settings.pop("execution")
    settings |= {f"execution.{name}": execution[name] for name in execution.keys() - _HOW_MANY}
    return {name: _without_secrets(value) for name, value in settings.items()}


def _without_secrets(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items() if not _holds_a_key(key)}
    return without_passwords(value) if isinstance(value, str) else value


def _holds_a_key(name: str) -> bool:
    # A plural is a count, such as `budget_tokens`, as often as it is a list of keys.
    return is_secret_name(name) and not name.lower().endswith("tokens")


def _named_files(suite: Suite, plan: Plan, env: Mapping[str, str], cwd: Path) -> Iterator[Path]:
    """Yields the code that a suite names, and the modules beside it, which git may not know yet."""
    code = set(files_of(suite, plan.options.agent, env, cwd)) - set(suite.files)
    yield from code
    for folder in {file.parent for file in code if file.suffix == ".py"}:
        yield from folder.glob("*.py")


def _variables(plan: Plan, env: Mapping[str, str], cwd: Path) -> Iterator[tuple[str, str]]:
    """Yields the environment's variables, and those that the agent may load from a .env file."""
    values: dict[str, str] = {}
    for name, value in variables_in_env_files([cwd, *(cwd / each.folder for each in plan.suites)]):
        values[name] = f"{values[name]}\n{value}" if name in values else value
    for name in sorted(env.keys() | values.keys()):
        yield name, f"{env.get(name, '')}\n{values.get(name, '')}"


def _tracked_files(
    plan: Plan, named: set[Path], env: Mapping[str, str], cwd: Path
) -> dict[str, str]:
    """Returns git's id for the content of each tracked file under `cwd`, such as a prompt."""

    def git(*args: str, stdin: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", *args],
                cwd=cwd,
                env=env,
                input=os.fsencode(stdin),
                capture_output=True,
                check=False,
            )
        except OSError:
            return ""
        return os.fsdecode(done.stdout)

    listed = (line.partition("\t") for line in git("ls-files", "--stage", "-z").split("\0"))
    ids = {name: about.split()[1] for about, _, name in listed if name}
    if not ids:
        return {}
    edited = [name for name in git("ls-files", "--modified", "-z").split("\0") if name]
    present = [name for name in edited if (cwd / name).is_file() and "\n" not in name]
    ids |= dict.fromkeys(edited, "")
    if present:
        # As git would store them, so that committing an edit changes nothing.
        paths = "\n".join(str(cwd / name) for name in present)
        ids.update(
            zip(present, git("hash-object", "--stdin-paths", stdin=paths).split(), strict=False)
        )
    known = [*named, plan.options.output, *(file for suite in plan.suites for file in suite.files)]
    for file in filter(None, known):
        ids.pop(Path(os.path.relpath(cwd / file, cwd)).as_posix(), None)
    return {name: object_id for name, object_id in ids.items() if object_id}


def _content(file: Path) -> str | None:
    with suppress(OSError), file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:12]
