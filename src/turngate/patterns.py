"""Users' regular expressions, under a time limit."""

from turngate import limits


class PatternTimeout(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern `{pattern}` ran for over {limits.REGEX_SECONDS:g} s")


def pattern_problem(pattern: str) -> str | None:
    """Why the pattern cannot be used, if it cannot."""
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        return f"not a valid regular expression: {error}"
    return None


def pattern_matches(
    pattern: str, text: str, *, whole: bool = False, ignore_case: bool = False
) -> bool:
    """Raises `PatternTimeout`. The standard `re` has no way to stop a runaway match."""
    import regex

    compiled = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    find = compiled.fullmatch if whole else compiled.search
    try:
        return find(text, timeout=limits.REGEX_SECONDS) is not None
    except TimeoutError:
        raise PatternTimeout(pattern) from None
