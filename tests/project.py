"""A user's folder with a suite and an agent, for tests that run the real command."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import yaml

# Replies with what follows "say", and notes each request in calls.log.
PARROT = """
def reply(messages, conversation):
    with open("calls.log", "a") as log:
        print(conversation["case"], conversation["trial"], conversation["turn_index"], file=log)
    return messages[-1]["content"].removeprefix("say ")
"""


def saying(name, *pairs, **fields):
    """A case for the parrot. Each pair is what it will say, and the ground truth."""
    turns = [{"input": f"say {said}", "ground_truth": truth} for said, truth in pairs]
    return {"name": name, "turns": turns, **fields}


class Project:
    def __init__(self, folder, **suite_keys):
        self.folder, self.suite_keys = folder, suite_keys

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def agent(self, source=PARROT):
        return self.write("agent.py", source)

    def suite(self, *cases, file="turngate.yaml", **keys):
        keys.setdefault("agent", {"type": "python", "callable": "agent:reply"})
        return self.write(
            file, yaml.safe_dump({**self.suite_keys, **keys, "test_cases": list(cases)})
        )

    def json(self, name="results.json"):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def names(self, name="results.json"):
        return [result["test_name"] for result in self.json(name)["results"]]

    def calls(self):
        log = self.folder / "calls.log"
        return log.read_text().splitlines() if log.exists() else []

    def start(self, *args, **options):
        return subprocess.Popen(
            [sys.executable, "-I", "-m", "turngate", *args],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )


def imported_by(*args, cwd):
    """The top-level packages that the command imports, in its own process."""
    command = [sys.executable, "-I", "-X", "importtime", "-m", "turngate", *args]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.split("\n")}
    assert done.returncode in (0, 1) and "click" in loaded, done.stderr[-2000:]
    return loaded


def wait_until(condition, what):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)


def is_running(pid):
    try:
        os.kill(pid, 0)
        # An orphan that nobody reaps, as in a container, stays listed after it has died.
        return not _is_zombie(pid)
    except (ProcessLookupError, FileNotFoundError):
        return False


def _is_zombie(pid):
    status = Path("/proc", str(pid), "stat")
    return sys.platform == "linux" and status.read_text().rpartition(")")[2].split()[0] == "Z"
