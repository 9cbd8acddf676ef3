"""What a caller can choose about a report."""

from dataclasses import dataclass

# GitHub refuses a longer comment.
COMMENT_BYTES = 65_000


@dataclass(frozen=True, slots=True)
class RenderOptions:
    # Terminal: columns, ANSI colour, whole conversations, and failures and totals only.
    width: int = 100
    color: bool = False
    verbose: bool = False
    brief: bool = False
    # Markdown: the source of a user's template for the comment.
    template: str | None = None
    # Markdown: UTF-8 bytes. A comparison defaults to a comment's limit, results to none.
    max_bytes: int | None = None
    # Where the reader finds the run's log and files.
    run_url: str | None = None
    # Where the "Reproduce" command must run, from the repository's root.
    working_directory: str | None = None
    # What to call the run under test: "this PR" in a comment and "this run" elsewhere by default.
    head_label: str | None = None
    # The run is stored as the next baseline, so nobody needs advice on getting one.
    becomes_baseline: bool = False
