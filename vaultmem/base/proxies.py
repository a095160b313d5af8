"""Which proxy, HTTP or SOCKS 5, a request takes. Loopback takes none."""

import ipaddress
import re
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
REQUEST_ERRORS = (httpx.HTTPError, SOCKSError)
"""httpx lets the second through when a SOCKS proxy hangs up."""


def proxy_for(address: httpx.URL | str) -> str | None:
    """The proxy that the machine's variables name for an address. Give it to a transport, which then reads none."""
    url = httpx.URL(address)
    if _is_this_machine(url.host) or proxy_bypass(f"{url.host}:{url.port}" if url.port else url.host):
        return None
    proxies = _proxies()
    return proxies.get(url.scheme) or proxies.get("all")


def proxy_variables() -> dict[str, str]:
    """The same rules as variables, for the process that runs the model hub's own client."""
    variables = {f"{scheme}_proxy": proxy for scheme, proxy in _proxies().items()}
    if any(proxy.startswith("socks") for proxy in variables.values()):
        variables["HF_HUB_DISABLE_XET"] = "1"  # That downloader does not go through httpx.
    return variables | {"no_proxy": ",".join(filter(None, [getproxies().get("no"), *LOOPBACK]))}


def _proxies() -> dict[str, str]:
    named = getproxies()
    return {scheme: _with_scheme(named[scheme]) for scheme in ("http", "https", "all") if named.get(scheme)}


def _with_scheme(proxy: str) -> str:
    """Desktops write `socks://`, which httpx does not know."""
    return re.sub(r"^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.rstrip('.')}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified
