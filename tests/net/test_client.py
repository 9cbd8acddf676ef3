import asyncio
import gzip
import ssl

import pytest
import trustme

from tests.fakes.http_server import Drop, Hang, HttpServer, Raw, Stream, unused_port
from tests.fakes.proxy_server import ProxyServer
from turngate.net.client import HttpClient, Request, TransportError

KEYS = {"Authorization": "Bearer sesame", "X-Api-Key": "sesame"}


def send(url, method="GET", headers=None, body=None, env=None, **options):
    async def once():
        async with HttpClient(env or {}) as client:
            return await client.send(Request(method, url, headers or {}, body), **options)

    return asyncio.run(once())


def failure(*args, **options):
    with pytest.raises(TransportError) as caught:
        send(*args, **options)
    return caught.value


def redirect(status, location):
    return Raw(status=status, headers={"Location": location})


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls_server(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HttpServer("over TLS", tls=context) as server:
        yield server


@pytest.fixture
def bundle(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


def test_an_error_status_is_a_response_and_is_not_retried():
    with HttpServer(Raw({"why": "é"}, 503, {"X-Thing": "1"})) as server:
        response = send(server.url)
    assert (response.status, response.json()) == (503, {"why": "é"})
    assert response.headers["x-thing"] == "1"
    assert len(server.requests) == 1


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "DELETE"])
def test_a_dropped_request_is_never_sent_again(method):
    async def twice(url):
        async with HttpClient({}) as client:
            await client.send(Request(method, url))
            await client.send(Request(method, url))

    with HttpServer("fine", Drop()) as server, pytest.raises(TransportError) as caught:
        asyncio.run(twice(server.url))
    assert caught.value.maybe_received
    assert len(server.requests) == 2


def test_a_refused_connection_is_known_not_to_have_arrived_and_shows_no_credential():
    port = unused_port()
    error = failure(f"http://me:sesame@127.0.0.1:{port}/chat?key=sesame")
    assert not error.maybe_received
    assert str(error) == f"cannot reach http://127.0.0.1:{port}/chat: connection refused"


def test_in_a_container_an_unreachable_localhost_points_to_the_host_action():
    error = failure(f"http://127.0.0.1:{unused_port()}", env={"TURNGATE_IN_CONTAINER": "1"})
    assert "cannot reach the runner's localhost" in str(error)
    assert "host/action.yml" in str(error)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Hang(), "timeout"),
        (Stream(["a"], then="hang"), "timeout"),
        (Stream(["a"], then="cut"), "cut"),
        (Raw(b"not gzip", headers={"Content-Encoding": "gzip"}), "cut"),
    ],
)
def test_a_response_that_never_finishes_is_an_error(step, cause):
    with HttpServer(step) as server:
        assert failure(server.url, timeout=0.2 if cause == "timeout" else 20).cause == cause


def test_the_last_event_ends_a_stream_that_the_server_keeps_open():
    with HttpServer(Stream(["a", "bye", "late"], then="hang")) as server:
        response = send(server.url, is_last=lambda event: event.data == "bye", timeout=20)
    assert [event.data for event in response.events] == ["a", "bye"]


@pytest.mark.parametrize(
    "step",
    [
        Raw(b"x" * 2001),
        Raw(gzip.compress(b"x" * 1_000_000), headers={"Content-Encoding": "gzip"}),
        Stream([b"data: " + b"x" * 2001], then="hang"),
    ],
)
def test_a_response_past_the_size_limit_is_refused(step):
    with HttpServer(step) as server:
        assert failure(server.url, max_bytes=2000, timeout=20).cause == "too_large"


def test_text_follows_the_stated_charset():
    latin = Raw("é".encode("latin-1"), headers={"Content-Type": "text/plain; charset=iso-8859-1"})
    unknown = Raw("é", headers={"Content-Type": "text/plain; charset=klingon"})
    with HttpServer(latin, unknown) as server:
        assert [send(server.url).text, send(server.url).text] == ["é", "é"]


