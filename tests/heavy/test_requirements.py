"""Which installer the action uses, and that packages come from where pip's settings say."""

import os
import subprocess
import sys
import zipfile

import pytest

from turngate.action.requirements import UV_VERSION, install_requirements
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
