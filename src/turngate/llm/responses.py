"""The former name of `stops_and_calls`, until its importers have moved."""

from turngate.llm.stops_and_calls import ProviderFailed, finish_reason, stop_reason, tool_invocation

__all__ = ["ProviderFailed", "finish_reason", "stop_reason", "tool_invocation"]
