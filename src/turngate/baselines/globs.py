"""Matches globs against a commit's paths, which need not be on disk."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches(path: str, glob: str, *, is_folder: bool = False) -> bool:
    """`*` stays within a folder and `**` does not. A folder matches if a file in it could."""
    parts = []
    for part in filter(None, glob.split("/")):
        # As on GitHub, `**.js` means `**/*.js`.
        parts += ["**", part[1:]] if part.startswith("**") and part != "**" else [part]
    return _matches(path.split("/"), parts, is_folder)


def _matches(path: Sequence[str], pattern: Sequence[str], is_folder: bool) -> bool:
    if not pattern or not path:
        return not path and (is_folder or all(part == "**" for part in pattern))
    if pattern[0] == "**":
        rests = (path[skipped:] for skipped in range(len(path) + 1))
        return any(_matches(rest, pattern[1:], is_folder) for rest in rests)
    is_alike = path[0] == pattern[0] or fnmatchcase(path[0], pattern[0])
    return is_alike and _matches(path[1:], pattern[1:], is_folder)
