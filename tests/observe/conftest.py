import pytest

from tests.fakes.model_server import ModelServer, Say


def shop_assistant(received):
    """Looks the order up, and then says what the tool gave."""
    last = received.json["messages"][-1]
    if last["role"] == "tool":
        return Say(f"It is {last['content']}.")
    if "order" in last["content"]:
        return Say(calls=[("find_order", {"id": "A17"})])
    return Say("It is 42.")


@pytest.fixture
def model():
    with ModelServer(shop_assistant) as server:
        yield server
