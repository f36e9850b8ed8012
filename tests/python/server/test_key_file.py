"""The key under which a server's database keeps secrets, catalogs' settings and grants."""

import stat

from records import all_stored
from support.lake import sqlite_keys
from support.servers import HOST, dead_end
from support.serving import Server, serving

PASSWORD = "h8Zq41xTk"
COMMANDS = [("serve", "--listen", f"{HOST}:0"), ("tenant", "list"), ("token", "list"), ("usage",)]


def test_catalogs_and_grants_are_not_stored_in_the_clear(make_server, database, tmp_path):
    server = make_server("", database)
    with dead_end() as nowhere:
        storage = {"s3.endpoint": f"http://{nowhere}", "s3.access-key-id": "id", "s3.secret-access-key": PASSWORD}
        grants = {
            "connections": {"shop": {"uri": f"postgresql://serac:{PASSWORD}@{nowhere}/shop"}},
            "prefixes": {"landing": {"root": "s3://landing/shop"} | storage},
            "catalogs": {"common": sqlite_keys(tmp_path / "common") | storage},
        }
        client = server.add_tenant("findable", {"more": sqlite_keys(tmp_path / "more") | storage}, grants)
        shown = str([client.get("me"), server.operator.items("tenants"), server.log()])
        server.kill()
    stored = all_stored(server.home, database)
    assert b"findable" in stored
    assert PASSWORD.encode() not in stored and PASSWORD not in shown


def test_without_its_key_the_database_is_not_opened(make_server, database, binary, compiled, tmp_path):
    server = make_server("", database)
    client = server.add_tenant()
    client.set_secret("a", PASSWORD)
    assert server.stop() == 0
    file = server.home / "server.key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    kept = file.rename(tmp_path / "kept.key")
    for command in COMMANDS:
        assert "server.key" in server.command(*command, status=1).stderr, command
    assert not file.exists()

    another = Server(binary, tmp_path / "another", compiled).home / "server.key"
    for wrong in (another.read_bytes(), b"", b"no key"):
        file.write_bytes(wrong)
        for command in COMMANDS:
            assert "server.key" in server.command(*command, status=1).stderr, command
        assert file.read_bytes() == wrong

    kept.rename(file)
    server.start()
    assert client.names("secrets") == ["a"]


def test_servers_with_homes_of_their_own_share_a_key_file(binary, compiled, tmp_path, postgres_url):
    def server_in(folder):
        return Server(binary, tmp_path / folder, compiled, "", postgres_url, SERAC_KEY_FILE=str(tmp_path / "one.key"))

    with serving(server_in("first")) as first, serving(server_in("second")) as second:
        client = first.add_tenant(None, {"local": sqlite_keys(tmp_path)})
        client.sql("CREATE TABLE t AS SELECT 1 AS id")
        assert client.at(second).rows("TABLE t") == [(1,)]
    assert list(tmp_path.rglob("*.key")) == [tmp_path / "one.key"]
