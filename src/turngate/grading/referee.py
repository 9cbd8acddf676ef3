"""The rules that steer an action turn while it is held. The gate grades by the same ones."""

from collections.abc import Sequence

from turngate.grading.calls import successful_call
from turngate.grading.classifier import classify_reply
from turngate.model.action import Action
from turngate.model.transcript import ReplyKind, ToolInvocation


class RuleReferee:
    def classify(self, text: str, asks: bool | None) -> ReplyKind:
        """The agent's own `asks` flag decides whether; the text still decides which kind."""
        if asks is False:
            return "no_action"
        kind = classify_reply(text)
        return "question" if asks and kind == "no_action" else kind

    def acted(self, action: Action, calls: Sequence[ToolInvocation]) -> bool:
        return successful_call(action, calls) is not None
