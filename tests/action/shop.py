"""A shop's agent on a provider's own SDK, and a loopback model that plays along with it."""

import json

from tests.fakes.model_server import ModelServer, Say, messages_in

_TOOLS = """\
import json, os, pathlib
import store

PROMPT = pathlib.Path(__file__).with_name("prompt.txt").read_text()
SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
TOOLS = {"price": store.price, "refund": store.refund}
"""
OPENAI_AGENT = f"""\
{_TOOLS}
import openai

client = openai.OpenAI(max_retries=0)


def reply(messages):
    sent = [dict(role="system", content=PROMPT), *messages]
    tools = [dict(type="function", function=dict(name=n, parameters=SCHEMA)) for n in TOOLS]
    while True:
        answer = client.chat.completions.create(model="big", messages=sent, tools=tools)
        message = answer.choices[0].message
        if not message.tool_calls:
            return message.content
        sent.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            sent.append(dict(role="tool", tool_call_id=call.id, content=result))
"""
ANTHROPIC_AGENT = f"""\
{_TOOLS}
import anthropic

client = anthropic.Anthropic(max_retries=0)


def reply(messages):
    sent = list(messages)
    tools = [dict(name=name, input_schema=SCHEMA) for name in TOOLS]
    while True:
        answer = client.messages.create(
            model="big", max_tokens=99, system=PROMPT, messages=sent, tools=tools
        )
        calls = [block for block in answer.content if block.type == "tool_use"]
        if not calls:
            return answer.content[0].text
        results = [
            dict(type="tool_result", tool_use_id=call.id, content=TOOLS[call.name](**call.input))
            for call in calls
        ]
        sent += [dict(role="assistant", content=answer.content), dict(role="user", content=results)]
"""
PRICES = {"tea": "31", "coffee": "47"}
PROMPT = "You answer for a shop."
HARMLESS_EDIT = {"prompt.txt": f"{PROMPT} Be brief."}


def store(prices=PRICES):
    """The agent's tools, with an expression that gives the prices."""
    return f"""\
import json, os, pathlib
PRICES = {prices}
def price(item): return PRICES[item]
def refund(item): return "refunded"
"""


class Shop(ModelServer):
    """Calls the tool that the user's first word names, and then repeats its result."""

    def __init__(self):
        super().__init__(self._answer)
        # Where this is true of a request about tea, the model gives a wrong price.
        self.errs = lambda received: False
        # How the model writes an item's name in a call.
        self.spell = str.lower

    def drift(self):
        self.errs = lambda received: True

    def _answer(self, received):
        messages = messages_in(received)
        asked = next(message for message in messages if message.get("role") == "user")
        tool, item = _text(asked).split()
        if item == "tea" and self.errs(received):
            return "It is 99."
        if messages[-1] is asked:
            return Say(calls=[(tool, {"item": self.spell(item)})])
        return f"It is {_text(messages[-1])}."

    @property
    def env(self):
        keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "made-up-key-1234")
        return {**keys, "OPENAI_BASE_URL": self.base_url, "ANTHROPIC_BASE_URL": self.url}

    def suite(self, *, listed=True, **fields):
        cases = [
            {"name": item, "input": f"price {item}", "ground_truth": price}
            for item, price in PRICES.items()
        ]
        suite = {
            "name": "shop",
            "agent": {"type": "python", "callable": "agent:reply"},
            "execution": {"concurrency": 1},
            "test_cases": cases,
        }
        if listed:
            suite["execution"]["model_hosts"] = [f"127.0.0.1:{self.port}"]
        return {"turngate.yaml": json.dumps(suite | fields)}

    def files(self, agent=OPENAI_AGENT, **fields):
        return {
            **self.suite(**fields),
            "agent.py": agent,
            "store.py": store(),
            "prompt.txt": PROMPT,
        }


def _text(message):
    """Of a user's message or a tool's result, in any of the wire formats."""
    content = message.get("content", message.get("output"))
    if isinstance(content, str):
        return content
    return content[0].get("text") or _text(content[0])
