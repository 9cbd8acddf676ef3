"""What a pull request's step costs with 30 baselines of 10,000 turns, against one.

The action runs whole, in a depth-1 checkout. One case in twenty fails on every commit, the pull
request breaks another, and each commit has edited a turn. CPU time includes git's and the agent's.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from turngate.baselines.branch import BaselineBranch
from turngate.baselines.git import Checkout
from turngate.baselines.repository import open_repository
from turngate.values import replace

CASES, TURNS, BASELINES, ROUNDS = 1_000, 10, 30, 3
AGENT = """\
def reply(messages):
    case = int(messages[0]["content"].split()[0])
    return "wrong" if len(messages) == 5 and (case % 20 == 0 or case == {broken}) else "right"
"""
ENV = {
    "PATH": os.environ["PATH"],
    **{f"GIT_{who}_{what}": "a@b" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def git(folder: Path, *args: object) -> str:
    command = ["git", *map(str, args)]
    return subprocess.check_output(command, cwd=folder, env=ENV, text=True).strip()


def commit(folder: Path, branch: str = "main") -> str:
    git(folder, "add", "agent.py", "turngate.json")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Change")
    git(folder, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
    return git(folder, "rev-parse", "HEAD")


def step(workspace: Path, name: str, payload: dict, **inputs: str) -> tuple[int, float, float]:
    """Runs the action. Gives its exit code, CPU seconds and peak MiB."""
    event = workspace.parent / "event.json"
    event.write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
    inputs |= {"suite": "turngate.json", "comment": "false", "control": "off"}
    env = {
        **ENV,
        **{f"INPUT_{key.upper().replace('_', '-')}": value for key, value in inputs.items()},
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_SHA": git(workspace, "rev-parse", "HEAD"),
        "GITHUB_REF": "refs/heads/main",
    }
    command = [sys.executable, "-m", "turngate", "action"]
    process = subprocess.Popen(command, cwd=workspace, env=env, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def prepare(folder: Path) -> None:
    """One real push stores the branch `one`. Its results, edited, fill the branch `thirty`."""
    work = folder / "work"
    git(folder, "init", "-q", "--bare", "-b", "main", "origin")
    git(folder / "origin", "config", "uploadpack.allowFilter", "true")
    git(folder, "init", "-q", "-b", "main", work)
    git(work, "remote", "add", "origin", (folder / "origin").as_uri())
    cases = [
        {"turns": [{"input": f"{case} {turn}", "ground_truth": "right"} for turn in range(TURNS)]}
        for case in range(CASES)
    ]
    suite = {"agent": {"type": "python", "callable": "agent:reply"}, "test_cases": cases}
    (work / "turngate.json").write_text(json.dumps(suite))
    (work / "agent.py").write_text(AGENT.format(broken=None))
    commits = [commit(work) for _ in range(BASELINES)]
    step(work, "push", {"before": commits[-2]}, baseline_branch="one", baseline_repeats="1")
    with open_repository(Checkout.find(work, ENV), ENV) as repository:
        snapshot = BaselineBranch(repository, "one").snapshot()
        (entry,) = snapshot.index.baselines
        results, thirty = snapshot.read(entry), BaselineBranch(repository, "thirty")
        for age, each in zip(reversed(range(BASELINES)), commits, strict=True):
            last = results.cases[-1].model_copy(update={"user_context": age or None})
            edited = replace(results, cases=(*results.cases[:-1], last))
            thirty.write(edited, entry.key, each, "main", 100, {}, previous=None, recounted={})
    (work / "agent.py").write_text(AGENT.format(broken=7))
    commit(work, "feature")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Apart, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, folder], check=True)
        git(folder, "clone", "-q", "--depth=1", "-b", "feature", (folder / "origin").as_uri(), "pr")
        head, base = git(folder / "origin", "rev-parse", "feature", "main").split()
        pull = {"number": 1, "head": {"sha": head}, "base": {"sha": base, "ref": "main"}}
        costs: dict[str, list[list[float]]] = {"one": [], "thirty": []}
        for _ in range(ROUNDS):
            for branch, measured in costs.items():
                event = "pull_request", {"pull_request": pull}
                code, *cost = step(folder / "pr", *event, baseline_branch=branch)
                assert code == 1, f"the break was not blocked: exit {code}"
                measured.append(cost)
    one, thirty = (map(statistics.median, zip(*each, strict=True)) for each in costs.values())
    print("| | 1 baseline | 30 baselines | Ratio |\n|---|---|---|---|")
    for unit, few, many in zip(("CPU seconds", "Peak MiB"), one, thirty, strict=True):
        print(f"| {unit} | {few:.1f} | {many:.1f} | {many / few:.2f} × |")


if __name__ == "__main__":
    prepare(Path(sys.argv[1])) if sys.argv[1:] else main()
