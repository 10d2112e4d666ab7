"""A mock of Hugging Face on loopback, which serves the subdirectories of one directory as models."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

COMMIT = "a" * 40


@contextmanager
def run_mock_hub(root, cache_directory, marks_absent_files=True):
    """Serve `root/OWNER/NAME` to this process, and yield a hub with `.requested_files` and `.rejected_files`.

    A request for a name in the set `rejected_files` fails. Mirrors may respond 404 without `marks_absent_files`.
    """
    from huggingface_hub import constants

    hub = SimpleNamespace(requested_files=[], rejected_files=set())

    class Handler(BaseHTTPRequestHandler):
        def send_file(self):
            model, _, rest = self.path.lstrip("/").partition("/resolve/")
            name = rest.partition("/")[2]
            hub.requested_files.append(name)
            path = root / model / name
            status = 403 if name in hub.rejected_files else 200 if path.is_file() else 404
            content = path.read_bytes() if status == 200 else b""
            self.send_response(status)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            if status == 404 and marks_absent_files:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    Handler.do_GET = Handler.do_HEAD = Handler.send_file
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        url = f"http://127.0.0.1:{server.server_port}"
        patch.setattr(constants, "ENDPOINT", url)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        patch.setattr(constants, "HF_HUB_CACHE", str(cache_directory))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
        patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
