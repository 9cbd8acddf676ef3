"""Draws the comment that `turngate demo` writes. Run it with `make comment-image`."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.report.browsers import chromium
from tests.report.rendered import to_html


def comment_page(markdown: str) -> str:
    style = Path(__file__).with_name("comment.css").read_text(encoding="utf-8")
    return (
        f'<!doctype html><meta charset="utf-8"><style>{style}</style><article>'
        "<header><b>github-actions</b> commented</header>"
        f"<main>{to_html(markdown)}</main></article>"
    )


def main(picture: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo = [sys.executable, "-I", "-m", "turngate", "demo"]
        subprocess.run(demo, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        comment = Path(folder, "turngate-demo", "comment.md").read_text(encoding="utf-8")
    with chromium() as browser:
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(comment_page(comment))
        shot = Image.open(io.BytesIO(page.locator("body").screenshot()))
    # A palette makes it a third of the size.
    shot.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
