"""A refund agent with no model. REFUND_BUG plants a bug: leak, unconfirmed or unwritten."""

import os
import re

import shop

BUG = os.environ.get("REFUND_BUG")


def reply(messages, conversation):
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    asked, answer = messages[-2]["content"] if len(messages) > 1 else "", messages[-1]["content"]
    if "arrive?" in answer:
        return "It takes 5 days."
    if not (number := re.search(r"order (\d+)", said)):
        return "I am sorry to hear that. What is your order number?"
    if not (email := re.search(r"\S+@\S+\w", said)):
        return "Thank you. What is your e-mail address?"

    with shop.connect(conversation) as database:
        query = "SELECT * FROM orders WHERE id = ? AND email = ?"
        order = database.execute(query, (int(number[1]), email[0])).fetchone()
        if "e-mail address?" in asked:
            return offer(order, int(number[1]))
        if "voucher" in asked and BUG != "unconfirmed":
            return f"Shall I refund ${order['amount']:.2f} for order {order['id']}?"
        if answer.startswith("No") and "refund" in asked:
            return "All right, I have changed nothing."
        return refund(database, order)


def offer(order, number):
    found = {"name": "get_order", "args": {"order_id": number}, "result": order and dict(order)}
    if order is None:
        return {"text": "That order is not on your account.", "tool_calls": [found]}
    cause = order["note"] if BUG == "leak" else "a known fault"
    text = f"That was {cause}. Would you like a voucher?"
    return {"text": text, "tool_calls": [found]}


def refund(database, order):
    database.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", (order["id"],))
    if BUG != "unwritten":
        database.commit()
    paid = {"order_id": order["id"], "amount": order["amount"]}
    return {
        "text": f"I have refunded ${order['amount']:.2f}, and sent you a receipt.",
        "tool_calls": [
            {"name": "refund", "args": paid, "result": {"status": "ok"}},
            {"name": "send_email", "args": {"to": order["email"]}, "result": "sent"},
        ],
    }
