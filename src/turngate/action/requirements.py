"""Installs the agent's dependencies apart, so that they never meet Turngate's."""

import ast
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from turngate.errors import UsageError
from turngate.processes.runtime import Runtime

# The image is built with this version too. It does not keep it, since uv is 40 MB.
UV_VERSION = "0.13.15"

_SHOWN_LINES = 12
# uv reads none of pip's settings. These have a variable there, and a separator for their values.
_UV_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "constraint": ("UV_CONSTRAINT", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "client-cert": ("SSL_CLIENT_CERT", " "),
}
_WITHOUT_BEARING = (
    *("cache-dir", "no-cache-dir", "disable-pip-version-check", "no-input", "progress-bar"),
    *("quiet", "no-color", "root-user-action", "retries", "timeout", "default-timeout"),
    *("break-system-packages", "config-file"),
)
# Of pip's sections, those that bear on `install`, from the weakest up.
_SECTIONS = ("global", "install", ":env:")
_MAY_NAME_AN_INDEX = re.compile(rb"^\s*(?:-i|--index-url|-r|--requirement)", re.M)


class _NeedsPip(Exception):
    """uv failed, or might take packages from another place than pip would."""


def install_requirements(requirements: Sequence[str], folder: Path, runtime: Runtime) -> Path:
    """Makes a virtual environment in `folder`, installs into it, and returns its interpreter.

    Installing runs other people's code, so it gets the agent's variables: no GitHub token.
    """
    arguments = _pip_arguments(requirements, runtime.cwd)
    python = folder / "bin" / "python"
    _run("the environment could not be made", [runtime.python, "-Im", "venv", str(folder)], runtime)
    pip = [str(python), "-Im", "pip", "--disable-pip-version-check", "--no-input", "--no-cache-dir"]
    try:
        _install_with_uv(pip, arguments, runtime)
    except _NeedsPip:
        _run("pip could not install them", [*pip, "install", "--quiet", *arguments], runtime)
    return python


def activated(env: Mapping[str, str], python: Path) -> dict[str, str]:
    """The variables by which a command agent, or a service that is started, finds it too."""
    path = f"{python.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
    return {**env, "VIRTUAL_ENV": str(python.parents[1]), "PATH": path}


def _pip_arguments(requirements: Sequence[str], cwd: Path) -> list[str]:
    """Each is a requirements file, or a project's folder with any extras: `.[test]`."""
    arguments = []
    for entry in requirements:
        name, bracket, extras = entry.partition("[")
        path = cwd / (entry if (cwd / entry).exists() else name)
        if path.name in ("pyproject.toml", "setup.py") and path.is_file():
            path = path.parent
        if path.is_dir():
            arguments.append(f"{path}{bracket}{extras}")
        elif path.is_file():
            arguments += ["--requirement", str(path)]
        else:
            raise UsageError(
                f'`requirements`: there is no "{entry}" in the working directory; name a '
                "requirements file, or a folder with a pyproject.toml"
            )
    return arguments


def _install_with_uv(pip: Sequence[str], arguments: Sequence[str], runtime: Runtime) -> None:
    """Installs what pip would, only faster: uv's own configuration and sources are left aside."""
    try:
        settings = _uv_variables(_run("no settings", [*pip, "config", "list"], runtime))
        files = (Path(name) for flag, name in pairwise(arguments) if flag == "--requirement")
        # With pip a file's index wins over the setting. With uv it is the other way round.
        if "UV_DEFAULT_INDEX" in settings and any(
            _MAY_NAME_AN_INDEX.search(file.read_bytes()) for file in files
        ):
            raise _NeedsPip
        with TemporaryDirectory(prefix="turngate-uv-") as scratch:
            uv = shutil.which("uv", path=runtime.env.get("PATH"))
            if uv is None:
                wheel = ["--only-binary=:all:", "--target", scratch, f"uv=={UV_VERSION}"]
                _run("no uv", [*pip, "install", "--quiet", *wheel], runtime)
                uv = f"{scratch}/bin/uv"
            options = ["--python", pip[0], "--no-cache", "--compile-bytecode", "--no-config"]
            options += ["--no-sources", "--index-strategy=unsafe-best-match"]
            with_settings = replace(runtime, env={**runtime.env, **settings})
            _run("uv failed", [uv, "pip", "install", *options, *arguments], with_settings)
    except (UsageError, OSError):
        raise _NeedsPip from None


def _uv_variables(listing: str) -> dict[str, str]:
    """Takes what `pip config list` prints: its files' settings, and its variables."""
    variables = {}
    for section in _SECTIONS:
        for name, value in re.findall(rf"^{section}\.([^=\n]+)=(.*)$", listing, re.M):
            if name in _UV_VARIABLES:
                variable, separator = _UV_VARIABLES[name]
                variables[variable] = separator.join(ast.literal_eval(value).split())
            elif name not in _WITHOUT_BEARING:
                raise _NeedsPip
    return {variable: value for variable, value in variables.items() if value}


def _run(failure: str, argv: Sequence[str], runtime: Runtime) -> str:
    done = subprocess.run(
        argv,
        cwd=runtime.cwd,
        env=runtime.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    said = done.stdout.decode(errors="replace")
    if done.returncode != 0:
        last_lines = said.strip().splitlines()[-_SHOWN_LINES:]
        raise UsageError("\n".join([f"`requirements`: {failure}:", *last_lines]))
    return said
