"""Requests that are written and read by hand, so that a test can stop half way."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPResponse, IncompleteRead
from typing import NamedTuple
from urllib.parse import urlsplit

from support.servers import PATIENCE_SECONDS
from support.serving import Client


class Received(NamedTuple):
    content: bytes
    is_whole: bool


@contextmanager
def begun(
    client: Client, method: str, path: str, *headers: str, body: bytes = b"", version: str = "1.1"
) -> Iterator[socket.socket]:
    """A connection on which this much has been sent."""
    address = urlsplit(client.server.url)
    lines = [f"{method} /api/v1/{path} HTTP/{version}", f"Host: {address.netloc}"]
    lines += [f"Authorization: Bearer {client.token}", *headers, "", ""]
    with socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS) as connection:
        connection.sendall("\r\n".join(lines).encode() + body)
        yield connection


def chunk(content: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(content), content)


def status_on(connection: socket.socket) -> int:
    """Of the next answer, which may be `100 Continue`."""
    with connection.makefile("rb", buffering=0) as answer:
        status = int(answer.readline().split()[1])
        while answer.readline().strip():
            pass
    return status


@contextmanager
def half_pushed(client: Client, table: str, content: bytes, *headers: str) -> Iterator[socket.socket]:
    """A push of CSV that the server has begun to read, and whose last chunk is still to come."""
    headers = ("Content-Type: text/csv", "Transfer-Encoding: chunked", "Expect: 100-continue", *headers)
    with begun(client, "POST", f"tables/{table}/rows", *headers) as connection:
        assert status_on(connection) == 100
        connection.sendall(chunk(content))
        yield connection


@contextmanager
def asked(client: Client, sql: str, accept: str, version: str = "1.1") -> Iterator[HTTPResponse]:
    """An answer of which only the head has been read."""
    body = json.dumps({"sql": sql}).encode()
    headers = ("Content-Type: application/json", f"Content-Length: {len(body)}", f"Accept: {accept}")
    request = begun(client, "POST", "sql", *headers, body=body, version=version)
    with request as connection, HTTPResponse(connection) as answer:
        answer.begin()
        yield answer


def rest_of(answer: HTTPResponse) -> Received:
    content = bytearray()
    try:
        while part := answer.read1():
            content += part
    except (IncompleteRead, ConnectionResetError):
        return Received(bytes(content), is_whole=False)
    return Received(bytes(content), is_whole=True)
