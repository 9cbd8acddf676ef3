"""The rules that steer an action turn while it is held. The gate grades by the same ones."""

from collections.abc import Sequence

from turngate.checks.tools.calls import successful_call
from turngate.language.classifier import classify_reply
from turngate.results.transcript import Exchange, ReplyKind, ToolInvocation
from turngate.suite.action import Action


class RuleReferee:
    def classify(self, exchange: Exchange) -> ReplyKind:
        """The agent's own `asks` flag decides whether; the text still decides which kind.

        Only the final message can ask: after any other, the agent did not wait for an answer.
        """
        if exchange.asks is False:
            return "no_action"
        kind = classify_reply(exchange.final_message)
        return "question" if exchange.asks and kind == "no_action" else kind

    def acted(self, action: Action, calls: Sequence[ToolInvocation]) -> bool:
        return successful_call(action, calls) is not None
