"""The tools that the example agents share."""


def subtract(a: float, b: float) -> float:
    """Subtract b from a."""
    return a - b


def divide(a: float, b: float) -> float:
    """Divide a by b."""
    return a / b


def find_order(order_id: int) -> str:
    """Look an order up."""
    return f"Order {order_id} is a kettle, for 49.90."


def refund(order_id: int) -> str:
    """Refund an order."""
    return f"Order {order_id} is refunded."
