"""A client for JSON APIs that take an API key, and the bounded response reader that it shares with the crawler."""

import json
import os
import re
import ssl
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote_plus, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import tenacity

from mtgauge.errors import InputError
from mtgauge.version import __version__

USER_AGENT = f"mtgauge/{__version__}"
_MAX_ATTEMPTS = 5
_MAX_RETRY_DELAY = 120.0
_MAX_RESPONSE_BYTES = 32 << 20
_TRANSIENT_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504, 529}
_MAX_ERROR_CHARACTERS = 4000
# An exhausted balance shares status 429 with rate limits, but does not end with waiting.
_EXHAUSTED_BALANCE = re.compile(r"(?i)insufficient.(quota|balance|funds|credit)|billing.(hard.limit|not.active)")


class ApiError(InputError):
    """A failed API request.

    Attributes:
        status: The HTTP status code of an error response, and None otherwise.
        response_text: The start of that response's body, without the key.
    """

    def __init__(self, message: str, status: int | None = None, response_text: str = "") -> None:
        super().__init__(message)
        self.status, self.response_text = status, response_text


class ResponseTooLargeError(Exception):
    """A response body that exceeds the size limit. `prefix` is the part within the limit."""

    def __init__(self, prefix: bytes) -> None:
        super().__init__(f"the response exceeds {len(prefix)} bytes")
        self.prefix = prefix


@dataclass
class _TransientError(Exception):
    reason: str
    status: int | None = None
    retry_after: float | None = None
    response_text: str = ""


