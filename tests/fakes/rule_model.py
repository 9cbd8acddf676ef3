"""A loopback model that answers in any of the four wire formats from one rule.

    def rule(prompt):
        if not prompt.results:
            return Say(calls=[("get_order", {"order_id": "A17"})])
        return f"Your order: {prompt.results[-1]}"

    with RuleModel(rule) as model:
        ...  # run an agent with `model.environment`
        assert model.take_count() == 2

It reads requests by itself, so that a fault in Turngate's own reading cannot hide in both.
"""

import json
from dataclasses import dataclass, field

from tests.fakes.model_server import ModelServer


@dataclass
class Prompt:
    instructions: str = ""
    tools: list = field(default_factory=list)
    # The user's last message, and the text of each tool result since.
    said: str = ""
    results: list = field(default_factory=list)

    def add(self, role, text):
        if role in ("system", "developer"):
            self.instructions += text
        elif role == "tool":
            self.results.append(text)
        elif role == "user" and text:
            self.said, self.results = text, []


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""


def read_prompt(body):
    system = body.get("system") or body.get("systemInstruction", {}).get("parts")
    prompt = Prompt(_text(body.get("instructions") or system))
    for tool in body.get("tools") or ():
        declared = tool.get("functionDeclarations") or [tool.get("function", tool)]
        prompt.tools += [each.get("name") for each in declared]
    messages = body.get("messages") or body.get("contents") or body.get("input")
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    for message in messages:
        content = message.get("content") or message.get("parts")
        if message.get("type") == "function_call_output":
            prompt.add("tool", _text(message["output"]))
        for part in content if isinstance(content, list) else ():
            if part.get("type") == "tool_result":
                prompt.add("tool", _text(part["content"]))
            elif "functionResponse" in part:
                prompt.add("tool", json.dumps(part["functionResponse"]["response"]))
        prompt.add(message.get("role"), _text(content))
    return prompt


class RuleModel(ModelServer):
    """`rule` takes a `Prompt`, and gives a text or any step of `ModelServer`."""

    def __init__(self, rule):
        super().__init__(lambda received: self.rule(read_prompt(received.json)))
        self.rule = rule
        self._counted = 0

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    @property
    def environment(self):
        """Points each provider's SDK here."""
        return {
            "OPENAI_BASE_URL": self.base_url,
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "test-key"),
        }

    def take_count(self):
        """How many requests have come since this was last called."""
        before, self._counted = self._counted, len(self.requests)
        return self._counted - before
