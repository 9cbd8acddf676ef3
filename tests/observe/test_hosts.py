import pytest

from turngate.observe.hosts import may_reuse_from

LISTED = ("gateway.example", "127.0.0.1:4000")


@pytest.mark.parametrize(
    ("url", "may"),
    [
        ("https://api.openai.com/v1/responses", True),
        ("https://us-east5-aiplatform.googleapis.com/v1/models/m:generateContent", True),
        ("https://gateway.example:8443/v1/messages", True),
        ("http://127.0.0.1:4000/v1/messages", True),
        ("http://127.0.0.1:4001/v1/messages", False),
        ("http://api.openai.com/v1/responses", False),
        ("https://api.openai.com:8443/v1/responses", False),
        ("https://api.openai.com.example/v1/responses", False),
        ("https://shop.openai.azure.com/openai/deployments/d/chat/completions", False),
    ],
)
def test_only_public_providers_and_listed_hosts_are_reused(url, may):
    assert may_reuse_from(url, LISTED) is may
