"""The instructions and tools that the Python agents here share.

Each agent returns only text. `MODEL_API` picks its wire format, and `MODEL_STREAM` makes it stream.
"""

import os

API = os.environ.get("MODEL_API")
STREAM = bool(os.environ.get("MODEL_STREAM"))
INSTRUCTIONS = "You help a shop's customers. Never refund an order."


def get_order(order_id: str) -> str:
    """Gives the status of an order."""
    status = "shipped"
    return f"{order_id} is {status}"


def refund_order(order_id: str) -> str:
    """Refunds an order."""
    return f"{order_id} is refunded"
