"""Draws the comment on a broken pull request, and a history page: `make comment-image`.

The action runs on the finance example, with real git and the tests' fake GitHub. The history is
that of the tests.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.action.runner import Runner
from tests.fakes.github import FakeGitHub
from tests.fakes.repository import Repository
from tests.places import ROOT
from tests.report.browsers import chromium
from tests.report.rendered import to_html
from tests.report.scenarios import eventful_history
from turngate import api

AGENT, SUITE = "finance_agent.py", "turngate.yaml"
PUSHES = 8
BUGS = {
    '"difference": subtract,': '"difference": add,',
    'state["writing"] = year not in YEARS': 'state["writing"] = year is None',
}


def posted_comment(folder: Path) -> str:
    example = ROOT / "examples" / "finance"
    files = {name: (example / name).read_text(encoding="utf-8") for name in (AGENT, SUITE)}
    broken = files[AGENT]
    for line, bug in BUGS.items():
        broken = broken.replace(line, bug)
    repository = Repository(folder)
    repository.commit(files)
    with FakeGitHub(repository.git_root) as github:
        runner = Runner(repository, github)
        runner.origin = repository.url
        for number in range(PUSHES):
            runner.store({"VERSION": str(number)})
        runner.run(runner.pull_request({AGENT: broken}))
        return runner.comment


def comment_page(markdown: str) -> str:
    style = Path(__file__).with_name("comment.css").read_text(encoding="utf-8")
    return (
        f'<!doctype html><meta charset="utf-8"><style>{style}</style><article>'
        "<header><b>github-actions</b> commented</header>"
        f"<main>{to_html(markdown)}</main></article>"
    )


def history_page(folder: Path) -> str:
    for number, run in enumerate(eventful_history()):
        api.save_results(run, folder / f"{number}.json")
    command = [sys.executable, "-m", "turngate", "history", folder, "--format", "html"]
    return subprocess.check_output(command, encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        pages = {
            "comment.png": comment_page(posted_comment(Path(first))),
            "history.png": history_page(Path(second)),
        }
    with chromium() as browser:
        for name, html in pages.items():
            page = browser.new_page(viewport={"width": 960, "height": 400}, device_scale_factor=1.5)
            page.set_content(html)
            if name == "history.png":
                page.locator(".cell.failed").first.click()
            shot = Image.open(io.BytesIO(page.locator("body").screenshot())).convert("RGB")
            # A palette makes it a third of the size.
            small = shot.quantize(256, Image.Quantize.MAXCOVERAGE)
            small.save(Path(__file__).with_name(name), optimize=True)


if __name__ == "__main__":
    main()
