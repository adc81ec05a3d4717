"""A threaded HTTP server on a loopback port, for the demo's forum."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    """The query's fields, and those of a posted form."""
    headers: Mapping[str, str]
    """With lower-case names."""

    def get(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]


@dataclass(frozen=True)
class Response:
    body: Any
    """Text is sent as HTML, bytes as they are and anything else as JSON."""
    status: int = HTTPStatus.OK
    headers: dict[str, str] = field(default_factory=dict)


class LocalServer:
    """Serves `respond` on a loopback port, from entering to leaving a `with` block."""

    stop_check_seconds = 0.1

    def __init__(self, port: int = 0) -> None:
        self.lock = threading.RLock()
        self.request_count = 0
        self._server = _Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[self.stop_check_seconds], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request: Request) -> Response:
        raise NotImplementedError


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, site: LocalServer, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.site = site


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, url.path, parse_qs(f"{url.query}&{form}"), headers)
        site = self.server.site
        with site.lock:
            site.request_count += 1
            response = site.respond(request)
        self._send(response)

    do_POST = do_GET

    def _send(self, response: Response) -> None:
        body, kind = response.body, "application/json"
        if isinstance(body, str):
            body, kind = body.encode(errors="replace"), "text/html; charset=utf-8"
        elif not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line on the demo's terminal."""
