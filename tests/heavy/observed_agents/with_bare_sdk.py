"""A hand-written tool loop on Anthropic's SDK."""

from anthropic import Anthropic
from shop import INSTRUCTIONS, STREAM, get_order, refund_order

FUNCTIONS = {function.__name__: function for function in (get_order, refund_order)}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}
TOOLS = [
    {"name": name, "description": function.__doc__, "input_schema": SCHEMA}
    for name, function in FUNCTIONS.items()
]
SETTINGS = {"model": "claude-haiku-4-5", "max_tokens": 1000, "system": INSTRUCTIONS, "tools": TOOLS}
client = Anthropic()


def ask(history):
    if not STREAM:
        return client.messages.create(**SETTINGS, messages=history)
    with client.messages.stream(**SETTINGS, messages=history) as stream:
        return stream.get_final_message()


def run(call):
    content = FUNCTIONS[call.name](**call.input)
    return {"type": "tool_result", "tool_use_id": call.id, "content": content}


def reply(messages, conversation):
    history = conversation["state"].setdefault("history", [])
    history.append(messages[-1])
    while True:
        content = ask(history).content
        history.append({"role": "assistant", "content": content})
        results = [run(block) for block in content if block.type == "tool_use"]
        if not results:
            return "".join(block.text for block in content if block.type == "text")
        history.append({"role": "user", "content": results})
