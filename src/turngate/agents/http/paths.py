"""Compiles and evaluates the JMESPath expressions in an http agent's settings."""

from typing import Any

import jmespath

from turngate.errors import NoReply, UsageError


class FieldPath:
    """A compiled expression. `place` names its setting in messages. Raises `UsageError`."""

    def __init__(self, expression: str, place: str) -> None:
        self.expression = expression.strip()
        self.place = place
        try:
            self._compiled = jmespath.compile(self.expression)
        except (ValueError, RecursionError) as error:
            cause = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":")
            raise UsageError(f"{place}: `{expression}` is not JMESPath: {cause}") from None

    def __str__(self) -> str:
        return f"{self.place}: `{self.expression}`"

    def find(self, document: Any) -> Any:
        """Returns the match, or None if there is none. Raises `NoReply`."""
        try:
            return self._compiled.search(document)
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            # The library's own message can quote the whole response.
            cause = type(error).__name__
            raise NoReply("crash", f"{self} does not fit the response ({cause})") from None

    def exists(self, document: Any) -> bool:
        """Tells whether the field is present, even as null.

        JMESPath itself gives null in both cases.
        """
        try:
            return self.find(document) is not None or self.find(_no_nulls(document)) is not None
        except (NoReply, RecursionError):
            return False


def _no_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _no_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_no_nulls(item) for item in value]
    return [] if value is None else value
