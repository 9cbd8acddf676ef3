"""How quickly the HTML report of 10,000 turns opens in Chromium. Run with `make bench-report`."""

import random
import statistics
import tempfile
from pathlib import Path

from tests.builders import call
from tests.report.browsers import chromium
from tests.report.scenarios import compare, simple
from turngate import api

CASES, TURNS, WORDS_A_REPLY, LOADS = 2_500, 4, 40, 7
WORDS = ["revenue", "cash", "rose", "fell", "during", "the", "year", "against", "net", "margin"]

# A frame's callback runs before that frame is painted, so the second marks the first's end.
PAINTED = """async query => {
  const start = query ? performance.now() : 0;
  if (query) {
    const box = document.getElementById("search");
    box.value = query;
    box.dispatchEvent(new Event("input"));
  }
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def report() -> str:
    """Every reply differs, so the page can share none. One conversation in a hundred breaks."""
    chance = random.Random(0)

    def replies(answer: int) -> list[tuple[object, ...]]:
        texts = (" ".join(chance.choices(WORDS, k=WORDS_A_REPLY)) for _ in range(TURNS))
        return [(f"{text}. The answer is {answer}.", call("lookup", year=2009)) for text in texts]

    cases = [simple(f"case-{number:04}", TURNS) for number in range(CASES)]
    base = [(case, replies(1)) for case in cases]
    head = [(case, replies(1 if number % 100 else 2)) for number, case in enumerate(cases)]
    return api.render(compare(base, head), "html")


def main() -> None:
    opening, searching = [], []
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        path.write_text(report(), encoding="utf-8")
        for _ in range(LOADS):
            page = browser.new_page(offline=True)
            page.goto(path.as_uri())
            opening.append(page.evaluate(PAINTED))
            assert page.locator("#open-turn").count() == 1
            searching.append(page.evaluate(PAINTED, f"case-{CASES - 1}"))
            assert page.locator("#grid .row").count() == 1
            page.close()
        megabytes = path.stat().st_size / 1e6
        print(f"Chromium {browser.version}, {CASES * TURNS:,} turns, {megabytes:.1f} MB")
    for name, times in (("opens", opening), ("first search", searching)):
        print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
