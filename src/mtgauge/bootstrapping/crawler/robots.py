"""The rules of a robots.txt file, as RFC 9309 defines them."""

import ipaddress
import re
import socket

import httpx
from protego import Protego

ROBOT_NAME = "mtgauge"
MAX_ROBOTS_BYTES = 500 * 1024  # The minimum that the RFC requires a crawler to parse.

_USER_AGENT_LINE = re.compile(r"(?i)\s*user[- ]?agent[\s:]+([a-z_-]+|\*(?![a-z]))?")


def parse_robots_rules(body: bytes) -> Protego:
    """Parse a file. Protego would apply a group for `mt` to `mtgauge`, so each name is reduced to an exact match."""
    lines = re.split(r"[\r\n]", body.decode("utf-8-sig", errors="replace"))
    for index, line in enumerate(lines):
        if match := _USER_AGENT_LINE.match(line):
            name = (match[1] or "").lower()
            lines[index] = f"User-agent: {name if name in (ROBOT_NAME, '*') else 'other'}"
    return Protego.parse("\n".join(lines))


def drop_partial_line(body: bytes) -> bytes:
    """Return a truncated file without its last line, whose path would match more pages than the whole line does."""
    return body[: max(body.rfind(b"\n"), body.rfind(b"\r")) + 1]


def is_safe_redirect(site_url: httpx.URL, target_url: httpx.URL) -> bool:
    """Return False if a public site redirects to a private address, such as a service on the crawler's own network."""
    return target_url.host == site_url.host or not _is_private_host(target_url.host) or _is_private_host(site_url.host)


def _is_private_host(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None)
    except OSError, UnicodeError:  # Behind a proxy, only the proxy resolves public names.
        return False
    return not all(ipaddress.ip_address(address[4][0]).is_global for address in addresses)
