"""Proxies are only chosen here. Nothing is sent."""

import pytest
from yarl import URL

from turngate.net.routes import proxy_for


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("*", "http://a.test", True),
        ("b.test, a.test", "http://api.a.test", True),
        (".a.test", "http://A.test", True),
        ("*.a.test", "http://api.a.test", True),
        ("a.test", "http://data.test", False),
        ("a.test:8080", "http://a.test:8080", True),
        ("a.test:8080", "http://a.test", False),
        ("127.0.0.0/8", "http://127.1.2.3", True),
        ("127.0.0.1", "http://127.0.0.11", False),
        ("127.0.0.1:81", "http://127.0.0.1:81", True),
        ("::1", "http://[::1]:8000", True),
        ("[::1]", "http://[::1]:8000", True),
        (",", "http://a.test", False),
    ],
)
def test_no_proxy_covers_domains_ports_and_networks(no_proxy, url, direct):
    env = {"HTTP_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert proxy_for(URL(url), env) == (None if direct else URL("http://proxy.test:3128"))


def test_each_scheme_has_its_own_proxy_and_all_proxy_is_the_fallback():
    env = {"HTTPS_PROXY": "http://secure.test", "all_proxy": "http://any.test"}
    assert proxy_for(URL("https://a.test"), env).host == "secure.test"
    assert proxy_for(URL("http://a.test"), env).host == "any.test"


def test_a_socks_proxy_is_refused_rather_than_bypassed():
    with pytest.raises(ValueError, match="ALL_PROXY"):
        proxy_for(URL("http://a.test"), {"ALL_PROXY": "socks5://proxy.test"})
