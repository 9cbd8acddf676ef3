"""Python functions that answer a model's tool calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from turngate.errors import NoReply
from turngate.processes.channel import Oversized
from turngate.processes.runtime import Runtime
from turngate.processes.workers import Workers


@dataclass(frozen=True, slots=True)
class FunctionInfo:
    description: str | None
    # JSON Schema of the arguments.
    parameters: dict[str, Any]


class UserFunctions:
    """Takes `module:function` or `file.py:function`. No process starts until one is named."""

    def __init__(self, runtime: Runtime) -> None:
        self._workers = Workers(runtime, size=runtime.concurrency)

    async def check(self, reference: str) -> None:
        """Raises `UsageError`. An outage during the import is left for `call` to raise."""
        await self._workers.check("function", reference)

    async def describe(self, reference: str) -> FunctionInfo:
        """From the docstring and the annotations. Raises `UsageError`."""
        try:
            return FunctionInfo(**await self._workers.load("function", reference))
        except NoReply:
            return FunctionInfo(None, {"type": "object", "properties": {}})

    async def call(self, reference: str, args: Mapping[str, Any]) -> Any:
        """Raises `NoReply`; a `crash` is the function's exception. Cancelling kills its process."""
        await self._workers.load("function", reference)
        worker = await self._workers.acquire()
        try:
            return await worker.run("call", reference=reference, args=dict(args))
        except Oversized:
            raise NoReply("crash", "the result is too large to read") from None
        finally:
            self._workers.release(worker)

    async def close(self) -> None:
        await self._workers.close()
