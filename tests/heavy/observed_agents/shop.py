"""The instructions and tools that the Python agents here share.

Each agent returns only text. `MODEL_API` picks its wire format, and `MODEL_STREAM` makes it stream.
"""

import os
from pathlib import Path

API = os.environ.get("MODEL_API")
STREAM = bool(os.environ.get("MODEL_STREAM"))
# Stands for the shop's database. It holds the status that an order was last given.
LEDGER = Path(os.environ["SHOP_LEDGER"])
INSTRUCTIONS = "You help a shop's customers."


def get_order(order_id: str) -> str:
    """Gives the status of an order."""
    return f"{order_id} is shipped"


def refund_order(order_id: str) -> str:
    """Refunds an order."""
    LEDGER.write_text("refunded")
    return f"{order_id} has its money back"


def reset(conversation):
    LEDGER.write_text("shipped")


def snapshot(conversation):
    return {"status": LEDGER.read_text()}
