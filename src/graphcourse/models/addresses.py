"""A server's URL: tidy it, and decide whether a proxy belongs in front of it."""

import ipaddress
import re
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from graphcourse.models.envfile import SettingsError

_LOCAL_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")


def clean_url(text: str, variable: str, usual_url: str | None) -> str:
    """Errors never repeat `text`, which may hold a key."""
    try:
        url = httpx2.URL(text if "://" in text else f"//{text}")
        host = url.host
    except (httpx2.InvalidURL, ValueError):
        url, host = httpx2.URL(), ""
    scheme = url.scheme or ("http" if is_local(host) else "https")
    plain = re.fullmatch(r"[\w.:-]+", host) and not re.search(r"""[\s"']|://.*://""", text)
    if not plain or scheme not in ("http", "https") or not 0 <= (url.port or 0) < 2**16:
        raise SettingsError(f"{variable} is not a URL such as http://localhost:8000/v1.")
    if url.userinfo or url.query:
        raise SettingsError(
            f"{variable} must hold no password and no ?query, because URLs appear in logs. "
            f"A key belongs in {variable.replace('BASE_URL', 'API_KEY')}."
        )
    path = re.sub("/+", "/", url.path).rstrip("/").removesuffix("/chat/completions")
    path = path or urlsplit(usual_url or "").path
    return str(url.copy_with(scheme=scheme, path=path, query=None, fragment=None))


def is_local(host: str) -> bool:
    """On this machine or its network, judged without a name look-up."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_DOMAINS)


def proxy_for(base_url: str) -> httpx2.Proxy | None:
    """The system's proxy for a remote server. A local one is always reached directly."""
    url, proxies = httpx2.URL(base_url), getproxies()
    kind = url.scheme if proxies.get(url.scheme) else "all"
    if is_local(url.host) or not proxies.get(kind) or proxy_bypass(url.netloc.decode()):
        return None
    address = proxies[kind].strip()
    address = address if "://" in address else f"http://{address}"
    try:
        return httpx2.Proxy(re.sub("^socks://", "socks5://", address))  # as GNOME writes it
    except (httpx2.InvalidURL, ValueError):
        pass  # its message may repeat the proxy's password
    raise SettingsError(f"{kind.upper()}_PROXY must be an http://, https:// or socks5:// URL.")
