"""The proxy and the certificates for each host, from the usual environment variables."""

import ipaddress
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

_CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
)


@dataclass(frozen=True, slots=True)
class Route:
    proxy: URL | None
    # True stands for aiohttp's own context, which trusts the system's authorities.
    tls: ssl.SSLContext | bool


class Routes:
    """Works each host's route out once: doing so for every request doubles a run's time."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._known: dict[tuple[str, str | None, int | None], Route] = {}
        self._tls: ssl.SSLContext | bool | None = None
        # A path of the runner means nothing in a container, so this matters only if TLS fails.
        self.unreadable_certificates: list[str] = []

    def to(self, url: URL) -> Route:
        """Raises `ValueError` for a proxy that cannot be used."""
        key = (url.scheme, url.host, url.port)
        if key not in self._known:
            proxy = self._proxy(url)
            encrypted = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
            self._known[key] = Route(proxy, self._trust() if encrypted else True)
        return self._known[key]

    def _variable(self, name: str) -> str:
        return (self._env.get(name.lower()) or self._env.get(name) or "").strip()

    def _proxy(self, url: URL) -> URL | None:
        name = f"{url.scheme.upper()}_PROXY"
        if not self._variable(name):
            name = "ALL_PROXY"
        address = self._variable(name)
        exceptions = self._variable("NO_PROXY").lower().replace(",", " ").split()
        if not address or any(_covers(entry, url) for entry in exceptions):
            return None
        try:
            proxy = URL(address if "://" in address else f"http://{address}")
        except ValueError:
            proxy = URL()
        if proxy.scheme not in ("http", "https") or not proxy.host:
            raise ValueError(f"{name} is not the address of an http:// or https:// proxy")
        return proxy

    def _trust(self) -> ssl.SSLContext | bool:
        if self._tls is None:
            named = {
                self._env[name]: name for name in _CERTIFICATE_VARIABLES if self._env.get(name)
            }
            self._tls = self._context(named) if named else True
        return self._tls

    def _context(self, named: Mapping[str, str]) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for path, variable in named.items():
            try:
                if Path(path).is_dir():
                    context.load_verify_locations(capath=path)
                else:
                    context.load_verify_locations(cafile=path)
            except OSError:
                self.unreadable_certificates.append(f"{variable} ({path})")
        return context


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _covers(entry: str, url: URL) -> bool:
    """Whether one entry of NO_PROXY (a domain, address or network, or `*`) covers a URL."""
    host = url.host or ""
    if entry == "*":
        return True
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{url.port}").lstrip("*.").strip("[]")
        return host == domain or host.endswith(f".{domain}")
