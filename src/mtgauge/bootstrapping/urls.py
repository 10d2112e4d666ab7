"""Normalization of the URLs that the crawler requests."""

import httpx


def resolve_link(link: str, base_url: str = "") -> httpx.URL | None:
    """Return the URL to request for `link` on the page `base_url`, or None if it is not HTTP or has credentials."""
    try:
        url = httpx.URL(base_url).join(link.strip())
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url.copy_with(fragment=None, raw_path=url.raw_path)
    except httpx.InvalidURL, ValueError:
        pass
    return None


def get_site_name(url: httpx.URL) -> str:
    """Return the host, with the port unless it is the default. HTTP and HTTPS are one site, but two ports are two."""
    return url.netloc.decode()