def validate_base_url(url: str) -> str:
    """Return `url` without a trailing slash. It appears in signatures and messages, so it must contain no secret."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not all("!" <= char <= "~" and char not in "@?#" for char in url):
        raise InputError(
            "An API URL must have the form https://host/path, without a password or a query string. "
            "Put the API key in an environment variable."
        )
    return url.rstrip("/")


def read_api_key(variable: str) -> str:
    """Return the API key in the environment variable `variable`, or "" if it is unset."""
    key = os.environ.get(variable, "").strip()
    if not all("!" <= char <= "~" for char in key):
        raise InputError(f"The API key in ${variable} contains a space or a character that is not printable ASCII.")
    return key


def read_response_body(response: httpx.Response, max_bytes: int, deadline: float) -> bytes:
    """Read and decode a streamed body. httpx's timeout applies to each read, so it does not bound the total time.

    Raises:
        ResponseTooLargeError: If the body exceeds `max_bytes`.
        TimeoutError: If `time.monotonic()` passes `deadline`.
    """
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise ResponseTooLargeError(bytes(body[:max_bytes]))
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


@dataclass(frozen=True)
class JsonApiClient:
    """A base URL and its API key.

    Requests go directly to an httpx transport, because `httpx.Client` logs each URL, which may contain the key.
    A transport never follows redirects, so the key reaches no other host.

    Attributes:
        key_parameter: The query parameter that carries the key. If None, the key is sent as a bearer token.
        timeout: Seconds for one attempt.
        key_header: A header that carries the key in addition to the bearer token.
    """

    url: str
    key: str = field(default="", repr=False)
    key_parameter: str | None = None
    timeout: float = 120.0
    key_header: str | None = None
    # The system's certificate store, which includes an organization's own authorities. httpx's default does not.
    _ssl_context: ssl.SSLContext = field(default_factory=ssl.create_default_context, init=False, repr=False)

    def request_json(self, path: str, query: dict[str, str] | None = None, body: object = None) -> Any:
        """Send a GET request, or a POST request with `body`, and parse the response. Transient failures are retried.

        Raises:
            ApiError: If the failure is permanent, or if all attempts fail.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
            wait=_get_retry_delay,
            reraise=True,
        )
        try:
            return retrying(self._send_request, path, query or {}, body)
        except _TransientError as error:
            raise self.make_error(
                f"{error.reason} ({_MAX_ATTEMPTS} attempts)", error.status, error.response_text
            ) from None

    def make_error(self, reason: str, status: int | None = None, response_text: str = "") -> ApiError:
        """Return the error "Request to URL failed: `reason`." Servers echo keys, so the key is redacted."""
        return ApiError(f"Request to {self.url} failed: {self.redact_text(reason)}.", status, response_text)

    def redact_text(self, text: str) -> str:
        """Return `text` on one line, without the key and without unprintable characters."""
        for encoded_key in filter(None, (self.key, quote_plus(self.key), json.dumps(self.key)[1:-1])):
            text = text.replace(encoded_key, "[key]")
        return " ".join("".join(char if char.isprintable() else " " for char in text).split())

    def _build_request(self, path: str, query: dict[str, str], body: object) -> httpx.Request:
        headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
        if self.key_parameter:
            query = {**query, self.key_parameter: self.key}
        elif self.key:
            headers["Authorization"] = f"Bearer {self.key}"
            if self.key_header:
                headers[self.key_header] = self.key
        extensions = {"timeout": httpx.Timeout(self.timeout).as_dict(), "trace": _remove_logged_values}
        method = "GET" if body is None else "POST"
        return httpx.Request(
            method, f"{self.url}/{path}", params=query, headers=headers, json=body, extensions=extensions
        )

    def _send_request(self, path: str, query: dict[str, str], body: object) -> Any:
        deadline = time.monotonic() + self.timeout
        try:
            request = self._build_request(path, query, body)
            with httpx.HTTPTransport(verify=self._ssl_context, proxy=_get_proxy_url(request.url)) as transport:
                response = transport.handle_request(request)
                content = read_response_body(response, _MAX_RESPONSE_BYTES, deadline)
        except httpx.TimeoutException, TimeoutError:
            raise _TransientError(f"timed out after timeout={self.timeout:g} s") from None
        except (httpx.HTTPError, ResponseTooLargeError) as error:
            raise _TransientError(str(error) or type(error).__name__) from None
        except (httpx.InvalidURL, ValueError, ImportError) as error:  # ImportError: a SOCKS proxy without socksio.
            raise self.make_error(str(error).rstrip(".")) from None
        if response.status_code != 200:
            raise self._make_status_error(response, content)
        try:
            return json.loads(content)
        except ValueError, RecursionError:
            raise _TransientError("the response is not JSON") from None

    def _make_status_error(self, response: httpx.Response, content: bytes) -> Exception:
        status, retry_after = response.status_code, _parse_retry_after(response.headers.get("Retry-After", ""))
        # Redact before truncating, which could leave a prefix of the key.
        text = self.redact_text(content.decode(errors="replace"))[:_MAX_ERROR_CHARACTERS]
        reason = f"HTTP {status} {text[:300]}".rstrip()
        if _EXHAUSTED_BALANCE.search(text):
            reason += ". Check the account's balance"
        elif status in _TRANSIENT_STATUSES:
            if (retry_after or 0) <= _MAX_RETRY_DELAY:
                return _TransientError(reason, status, retry_after, text)
            reason += f", with Retry-After of {retry_after:.0f} s. Retry after that delay"
        elif response.is_redirect:
            reason = f"HTTP {status}, a redirect, which is not followed. Use the final URL"
        elif status in (401, 403):
            reason += ". Check the API key"
        return self.make_error(reason, status, text)


def _get_proxy_url(url: httpx.URL) -> str | None:
    """Return the environment's proxy for HTTPS only: a proxy cannot read a tunnel, but would see a plain HTTP key."""
    proxy = getproxies().get("https")
    if url.scheme != "https" or not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _remove_logged_values(_event: str, info: dict[str, Any]) -> None:
    """Remove response headers and exceptions, which may echo the key, before httpcore logs `info` at DEBUG level."""
    info.pop("return_value", None)
    info.pop("exception", None)


def _get_retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, _TransientError) and error.retry_after is not None:
        return error.retry_after
    return tenacity.wait_exponential()(state)


def _parse_retry_after(header: str) -> float | None:
    """Return the delay in seconds. The header is a number of seconds or a date."""
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
        except ValueError, TypeError:
            return None
