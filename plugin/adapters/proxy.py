"""The proxy that the environment names, for the libraries that do not look for it themselves."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    """`HTTPS_PROXY`, if the address is an HTTPS one that `NO_PROXY` does not exempt."""
    address = urlsplit(url)
    if address.scheme != "https" or proxy_bypass(address.netloc):
        return None
    proxy = getproxies().get("https")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
