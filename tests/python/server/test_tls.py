"""A server that speaks TLS, under a private certificate authority."""

import socket
from urllib.parse import urlsplit

import pytest
import requests
import trustme
from support.bodies import BODIES, CSV
from support.servers import HOST
from support.serving import Server, eventually


class Certificates:
    def __init__(self, folder):
        self.certificate = folder / "certificate.pem"
        self.key = folder / "key.pem"
        self.authority = folder / "authority.pem"
        self.flags = ("--tls-cert", str(self.certificate), "--tls-key", str(self.key))
        self.issue()

    def issue(self) -> None:
        """Replaces the files with those of a new authority."""
        authority = trustme.CA()
        issued = authority.issue_cert(HOST)
        authority.cert_pem.write_to_path(self.authority)
        issued.cert_chain_pems[0].write_to_path(self.certificate)
        issued.private_key_pem.write_to_path(self.key)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@pytest.fixture
def server(binary, compiled, tmp_path, certificates):
    server = Server(binary, tmp_path / "server", compiled)
    server.authority = str(certificates.authority)
    try:
        server.start(*certificates.flags)
        yield server
    finally:
        server.kill()


def is_trusted(server) -> bool:
    try:
        return server.operator.request("GET", "me").ok
    except requests.exceptions.SSLError:
        return False


def test_the_command_pushes_and_reads_if_it_trusts_the_authority(server, tmp_path):
    client = server.add_tenant()
    (tmp_path / "t.csv").write_bytes(BODIES[CSV])
    trusting = {"SSL_CERT_FILE": server.authority}
    client.command("load", "t", str(tmp_path / "t.csv"), **trusting)
    assert client.command("sql", "TABLE t", "--format", "csv", **trusting).stdout == BODIES[CSV].decode()
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    assert "certificate" in client.command("sql", "TABLE t", status=1, SSL_CERT_FILE=str(tmp_path / "other.pem")).stderr


def test_plain_http_gets_no_answer_and_a_silent_client_holds_up_no_other(server):
    address = urlsplit(server.url)
    with socket.create_connection((HOST, address.port)), socket.create_connection((HOST, address.port), 20) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: serac\r\n\r\n")
        assert not plain.recv(100).startswith(b"HTTP/1.1 200")
        assert is_trusted(server)


def test_a_new_certificate_is_taken_up_and_a_broken_one_is_not(server, certificates):
    assert is_trusted(server)
    certificates.issue()
    eventually(lambda: is_trusted(server), "the new certificate")
    certificates.certificate.write_text("half written")
    eventually(lambda: is_trusted(server) and "certificate" in str(server.log()[-3:]), "a warning")
    assert is_trusted(server)


def test_the_server_does_not_start_without_a_certificate_and_its_key(binary, compiled, tmp_path, certificates):
    server = Server(binary, tmp_path / "server", compiled)
    serve = ("serve", "--listen", f"{HOST}:0")
    assert "--tls-key" in server.command(*serve, *certificates.flags[:2], status=2).stderr
    trustme.CA().private_key_pem.write_to_path(certificates.key)
    assert "key" in server.command(*serve, *certificates.flags, status=1).stderr
    certificates.certificate.unlink()
    assert "certificate.pem" in server.command(*serve, *certificates.flags, status=1).stderr
