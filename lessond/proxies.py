"""How to reach a server, by the usual variables. Libraries would miss those in `environment`."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from lessond.errors import LessondError

_KINDS = ("http", "https", "all", "no")


@dataclass(frozen=True)
class Proxy:
    variable: str  # for messages, since the address may hold a password
    address: httpx.Proxy


def proxy_for(url: str, env: Mapping[str, str]) -> Proxy | None:
    """As with curl, a lower-case name goes first. With none set, macOS has its own settings."""
    names = {k: n for k in _KINDS for n in (f"{k.upper()}_PROXY", f"{k}_proxy") if env.get(n)}
    values = {kind: env[name].strip() for kind, name in names.items()} or getproxies()
    target = urlsplit(url)
    kind = next((kind for kind in (target.scheme, "all") if values.get(kind)), None)
    if kind is None or proxy_bypass_environment(target.netloc, values):
        return None
    variable = names.get(kind, "the system's settings")
    scheme, _, rest = values[kind].rpartition("://")
    # GNOME writes socks:// for SOCKS 5.
    scheme = {"": "http", "socks": "socks5"}.get(scheme, scheme)
    try:
        return Proxy(variable, httpx.Proxy(f"{scheme}://{rest}"))
    except (ValueError, httpx.InvalidURL):
        raise LessondError(
            f"The proxy in {variable} cannot be used. Write it as http://, https:// or socks5:// "
            "and then host:port."
        ) from None


def certificates(env: Mapping[str, str]) -> ssl.SSLContext:
    """A proxy that looks into traffic signs it with a certificate that these variables name."""
    try:
        return _certificates(env.get("SSL_CERT_FILE") or None, env.get("SSL_CERT_DIR") or None)
    except OSError as error:
        raise LessondError(f"The certificates in SSL_CERT_FILE cannot be read: {error}.") from None


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Loading them takes longer than a local call does."""
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    return httpx.create_ssl_context(trust_env=False)
