"""Routes are only worked out here. Nothing is sent."""

import pytest
from yarl import URL

from turngate.net.routes import Routes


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
    routes = Routes({"HTTP_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy})
    assert routes.to(URL(url)).proxy == (None if direct else URL("http://proxy.test:3128"))


def test_each_scheme_has_its_own_proxy_and_all_proxy_is_the_fallback():
    routes = Routes({"HTTPS_PROXY": "http://secure.test", "all_proxy": "http://any.test"})
    assert routes.to(URL("https://a.test")).proxy.host == "secure.test"
    assert routes.to(URL("http://a.test")).proxy.host == "any.test"


def test_a_socks_proxy_is_refused_rather_than_bypassed():
    with pytest.raises(ValueError, match="ALL_PROXY"):
        Routes({"ALL_PROXY": "socks5://proxy.test"}).to(URL("http://a.test"))


def test_the_environment_is_read_once_for_each_host():
    env = {"HTTP_PROXY": "http://proxy.test"}
    routes = Routes(env)
    first = routes.to(URL("http://a.test/one"))
    env.clear()
    assert routes.to(URL("http://a.test/two")) is first


def test_plain_http_loads_no_certificates():
    routes = Routes({"SSL_CERT_FILE": "/no/such/file"})
    routes.to(URL("http://a.test"))
    assert routes.unreadable_certificates == []
