"""Comments that stand where there is no comparison to show."""

from turngate.report.markdown_text import code, finish, prose
from turngate.text import shorten_middle


def skipped_comment(suite: str, reason: str) -> str:
    """For a suite that was not run. `reason` is a sentence, with its values in backticks."""
    name = code(shorten_middle(suite, 100))
    return finish(f"### ⏭️ Turngate: {name} was skipped\n\n{prose(reason)}")
