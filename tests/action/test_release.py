"""The last step of the release workflow, on a repository of its own."""

import subprocess

import yaml

from tests.places import ROOT

IMAGE = "registry.test:5000/team/turngate@sha256:"


def test_a_release_names_its_image_by_digest_and_the_branch_still_builds(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    def release(version, image):
        git("switch", "--quiet", "main")
        script = ["sh", ROOT / "image/tag-release.sh", version, image]
        return subprocess.run(script, cwd=tmp_path, capture_output=True, check=False).returncode

    def image_at(ref):
        return yaml.safe_load(git("-C", "hub", "show", f"{ref}:action.yml"))["runs"]["image"]

    git("init", "--quiet", "--initial-branch=main")
    git("init", "--quiet", "--bare", "hub")
    git("remote", "add", "origin", "hub")
    (tmp_path / "action.yml").write_bytes((ROOT / "action.yml").read_bytes())
    git("add", "action.yml")
    git("commit", "--quiet", "--message", "Start")
    git("push", "--quiet", "origin", "main")
    first, second, third = (IMAGE + digit * 64 for digit in "123")

    assert release("1.2.3", first) == release("1.2.4", second) == 0
    assert release("1.2.4", third) != 0
    assert release("1.2.5", "registry.test/team/turngate@null") != 0

    assert image_at("main") == "Dockerfile"
    assert image_at("v1.2.3") == f"docker://{first}"
    assert {image_at(tag) for tag in ("v1.2.4", "v1.2", "v1")} == {f"docker://{second}"}
