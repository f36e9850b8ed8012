"""An HTTP proxy on loopback, in which a test stands between Serac and a server."""

import json
import re
import ssl
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.servers import HOST


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def names_table(self, name: str = "[^/]+") -> bool:
        return bool(re.search(f"/tables/{name}$", self.path))

    def is_commit(self, table: str = "[^/]+") -> bool:
        return self.method == "POST" and self.names_table(table)


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, value: object, status: int = 200) -> "Reply":
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    @classmethod
    def error(cls, status: int, kind: str = "RESTException", message: str = "made up by the test") -> "Reply":
        return cls.of({"error": {"code": status, "type": kind, "message": message}}, status)

    def with_fields(self, fields: dict) -> "Reply":
        return Reply.of(json.loads(self.body) | fields, self.status)


class Proxy:
    """Gives each request to `handle`, which a test may replace. If that returns None, the connection drops."""

    def __init__(self, upstream: str, uri: str):
        self.upstream, self.uri = upstream, uri
        self.handle: Callable[[Request], Reply | None] = self.forward
        self.requests: list[Request] = []

    def forward(self, request: Request) -> Reply:
        # The Host header passes unchanged, since S3's signatures cover it.
        headers = {key: value for key, value in request.headers.items() if key.lower() != "accept-encoding"}
        with closing(HTTPConnection(urlsplit(self.upstream).netloc)) as connection:
            connection.request(request.method, request.target, request.body, headers)
            answer = connection.getresponse()
            kept = {key: value for key, value in answer.getheaders() if key != "Transfer-Encoding"}
            return Reply(answer.status, answer.read(), kept)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        if len(request.body) < length:
            raise ConnectionResetError
        self.server.proxy.requests.append(request)
        reply = self.server.proxy.handle(request)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for key, value in ({"Content-Length": str(len(reply.body))} | reply.headers).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        # Clients are killed, and refuse certificates, on purpose.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            self.failures.append(traceback.format_exc())


@contextmanager
def proxy(upstream: str, tls: ssl.SSLContext | None = None) -> Iterator[Proxy]:
    with Server((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.proxy = Proxy(upstream, f"{'https' if tls else 'http'}://{HOST}:{server.server_port}")
        server.failures = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()
        assert not server.failures, server.failures[0]


@contextmanager
def with_atomic_commits(upstream: str) -> Iterator[str]:
    """The URI of a proxy that lets one request at a time reach a REST catalog.

    SeaweedFS rejects a commit that is stale when it arrives, but can accept several that arrive together.
    """
    lock = threading.Lock()

    def handle(request):
        with lock:
            return front.forward(request)

    with proxy(upstream) as front:
        front.handle = handle
        yield front.uri
