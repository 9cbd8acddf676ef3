"""The rules that steer an action turn while it is held. The gate grades by the same ones."""

from collections.abc import Sequence

from turngate.grading.calls import successful_call
from turngate.grading.classifier import classify_reply
from turngate.model.action import Action
from turngate.model.transcript import Exchange, ReplyKind, ToolInvocation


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
