"""Draws the comment that the action posts on a broken pull request: `make comment-image`.

The action runs on the finance example, with real git and the tests' fake GitHub.
"""

import io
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


def main(picture: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        comment = posted_comment(Path(folder))
    with chromium() as browser:
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(comment_page(comment))
        shot = Image.open(io.BytesIO(page.locator("body").screenshot()))
    # A palette makes it a third of the size.
    shot.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
