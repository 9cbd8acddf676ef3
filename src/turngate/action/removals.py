"""Tells of the suites that a step no longer runs. As with a removed case, nothing blocks."""

from collections.abc import Sequence

from turngate.action.github.client import GitHubError
from turngate.action.github.comment import Withdrawal, withdraw_comments
from turngate.action.publish import Publisher
from turngate.action.removed_suites import RemovedSuite
from turngate.baselines.index import SuiteKey
from turngate.report.markdown_text import code, finish

_SHOWN_NAMES = 20
_NAME_CHARACTERS = 100
_WITHDRAWN = "### Turngate\n\nThe suite that this comment was about is no longer run here."


def report_removal(suite: RemovedSuite, publisher: Publisher) -> None:
    key, count = suite.key, len(suite.conversations)
    conversations = f"{count:,} conversation{'s' * (count != 1)}"
    names = [code(name[:_NAME_CHARACTERS]) for name in suite.conversations[:_SHOWN_NAMES]]
    more = f" and {count - len(names):,} more" if count > len(names) else ""
    markdown = finish(
        f"### ⚠️ Turngate: the suite {code(key.name[:_NAME_CHARACTERS])} was removed\n\n"
        f"{code(key.file)} was run on the base branch, and is not run here. This does not block."
        f"\n\n{conversations} removed: {', '.join(names)}{more}"
    )
    markdown = publisher.redactor.text(markdown)
    publisher.log.warn(f"The suite {key.file} was removed, with its {conversations}.")
    publisher.step_files.add_summary(markdown)
    publisher.comment(markdown, [key], passed=True)


def withdraw_other_comments(spared: Sequence[SuiteKey], publisher: Publisher) -> None:
    """Those on a suite that the PR itself added and dropped again, which no baseline lists."""
    target = publisher.target
    if target.pull_number is None or publisher.comment_mode == "false":
        return
    withdrawal = Withdrawal(
        text=_WITHDRAWN,
        step_id=publisher.step_id,
        pull_number=target.pull_number,
        head=target.head,
        spared=[key.id for key in spared],
        author=publisher.comment_author,
    )
    try:
        withdraw_comments(publisher.github, withdrawal)
    except GitHubError as error:
        publisher.log.say(f"Any comment on a suite that is gone stays as it was: {error}")
