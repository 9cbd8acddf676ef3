"""An HTTP proxy on loopback. It answers plain requests itself, and tunnels to one other fake."""

import select
import socket

from tests.fakes.http_server import HttpServer, Raw, Received


class _Handler(HttpServer.handler):
    def do_CONNECT(self):
        proxy = self.server.fake
        proxy.requests.append(Received("CONNECT", self.path, self.headers, b""))
        if proxy.tunnel_to is None:
            self.send_whole(Raw(status=407))
            return
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", proxy.tunnel_to.port)) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)


class ProxyServer(HttpServer):
    handler = _Handler

    def __init__(self, tunnel_to=None):
        super().__init__("from the proxy")
        self.tunnel_to = tunnel_to
