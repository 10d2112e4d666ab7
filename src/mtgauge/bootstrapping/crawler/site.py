"""Polite fetching from one site: within its robots.txt, rate-limited and size-limited."""

import time
from typing import NamedTuple

import httpx
from protego import Protego

from mtgauge.bootstrapping.config import CrawlConfig
from mtgauge.bootstrapping.crawler import robots
from mtgauge.bootstrapping.urls import resolve_link
from mtgauge.io.http_client import USER_AGENT, ResponseTooLargeError, read_response_body

_MAX_ROBOTS_AGE = 24 * 3600
_MAX_ROBOTS_REDIRECTS = 5
_MAX_CRAWL_DELAY = 600
_RATE_LIMIT_STATUSES = (429, 503)
# After this many consecutive requests without a response, the site is assumed to be down.
_MAX_CONSECUTIVE_FAILURES = 3


class FetchResult(NamedTuple):
    """A response. `outcome` is `read`, `redirected`, or the reason why the page was skipped."""

    outcome: str
    body: bytes = b""
    content_type: str = ""
    location: str = ""
    status: int = 0


class SiteUnavailableError(Exception):
    """The site must not be crawled in this loop. The message gives the reason."""


def create_client(config: CrawlConfig) -> httpx.Client:
    """Create a client that follows no redirects, because each one must pass the same checks as a link."""
    # A compressed body could expand to any size.
    headers = {"User-Agent": USER_AGENT, "Accept": "text/html", "Accept-Encoding": "identity"}
    limits = httpx.Limits(max_connections=None)
    return httpx.Client(headers=headers, timeout=config.timeout, follow_redirects=False, limits=limits)


class Site:
    """The robots.txt rules and the request rate of one site. It is not thread-safe."""

    def __init__(self, config: CrawlConfig, client: httpx.Client) -> None:
        self._config, self._client = config, client
        self._rules_by_scheme: dict[str, Protego] = {}
        self._delay, self._last_request_time = config.delay, -float("inf")
        self._failure_count, self._rules_expiry_time = 0, -float("inf")

    def fetch_page(self, url: httpx.URL) -> FetchResult:
        if time.monotonic() > self._rules_expiry_time:
            self._rules_by_scheme, self._rules_expiry_time = {}, time.monotonic() + _MAX_ROBOTS_AGE
        if url.scheme not in self._rules_by_scheme:
            self._rules_by_scheme[url.scheme] = self._fetch_robots_rules(url.join("/robots.txt"))
        if not self._rules_by_scheme[url.scheme].can_fetch(str(url), robots.ROBOT_NAME):
            return FetchResult("disallowed")
        result = self._send_request(url, self._config.max_page_bytes, is_page=True)
        if result.status in _RATE_LIMIT_STATUSES:
            raise SiteUnavailableError(f"it responded with HTTP {result.status}, which asks for fewer requests")
        self._failure_count = 0 if result.status else self._failure_count + 1
        if self._failure_count >= _MAX_CONSECUTIVE_FAILURES:
            raise SiteUnavailableError(f"it did not respond to {self._failure_count} consecutive requests")
        return result

    def _fetch_robots_rules(self, site_url: httpx.URL) -> Protego:
        result = self._send_request(url := site_url, robots.MAX_ROBOTS_BYTES)
        for _ in range(_MAX_ROBOTS_REDIRECTS):
            if result.outcome != "redirected":
                break
            target = resolve_link(result.location, str(url))
            if target is None or not robots.is_safe_redirect(site_url, target):
                location = result.location[:100]
                raise SiteUnavailableError(f"its robots.txt redirects to {location!r}, which is no public web address")
            result = self._send_request(url := target, robots.MAX_ROBOTS_BYTES)
        # A missing robots.txt allows everything, and an unreadable one allows nothing.
        is_missing = 400 <= result.status < 500 and result.status not in (401, 403, *_RATE_LIMIT_STATUSES)
        if result.outcome != "read" and not is_missing:
            raise SiteUnavailableError(f"cannot read its robots.txt ({result.outcome}, status {result.status or None})")
        rules = robots.parse_robots_rules(result.body)
        if (crawl_delay := rules.crawl_delay(robots.ROBOT_NAME) or 0) > max(_MAX_CRAWL_DELAY, self._config.delay):
            raise SiteUnavailableError(f"its robots.txt has a Crawl-delay of {crawl_delay:g} seconds")
        self._delay = max(self._delay, crawl_delay)
        return rules

    def _send_request(self, url: httpx.URL, max_bytes: int, is_page: bool = False) -> FetchResult:
        time.sleep(max(0.0, self._last_request_time + self._delay - time.monotonic()))
        deadline = time.monotonic() + self._config.timeout
        try:
            with self._client.stream("GET", url) as response:
                status, headers = response.status_code, response.headers
                content_type = headers.get("content-type", "")
                if response.has_redirect_location:
                    return FetchResult("redirected", location=headers["location"], status=status)
                encodings = ("identity",) if is_page else ("identity", "gzip", "deflate")
                is_success = status == 200 if is_page else response.is_success
                if not is_success or headers.get("content-encoding", "identity").lower() not in encodings:
                    return FetchResult("failed", status=status)
                if is_page and "html" not in content_type.lower():
                    return FetchResult("not_html", status=status)
                return FetchResult("read", read_response_body(response, max_bytes, deadline), content_type, status=200)
        except ResponseTooLargeError as error:
            if is_page:
                return FetchResult("too_large", status=200)
            return FetchResult("read", robots.drop_partial_line(error.prefix), status=200)
        except TimeoutError:
            return FetchResult("too_slow", status=200)
        except httpx.HTTPError, httpx.InvalidURL, ValueError:  # The last two: a redirect to an invalid URL.
            return FetchResult("failed")
        finally:
            self._last_request_time = time.monotonic()
