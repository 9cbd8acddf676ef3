"""What a caller can choose about a report."""

from msgspec import Struct

# GitHub refuses a longer comment.
COMMENT_BYTES = 65_000


class RenderOptions(Struct, frozen=True):
    # Terminal: columns, ANSI colour, whole conversations, and failures and totals only.
    width: int = 100
    color: bool = False
    verbose: bool = False
    brief: bool = False
    # Markdown: the source of a user's template for the comment.
    template: str | None = None
    # Markdown: the most UTF-8 bytes for a comparison.
    max_bytes: int = COMMENT_BYTES
    # Where the reader finds the run's log and files.
    run_url: str | None = None
    # Where the "Reproduce" command must run, from the repository's root.
    working_directory: str | None = None
    # What to call the run under test: "this PR" in a comment and "this run" elsewhere by default.
    head_label: str | None = None
    # The run is stored as the next baseline, so nobody needs advice on getting one.
    becomes_baseline: bool = False
    # For that advice: the branch that lacks a baseline, and whether it lacks the suite too.
    base_branch: str | None = None
    suite_is_new: bool = False
    # The flags that give `turngate run` the same baseline. By default `--base`, for a stored one.
    baseline_flags: tuple[str, ...] = ()
    # Stands before the name of a suite that is named only by its file.
    suite_folder: str | None = None
    # Sentences on why the reader is being told, such as that a merge broke the base branch.
    preface: tuple[str, ...] = ()
    # What turns the check red, as the action's `fail-on`.
    fail_on: str = "regression"


class Detail(Struct, frozen=True):
    """Limits how much of a report is built. None sets no limit."""

    # Rows for what must be fixed, and how many more conversations are at least named.
    rows: int | None = None
    names: int | None = None
    # Entries for what could not be established, and for changes to the suite.
    groups: int | None = None
    # Rows in each section that does not block, and of turns that still fail or still pass.
    minor_rows: int | None = None
    quiet_rows: int | None = None
    conversations: int | None = None
    # Entries for causes, and the characters that each may spend on naming its turns.
    causes: int | None = None
    place_characters: int | None = None
    # The longest cause, and the longest message in a conversation.
    characters: int = 2_000
    # Something was dropped to fit a size limit.
    shortened: bool = False
