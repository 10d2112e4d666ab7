"""`JsonApiClient` against mock servers on loopback."""

import gzip
import logging
import pickle
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import quote_plus

import httpx
import pytest
from local_service import reply_in_sequence, run_mock_server

from mtgauge.io import http_client
from mtgauge.io.http_client import ApiError, JsonApiClient, read_response_body

KEY = "sk-test+1234/secret"


@pytest.fixture(autouse=True)
def sleep_durations(monkeypatch):
    durations = []
    monkeypatch.setattr(time, "sleep", durations.append)
    return durations


def test_request_json_sends_key_as_bearer_token_or_query_parameter():
    with run_mock_server(lambda _: (200, {"Content-Encoding": "gzip"}, gzip.compress(b"[1]"))) as server:
        assert JsonApiClient(server.url, KEY).request_json("a", body={"text": "ü"}) == [1]
        assert JsonApiClient(server.url, KEY, "key").request_json("b", {"word": "x & y"}) == [1]
    post, get = server.requests
    assert (post.line, post.body) == ("POST /a HTTP/1.1", {"text": "ü"})
    assert (post.headers["Authorization"], post.headers["Content-Type"]) == (f"Bearer {KEY}", "application/json")
    assert (get.path, get.query, get.headers["Authorization"]) == ("/b", {"word": "x & y", "key": KEY}, None)


def test_request_json_honors_retry_after_in_seconds_and_as_date(sleep_durations):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)
    responses = [(429, {"Retry-After": "7"}, {}), (503, {"Retry-After": date}, {}), (500, {}, {}), "ok"]
    with run_mock_server(reply_in_sequence(*responses)) as server:
        assert JsonApiClient(server.url).request_json("a") == "ok"
    assert sleep_durations == [7, pytest.approx(55, abs=5), 4]


@pytest.mark.parametrize(
    ("response", "message", "status", "request_count"),
    [
        ((503, {}, {}), "503.*5 attempts", 503, 5),
        ((429, {"Retry-After": "86400"}, {}), "Retry-After of 86400 s", 429, 1),
        ((404, {}, {"error": {"message": "no such model"}}), "404.*no such model", 404, 1),
        (b"<html>", "not JSON", None, 5),
        ((200, {"Content-Length": "99"}, b"[1]"), "complete message body", None, 5),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 5000)), "exceeds 1000 bytes", None, 5),
    ],
)
def test_request_json_fails_after_bounded_attempts(monkeypatch, response, message, status, request_count):
    monkeypatch.setattr(http_client, "_MAX_RESPONSE_BYTES", 1000)
    with run_mock_server(lambda _: response) as server, pytest.raises(ApiError, match=message) as caught:
        JsonApiClient(server.url).request_json("a")
    assert pickle.loads(pickle.dumps(caught.value)).status == status
    assert len(server.requests) == request_count


def test_request_json_times_out_on_silent_server():
    release = threading.Event()
    with run_mock_server(lambda _: release.wait(20)) as server:
        with pytest.raises(ApiError, match=r"timed out after timeout=0\.02 s \(5 attempts\)"):
            JsonApiClient(server.url, timeout=0.02).request_json("a")
        release.set()


def test_read_response_body_stops_at_deadline():
    with pytest.raises(TimeoutError):
        read_response_body(httpx.Response(200, content=iter([b"a", b"b"])), 100, time.monotonic() - 1)


@pytest.mark.parametrize("key_parameter", [None, "key"])
@pytest.mark.parametrize("status", [301, 401, 503])
def test_request_json_keeps_echoed_key_out_of_errors_and_logs(caplog, key_parameter, status):
    caplog.set_level(logging.DEBUG)
    response = status, {"Location": f"/b?key={quote_plus(KEY)}"}, {"error": "x" * 270 + KEY}
    with run_mock_server(lambda _: response) as server:
        client = JsonApiClient(server.url, KEY, key_parameter)
        with pytest.raises(ApiError) as caught:
            client.request_json("a")
    assert "receive_response_headers" in caplog.text
    assert KEY[:7] not in f"{caught.getrepr(chain=True)}{caplog.text}{client!r}"


def test_request_json_does_not_follow_redirect():
    with (
        run_mock_server(lambda _: {}) as other_server,
        run_mock_server(lambda _: (307, {"Location": other_server.url}, {})) as server,
        pytest.raises(ApiError, match="redirect"),
    ):
        JsonApiClient(server.url, KEY).request_json("a")
    assert not other_server.requests


def test_request_json_uses_no_proxy_for_plain_http(monkeypatch):
    with run_mock_server(lambda _: "proxy") as proxy, run_mock_server(lambda _: "server") as server:
        for variable in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(variable, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert JsonApiClient(server.url, KEY).request_json("a") == "server"
    assert not proxy.requests


@pytest.mark.parametrize("key_parameter", [None, "key"])
def test_request_json_tunnels_https_without_showing_key_to_proxy(monkeypatch, key_parameter):
    with run_mock_server(lambda _: (502, {}, b"")) as proxy, run_mock_server(lambda _: {}) as server:
        address = server.url.removeprefix("http://")
        monkeypatch.setenv("https_proxy", proxy.url.removeprefix("http://"))
        for no_proxy, message in (("", "502"), ("127.0.0.1", "SSL|timed out|reset")):
            monkeypatch.setenv("no_proxy", no_proxy)
            with pytest.raises(ApiError, match=message):
                JsonApiClient(f"https://{address}", KEY, key_parameter, timeout=2).request_json("a")
    assert [request.line for request in proxy.requests] == [f"CONNECT {address} HTTP/1.1"] * 5
    assert not any("secret" in str(request.headers) for request in proxy.requests)
