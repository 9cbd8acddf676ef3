"""Builds and runs the image: with Docker where there is an engine, and with buildah elsewhere."""

import json
import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

from tests.places import ROOT

IMAGE = "localhost/turngate-test"
BASE_ARCHIVE = ROOT / ".tools" / "image-base.tar"
# How this machine reaches its package index, for pip inside the stand-in base.
PIP_SETTINGS = ("PIP_INDEX_URL", "PIP_DEFAULT_TIMEOUT")


def output(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{argv}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout.strip()


def choose_engine(folder):
    chosen = os.environ.get("ENGINE") or ("docker" if _docker_answers() else "buildah")
    assert chosen in ("docker", "buildah"), "ENGINE must be docker or buildah"
    assert shutil.which(chosen), "needs a Docker engine, or buildah and debootstrap"
    return Docker() if chosen == "docker" else Buildah(folder)


def _docker_answers():
    if not shutil.which("docker"):
        return False
    return subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0


def _volumes(mounts):
    return [word for host, inside in mounts.items() for word in ("-v", f"{host}:{inside}")]


def _variables(env):
    return [word for name, value in env.items() for word in ("--env", f"{name}={value}")]


class Docker:
    def build(self):
        output("docker", "build", "--no-cache", "--tag", IMAGE, ROOT)

    def command(self, mounts, env, argv=None):
        # The runner uses a bridge, from which the fake GitHub's loopback could not be reached.
        options = ["--rm", "--network", "host", "--workdir", "/github/workspace"]
        program = ["--entrypoint", argv[0], IMAGE, *argv[1:]] if argv else [IMAGE]
        return ["docker", "run", *options, *_volumes(mounts), *_variables(env), *program]

    def own_bytes(self):
        """Of the last four steps, which are the Dockerfile's own."""
        sizes = output("docker", "history", "--human=false", "--format={{.Size}}", IMAGE)
        return sum(map(int, sizes.split()[:4]))

    def remove(self):
        output("docker", "rmi", IMAGE)


class Buildah:
    """Its stand-in for python:slim is Debian with Python and, like the real one, without git."""

    def __init__(self, folder):
        self._folder = folder
        storage = ["--root", str(folder / "storage"), "--runroot", str(folder / "state")]
        self._buildah = ["buildah", *storage, "--storage-driver", "vfs"]
        self._make_base()

    def build(self):
        options = ["--isolation", "chroot", "--pull-never", "--build-arg", "BASE=localhost/base"]
        self._run("build", *options, "--tag", IMAGE, ROOT)
        config = json.loads(self._run("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
        self._entrypoint = config["Entrypoint"] + (config.get("Cmd") or [])
        self._container = self._run("from", "--pull-never", IMAGE)

    def command(self, mounts, env, argv=None):
        options = ["--isolation", "chroot", "--workingdir", "/github/workspace"]
        options += [*_volumes(mounts), *_variables(env)]
        return [*self._buildah, "run", *options, self._container, "--", *(argv or self._entrypoint)]

    def own_bytes(self):
        """Of every layer above the base, unpacked."""
        manifest = json.loads(self._run("inspect", "--type", "image", IMAGE))["Manifest"]
        return sum(layer["size"] for layer in json.loads(manifest)["layers"][1:])

    def remove(self):
        self._run("rm", "--all")
        self._run("rmi", "--all", "--force")

    def _run(self, *args):
        return output(*self._buildah, *args)

    def _make_base(self):
        if not BASE_ARCHIVE.exists():
            _bootstrap()
        base = self._run("from", "scratch")
        self._run("add", base, BASE_ARCHIVE, "/")
        settings = ["Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http::Proxy"]
        (self._folder / "apt.conf").write_text(output("apt-config", "dump", *settings) + "\n")
        self._run("copy", base, self._folder / "apt.conf", "/etc/apt/apt.conf.d/99host")
        env = {name: os.environ[name] for name in PIP_SETTINGS if name in os.environ}
        if certificates := os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile:
            self._run("copy", base, Path(certificates).resolve(), "/etc/host-certificates.pem")
            env["PIP_CERT"] = "/etc/host-certificates.pem"
        env["PATH"] = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        self._run("config", *_variables(env), base)
        self._run("commit", "--rm", base, "localhost/base")


def _bootstrap():
    assert shutil.which("debootstrap"), "buildah needs debootstrap, and root, to make a base image"
    BASE_ARCHIVE.parent.mkdir(exist_ok=True)
    draft = BASE_ARCHIVE.with_suffix(".draft")
    with tempfile.TemporaryDirectory(prefix="turngate-base-") as folder:
        root = Path(folder, "root")
        packages = "--include=python3,python3-venv,ca-certificates"
        output("debootstrap", "--variant=minbase", packages, "bookworm", root)
        slim = ["./var/cache/apt/archives/*.deb", "./var/lib/apt/lists/*", "./dev/*"]
        slim += [f"./usr/share/{name}/*" for name in ("doc", "info", "locale", "man")]
        output("tar", "-cf", draft, *(f"--exclude={path}" for path in slim), "-C", root, ".")
    draft.replace(BASE_ARCHIVE)
