"""A mock HTTP server on loopback that records its requests."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def run_mock_server(handle_request):
    """Yield a server with `.url` and `.requests`.

    `handle_request(request)` returns the response body (a JSON value or bytes), or (status, headers, body).
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def send_mock_response(self):
            content, url = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
            request = SimpleNamespace(
                line=self.requestline,
                path=url.path,
                query=dict(parse_qsl(url.query)),
                headers=self.headers,
                body=json.loads(content) if content else None,
            )
            requests.append(request)
            response = handle_request(request)
            status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    for method in ("GET", "POST", "CONNECT"):
        setattr(Handler, f"do_{method}", Handler.send_mock_response)

    class Server(ThreadingHTTPServer):
        request_queue_size = 32  # The default of 5 is below the chat client's concurrency.

    with Server(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # Raised when a client has timed out.
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()


def make_completion(content, finish_reason="stop", **message):
    """Return the body of a chat completion."""
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def reply_as_judge(request):
    """Mark the first word of the translation as a minor error."""
    quote = json.loads(request.body["messages"][-1]["content"])["translation"].split()[0]
    return make_completion(json.dumps({"errors": [{"quote": quote, "category": "style", "severity": "minor"}]}))


def reply_in_sequence(*responses):
    """Return a request handler that sends each of `responses` once, in order."""
    remaining = iter(responses)
    return lambda _: next(remaining)