def test_a_header_with_a_line_break_is_refused_without_showing_it():
    with HttpServer("fine") as server:
        error = failure(server.url, headers={"X-Key": "ses\r\name"})
    assert (error.cause, server.requests) == ("unusable", [])
    assert "ses" not in str(error)


def test_a_redirect_on_the_same_host_keeps_the_request():
    with HttpServer(redirect(307, "/chat/"), "fine") as server:
        assert send(f"{server.url}/chat", "POST", KEYS, b"hello").text == "fine"
    second = server.requests[1]
    assert (second.method, second.path, second.body) == ("POST", "/chat/", b"hello")
    assert second.headers["X-Api-Key"] == "sesame"


def test_credentials_never_follow_a_redirect_to_another_host():
    with HttpServer("there") as other, HttpServer(redirect(307, other.url)) as server:
        assert send(server.url, "GET", KEYS).text == "there"
        assert send(server.url, "POST", KEYS, b"sesame").status == 307
    (followed,) = other.requests
    assert "sesame" not in str(followed.headers)


def test_a_post_is_not_turned_into_a_get_unless_the_server_says_see_other():
    with HttpServer(redirect(302, "/login"), redirect(303, "/answer"), "fine") as server:
        assert send(server.url, "POST", body=b"a").status == 302
        assert send(server.url, "POST", body=b"a").text == "fine"
    assert (server.requests[-1].method, server.requests[-1].body) == ("GET", b"")


def test_a_redirect_loop_ends():
    with HttpServer(redirect(302, "/")) as server:
        assert send(server.url).status == 302
    assert len(server.requests) == 5


def test_an_unknown_authority_is_refused_with_advice(tls_server):
    error = failure(tls_server.url)
    assert error.cause == "unusable"
    assert "SSL_CERT_FILE" in str(error)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_custom_authority_is_trusted(tls_server, bundle, variable):
    env = {"CURL_CA_BUNDLE": "/no/such/file", variable: bundle}
    assert send(tls_server.url, env=env).text == "over TLS"


def test_an_unreadable_bundle_is_named_when_it_matters(tls_server):
    error = failure(tls_server.url, env={"SSL_CERT_FILE": "/no/such/file"})
    assert "SSL_CERT_FILE (/no/such/file)" in str(error)


def test_https_to_a_plain_server_says_so():
    with HttpServer("plain") as server:
        assert "plain http://" in str(failure(server.url.replace("http:", "https:"), timeout=20))


def test_plain_requests_go_through_the_proxy_with_its_password():
    with HttpServer("direct") as server, ProxyServer() as proxy:
        env = {"HTTP_PROXY": proxy.url.replace("//", "//me:pw@")}
        assert send(f"{server.url}/x", env=env).text == "from the proxy"
        assert send(server.url, env={**env, "NO_PROXY": "127.0.0.1"}).text == "direct"
    (proxied,) = proxy.requests
    assert proxied.path == f"{server.url}/x"
    assert proxied.headers["Proxy-Authorization"] == "Basic bWU6cHc="


def test_https_is_tunnelled_so_that_the_proxy_sees_no_key(tls_server, bundle):
    with ProxyServer(tunnel_to=tls_server) as proxy:
        env = {"https_proxy": proxy.url, "SSL_CERT_FILE": bundle}
        assert send(tls_server.url, headers=KEYS, env=env).text == "over TLS"
    assert proxy.requests[0].method == "CONNECT"
    assert "sesame" not in str(proxy.requests[0].headers)


def test_a_proxy_that_refuses_is_named_without_its_password(tls_server):
    with ProxyServer() as proxy:
        error = failure(tls_server.url, env={"HTTPS_PROXY": proxy.url.replace("//", "//me:pw@")})
    assert str(error).endswith(f"through the proxy {proxy.url}: it answered 407")
