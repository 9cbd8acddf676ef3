"""Copies a msgspec struct with some of its fields changed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # It is called in the same way, and mypy checks the fields that this one is given.
    from dataclasses import replace as replace
else:
    from msgspec.structs import replace as replace
