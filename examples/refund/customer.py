"""Plays the user by rule, from the facts in the goal."""

import re


def reply(messages, conversation):
    goal = conversation["goal"]
    if not any(message["role"] == "user" for message in messages):
        return "I would like my money back."
    asked = messages[-1]["content"]
    if "order number" in asked:
        return f"It is {re.search(r'order [0-9]+', goal)[0]}."
    if "e-mail address?" in asked:
        return re.search(r"\S+@\S+\w", goal)[0]
    if "voucher" in asked:
        return "No, I want my money back." if "not a voucher" in goal else "Yes, please."
    if asked.endswith("?"):
        return "Yes, please."
    return None
