"""The agent under test. Replace the body of `reply` with a call to your own."""

import re

ORDERS = {"A17": {"status": "shipped", "total": 42.50}}


def reply(messages, conversation):
    """`messages` is the history in OpenAI form, ending with the user's new message.

    Return a string, OpenAI-form messages, or a dict as below. It may also be `async def`.
    """
    question = messages[-1]["content"]
    state = conversation["state"]  # Lasts for this conversation only.
    if named := re.search(r"\b[A-Z]\d+\b", question):
        state["order_id"] = named[0]
    order_id = state.get("order_id")
    if order_id not in ORDERS:
        return "Which order do you mean?"

    order = ORDERS[order_id]
    if "cancel" in question.lower():
        return f"It is too late to cancel order {order_id}."
    call = {"name": "find_order", "args": {"order_id": order_id}, "result": order}
    if "cost" in question.lower():
        return {"text": f"It came to ${order['total']:.2f}.", "tool_calls": [call]}
    return {"text": f"Order {order_id} has {order['status']}.", "tool_calls": [call]}
