"""Python functions that answer a model's tool calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from turngate.agents.channel import Oversized
from turngate.agents.workers import Workers
from turngate.model.errors import NoReply
from turngate.model.protocols import Runtime


@dataclass(frozen=True, slots=True)
class FunctionInfo:
    description: str | None
    # JSON Schema of the arguments.
    parameters: dict[str, Any]


class UserFunctions:
    """A reference is `module:function` or `file.py:function`. No process starts until one is used."""

    def __init__(self, runtime: Runtime) -> None:
        self._workers = Workers(runtime, size=runtime.concurrency)
        self._outages: dict[str, NoReply] = {}

    async def check(self, reference: str) -> None:
        """Raises `UsageError`. An outage during the import is left for `call` to raise."""
        if reference not in self._outages:
            try:
                await self._workers.load("function", reference)
            except NoReply as outage:
                self._outages[reference] = outage

    async def describe(self, reference: str) -> FunctionInfo:
        """From the docstring and the annotations. Raises `UsageError`."""
        await self.check(reference)
        if reference in self._outages:
            return FunctionInfo(None, {"type": "object", "properties": {}})
        return FunctionInfo(**await self._workers.load("tool", reference))

    async def call(self, reference: str, args: Mapping[str, Any]) -> Any:
        """Raises `NoReply`; a `crash` is the function's exception. Cancelling kills its process."""
        if outage := self._outages.get(reference):
            raise NoReply(outage.kind, outage.message, outage.detail)
        worker = await self._workers.acquire()
        try:
            return await worker.run("call", reference=reference, args=dict(args))
        except Oversized:
            raise NoReply("crash", "the result is too large to read") from None
        finally:
            self._workers.release(worker)

    async def close(self) -> None:
        await self._workers.close()
