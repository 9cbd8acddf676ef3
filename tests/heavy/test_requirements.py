"""Which installer the action uses, and that packages come from where pip's settings say."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from turngate.action.locks import UV_VERSION
from turngate.action.requirements import install_requirements
from turngate.errors import UsageError
from turngate.processes.runtime import Runtime

pytestmark = pytest.mark.heavy


def index_with(folder, version):
    """A private index in a folder, with one package."""
    name, info = f"turngate_probe-{version}-py3-none-any.whl", f"turngate_probe-{version}.dist-info"
    page = folder / f"index-{version}" / "turngate-probe"
    page.mkdir(parents=True)
    (page / "index.html").write_text(f'<a href="{name}">{name}</a>')
    with zipfile.ZipFile(page / name, "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: turngate-probe\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return page.parent.as_uri()


def installed(folder, lines, settings="", **variables):
    """The version that was installed, and by what."""
    (folder / "requirements.txt").write_text(lines)
    (folder / "pip.conf").write_text(f"[global]\nextra-index-url =\n{settings}")
    env = {"PATH": os.defpath, "PIP_CONFIG_FILE": str(folder / "pip.conf"), **variables}
    runtime = Runtime(env, folder, folder, sys.executable, timeout=1, concurrency=1)
    install_requirements(["requirements.txt"], folder / "env", runtime)
    [info] = folder.glob("env/lib/*/site-packages/*probe*.dist-info")
    return info.stem.partition("-")[2], (info / "INSTALLER").read_text().strip()


@pytest.fixture
def uv_wheel(tmp_path_factory):
    """A private index need not hold uv, so these tests offer it beside the index."""
    folder = tmp_path_factory.getbasetemp() / "uv"
    if not folder.exists():
        download = ["pip", "download", "--quiet", "--dest", folder, f"uv=={UV_VERSION}"]
        subprocess.run([sys.executable, "-m", *download], check=True)
    return str(folder)


def test_uv_installs_from_the_index_that_pip_would_choose(tmp_path, uv_wheel):
    in_file, in_variable = index_with(tmp_path, "2"), index_with(tmp_path, "1")
    variables = {"PIP_INDEX_URL": in_variable, "PIP_FIND_LINKS": uv_wheel}
    assert installed(tmp_path, "turngate-probe", f"index-url = {in_file}", **variables) == (
        "1",
        "uv",
    )


def test_a_files_own_index_wins_as_it_does_with_pip(tmp_path, uv_wheel):
    lines = f"--index-url {index_with(tmp_path, '1')}\nturngate-probe\n"
    variables = {"PIP_INDEX_URL": index_with(tmp_path, "2"), "PIP_FIND_LINKS": uv_wheel}
    assert installed(tmp_path, lines, **variables) == ("1", "pip")


def test_a_setting_that_uv_is_not_given_is_left_to_pip(tmp_path, uv_wheel):
    variables = {"PIP_INDEX_URL": index_with(tmp_path, "1"), "PIP_FIND_LINKS": uv_wheel}
    assert installed(tmp_path, "turngate-probe", "pre = true", **variables) == ("1", "pip")


def test_a_package_that_is_nowhere_is_named(tmp_path):
    with pytest.raises(UsageError, match="No matching distribution found for turngate-probe==9"):
        installed(tmp_path, "turngate-probe==9", PIP_INDEX_URL=index_with(tmp_path, "1"))


def test_of_two_pip_files_the_one_that_pip_prefers_wins(tmp_path, uv_wheel):
    """Newer pips list both files' values, and not in the order of precedence."""
    for name, version in (("xdg/pip", "2"), (".", "1")):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        settings = f"[global]\nextra-index-url =\nindex-url = {index_with(tmp_path, version)}\n"
        (tmp_path / name / "pip.conf").write_text(settings)
    (tmp_path / "requirements.txt").write_text("turngate-probe")
    # An interpreter whose virtual environments get the newest pip.
    python = tmp_path / "python"
    upgrade = '"$3/bin/python" -m pip install --quiet --upgrade pip'
    clean = "unset PIP_CONFIG_FILE XDG_CONFIG_DIRS"
    python.write_text(f'#!/bin/sh\n{sys.executable} "$@" && {clean} && {upgrade}\n')
    python.chmod(0o755)
    env = {**os.environ, "PIP_FIND_LINKS": uv_wheel, "XDG_CONFIG_DIRS": str(tmp_path / "xdg")}
    env["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    runtime = Runtime(env, tmp_path, tmp_path, str(python), timeout=1, concurrency=1)
    install_requirements(["requirements.txt"], tmp_path / "env", runtime)
    assert versions(tmp_path)["turngate_probe"] == "1"


PYPROJECT = """\
[project]
name = "bot"
version = "0"
description = "An agent"
requires-python = ">=3.11,<4"
dependencies = ["six"]
optional-dependencies = { evals = ["iniconfig"] }
[build-system]
requires = ["flit-core"]
build-backend = "flit_core.buildapi"
"""
OLD_SIX = "1.15.0"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """Each tool has an environment of its own, as pipx would give it."""
    folder = tmp_path_factory.mktemp("tools")

    def run(tool, *args, cwd):
        if not (folder / tool).exists():
            subprocess.run([sys.executable, "-m", "venv", folder / tool], check=True)
            wanted = "pdm[locked]" if tool == "pdm" else tool
            pip = [folder / tool / "bin/pip", "install", "--quiet", "--no-compile", wanted]
            subprocess.run(pip, check=True)
        env = {**os.environ, "VIRTUAL_ENV": str(folder / tool)}
        subprocess.run([folder / tool / "bin" / tool, *args], cwd=cwd, env=env, check=True)

    return run


def project_in(folder, six=f"six=={OLD_SIX}"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pyproject.toml").write_text(PYPROJECT.replace('"six"', f'"{six}"'))
    (folder / "bot.py").touch()
    return folder


def versions(folder):
    infos = folder.glob("env/lib/*/site-packages/*.dist-info")
    return dict(info.stem.split("-") for info in infos)


def install(folder, *lines):
    runtime = Runtime(dict(os.environ), folder, folder, sys.executable, timeout=1, concurrency=1)
    install_requirements(lines, folder / "env", runtime)
    return versions(folder)


def lock_old_six(tools, project, tool, *lock):
    """Leaves a project that allows any six, and a lock that is up to date and has an old one."""
    tools(tool, *lock, cwd=project_in(project))
    tools(tool, *lock, cwd=project_in(project, "six"))


@pytest.mark.parametrize(
    "lock",
    [("uv", "lock"), ("poetry", "lock"), ("pdm", "lock", "--update-reuse", "--group", "evals")],
    ids=lambda lock: lock[0],
)
def test_a_project_gets_its_locked_versions_and_a_stale_lock_is_refused(tmp_path, tools, lock):
    lock_old_six(tools, tmp_path, *lock)
    found = install(tmp_path, ".[evals]")
    assert found["six"] == OLD_SIX
    assert {"bot", "iniconfig"} <= found.keys()
    project_in(tmp_path, "six>=1.16")
    with pytest.raises(UsageError, match=rf"{lock[0]}\.lock"):
        install(tmp_path, ".")


def test_pipenvs_lock_is_installed(tmp_path, tools):
    (tmp_path / "Pipfile").write_text(f'[packages]\nsix = "=={OLD_SIX}"\n')
    tools("pipenv", "lock", cwd=tmp_path)
    assert install(tmp_path, ".")["six"] == OLD_SIX


def test_the_standard_lock_is_installed_and_then_the_project(tmp_path, tools):
    lock_old_six(tools, tmp_path, "uv", "lock")
    tools("uv", "export", "--quiet", "--no-emit-project", "-o", "pylock.toml", cwd=tmp_path)
    (tmp_path / "uv.lock").unlink()
    assert install(tmp_path, ".").items() >= {"six": OLD_SIX, "bot": "0"}.items()


def test_a_member_of_a_workspace_has_its_roots_lock_which_no_line_may_undo(tmp_path, tools):
    (tmp_path / "pyproject.toml").write_text('[tool.uv.workspace]\nmembers = ["apps/*"]\n')
    lock_old_six(tools, tmp_path / "apps/bot", "uv", "lock")
    (tmp_path / "more.txt").write_text("six\niniconfig\n")
    assert install(tmp_path, "more.txt", "apps/bot")["six"] == OLD_SIX
    shutil.rmtree(tmp_path / "env")
    (tmp_path / "more.txt").write_text("six>=1.16\n")
    with pytest.raises(UsageError, match=f"pins six-{OLD_SIX}, but another line"):
        install(tmp_path, "more.txt", "apps/bot")


def test_a_lock_of_another_tool_must_be_named(tmp_path):
    project_in(tmp_path, "six")
    (tmp_path / "yarn.lock").write_text("six@^1:\n  integrity sha512-AA==\n")
    (tmp_path / "requirements.lock").write_text(f"six=={OLD_SIX}\n")
    with pytest.raises(UsageError, match=r"requirements\.lock pins this project's packages"):
        install(tmp_path, ".")
    assert install(tmp_path, ".", "requirements.lock")["six"] == OLD_SIX


def test_two_locks_in_one_folder_are_refused(tmp_path):
    (tmp_path / "uv.lock").touch()
    (tmp_path / "poetry.lock").touch()
    with pytest.raises(UsageError, match=r"both uv\.lock and poetry\.lock"):
        install(tmp_path, ".")
