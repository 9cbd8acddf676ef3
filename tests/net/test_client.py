"""What the HTTP client does on the wire, seen through the http agent."""

import gzip
import ssl

import pytest
import trustme

from tests.agents.running import ask, http_agent, model_agent, talk
from tests.fakes.http_server import Drop, HttpServer, Raw, Stream, unused_port
from tests.fakes.model_server import ModelServer
from tests.fakes.proxy_server import ProxyServer

KEYS = {"Authorization": "Bearer sesame", "X-Api-Key": "sesame"}
# Without the exception for loopback that every test has, or the machine's own settings.
BARE = {
    spelling: ""
    for name in ("NO_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "SSL_CERT_FILE")
    for spelling in (name, name.lower())
}


def send(url, env=None, **settings):
    return ask(http_agent(url, max_retries=0, **settings), env={**BARE, **(env or {})})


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


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "DELETE"])
def test_a_dropped_request_is_never_sent_again(method):
    with HttpServer("fine", Drop()) as server:
        _, dropped = talk(http_agent(server.url, method=method, max_retries=0), "A", "B")
    assert dropped.fault.message.endswith("the connection was closed early")
    assert len(server.requests) == 2


def test_a_file_is_not_fetched_again_unasked_when_a_kept_connection_drops():
    with HttpServer("text", Drop()) as files, ModelServer("Read.") as server:
        turn = {"input": "Read.", "files": [{"url": f"{files.url}/a.txt"}]}
        _, dropped = talk(model_agent(server), turn, turn)
    assert dropped.fault.message.endswith("(tried 4 times)")
    assert len(files.requests) == 1 + 4


def test_a_refused_connection_is_retried_and_shows_no_credential():
    place = f"127.0.0.1:{unused_port()}/chat"
    fault = ask(http_agent(f"http://me:sesame@{place}?key=sesame")).fault
    assert fault.message == f"cannot reach http://{place}: connection refused (tried 4 times)"


def test_in_a_container_an_unreachable_localhost_points_to_the_host_action():
    fault = send(f"http://127.0.0.1:{unused_port()}", {"TURNGATE_IN_CONTAINER": "1"}).fault
    assert fault.kind == "outage"
    assert "cannot reach the runner's localhost: use host/action.yml" in fault.message


@pytest.mark.parametrize(
    "step", [Stream(["a"], then="cut"), Raw(b"not gzip", headers={"Content-Encoding": "gzip"})]
)
def test_a_response_that_is_not_whole_is_an_outage(step):
    with HttpServer(step) as server:
        assert "sent no whole HTTP response" in send(server.url).fault.message


def test_what_follows_the_last_event_of_a_stream_is_not_read():
    with HttpServer(Stream(["a", "[DONE]", "late"], then="hang")) as server:
        assert send(server.url).response == "a"


@pytest.mark.parametrize("form", ["compressed", "streamed"])
def test_a_response_past_the_size_limit_is_refused(form):
    data = b"data: " + b"x" * 32 * 2**20
    step = Stream([data], then="hang")
    if form == "compressed":
        step = Raw(gzip.compress(data, 1), headers={"Content-Encoding": "gzip"})
    with HttpServer(step) as server:
        turn = {"input": "Read.", "files": [{"url": f"{server.url}/a.txt"}]}
        assert ask(http_agent(server.url, body=["{{ files }}"]), turn).fault.message.endswith(
            "sent more than 32 MiB"
        )


def test_text_follows_the_stated_charset():
    latin = Raw("é".encode("latin-1"), headers={"Content-Type": "text/plain; charset=iso-8859-1"})
    unknown = Raw("é", headers={"Content-Type": "text/plain; charset=klingon"})
    with HttpServer(latin, unknown) as server:
        first, second = talk(http_agent(server.url), "A", "B")
    assert first.response == "é"
    assert second.fault.message == "the response states the unknown charset `klingon`"


def test_a_header_with_a_line_break_is_refused_without_showing_it():
    with HttpServer("fine") as server:
        fault = send(server.url, headers={"X-Key": "ses\r\name"}).fault
    assert (fault.kind, server.requests) == ("outage", [])
    assert "ses" not in fault.message


def test_a_redirect_on_the_same_host_keeps_the_request():
    with HttpServer(redirect(307, "/chat/"), "fine") as server:
        assert send(f"{server.url}/chat", headers=KEYS, body=["hello"]).response == "fine"
    second = server.requests[1]
    assert (second.method, second.path, second.json) == ("POST", "/chat/", ["hello"])
    assert second.headers["X-Api-Key"] == "sesame"


def test_credentials_never_follow_a_redirect_to_another_host():
    with HttpServer("there") as other, HttpServer(redirect(307, other.url)) as server:
        assert send(server.url, method="GET", headers=KEYS).response == "there"
        assert "answered 307" in send(server.url, headers=KEYS).fault.message
    (followed,) = other.requests
    assert "sesame" not in str(followed.headers)


def test_a_post_is_not_turned_into_a_get_unless_the_server_says_see_other():
    with HttpServer(redirect(302, "/login"), redirect(303, "/answer"), "fine") as server:
        assert "answered 302" in send(server.url).fault.message
        assert send(server.url).response == "fine"
    assert (server.requests[-1].method, server.requests[-1].body) == ("GET", b"")


def test_a_redirect_loop_ends():
    with HttpServer(redirect(302, "/")) as server:
        assert "answered 302" in send(server.url, method="GET").fault.message
    assert len(server.requests) == 5


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_custom_authority_is_trusted(tls_server, bundle, variable):
    env = {"CURL_CA_BUNDLE": "/no/such/file", variable: bundle}
    assert send(tls_server.url, env).response == "over TLS"


@pytest.mark.parametrize(
    ("file", "advice"),
    [("", "set SSL_CERT_FILE to"), ("/no/such/file", "SSL_CERT_FILE (/no/such/file)")],
)
def test_an_unknown_authority_is_refused_with_advice(tls_server, file, advice):
    assert advice in send(tls_server.url, {"SSL_CERT_FILE": file}).fault.message


def test_https_to_a_plain_server_says_so():
    with HttpServer("plain") as server:
        assert "plain http://" in send(server.url.replace("http:", "https:")).fault.message


def test_plain_requests_go_through_the_proxy_with_its_password():
    with HttpServer("direct") as server, ProxyServer() as proxy:
        env = {"HTTP_PROXY": proxy.url.replace("//", "//me:pw@")}
        assert send(f"{server.url}/x", env).response == "from the proxy"
        assert send(server.url, {**env, "NO_PROXY": "127.0.0.1"}).response == "direct"
    (proxied,) = proxy.requests
    assert proxied.path == f"{server.url}/x"
    assert proxied.headers["Proxy-Authorization"] == "Basic bWU6cHc="


def test_https_is_tunnelled_so_that_the_proxy_sees_no_key(tls_server, bundle):
    with ProxyServer(tunnel_to=tls_server) as proxy:
        env = {"https_proxy": proxy.url, "SSL_CERT_FILE": bundle}
        assert send(tls_server.url, env, headers=KEYS).response == "over TLS"
    assert proxy.requests[0].method == "CONNECT"
    assert "sesame" not in str(proxy.requests[0].headers)


def test_a_proxy_that_refuses_is_named_without_its_password(tls_server):
    with ProxyServer() as proxy:
        fault = send(tls_server.url, {"HTTPS_PROXY": proxy.url.replace("//", "//me:pw@")}).fault
    assert fault.message.endswith(f"through the proxy {proxy.url}: it answered 407")
