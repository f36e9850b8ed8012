"""A server's home that is copied or moved to another path."""

import shutil

import pytest
import shop
from shop import ADD_UP, balances, files_in
from support.serving import Server, serving
from support.upkeep import set_properties

# Its deletes name data files by their paths.
WITH_DELETES = """CREATE TABLE t{version}
    TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = 'merge-on-read') AS SELECT * FROM range(4)"""


@pytest.fixture
def original(make_server):
    """A tenant of a server that has stopped."""
    server = make_server()
    client = shop.stocked(server.add_tenant())
    for version in (2, 3):
        client.sql(WITH_DELETES.format(version=version), f"DELETE FROM t{version} WHERE id = 0")
    client.sql("CREATE VIEW total AS SELECT sum(n) AS n FROM balances")
    client.set_secret("kept", "a value")
    client.upload("logic", shop.UPSERT)
    client.put_workload("w", ADD_UP)
    client.run("w")
    client.sql(shop.payment((1, 1)))
    assert server.stop() == 0
    return client


def test_a_home_that_is_moved_twice_goes_on(original, binary, compiled, tmp_path):
    home = original.server.home
    for number in (1, 2):
        folder = tmp_path / f"place {number}"
        folder.mkdir()
        home = home.rename(folder / "home")
        with serving(Server(binary, folder, compiled)) as server:
            client = original.at(server)
            client.run("w")
            assert balances(client) == [(1, 10 + number), (2, 20)]
            assert client.rows("TABLE total") == [(30 + number,)]
            for table in ("t2", "t3"):
                rows = client.rows(f"DELETE FROM {table} WHERE id = {number}", f"SELECT id FROM {table} ORDER BY id")
                assert rows == [(n,) for n in range(number + 1, 4)], table
            client.sql("CALL system.rewrite_data_files('t2', options => map('rewrite-all', 'true'))")
            assert client.rows("SELECT count(*) FROM t2") == [(3 - number,)]
            client.push("payments", "id,n\n1,1\n")
            assert (client.names("secrets"), client.names("components")) == (["kept"], ["logic"])
    assert list(tmp_path.glob("*/home")) == [home]


def test_a_copy_writes_and_deletes_only_its_own_files(original, binary, compiled, tmp_path):
    before = files_in(original.server.home)
    shutil.copytree(original.server.home, tmp_path / "copy/home")
    with serving(Server(binary, tmp_path / "copy", compiled)) as server:
        client = original.at(server)

        def data_files(table):
            return set(client.folder.glob(f"warehouse/**/{table}*/data/*.parquet"))

        [first] = data_files("balances")
        client.run("w")
        client.sql(set_properties({"serac.orphans.min-age-ms": "0"}, "payments"))
        client.sql("CALL system.remove_orphan_files('payments', older_than => now())")
        assert client.rows("SELECT sum(n) FROM payments") == [(31,)]

        client.sql("INSERT OVERWRITE balances VALUES (7, 70)", "CALL system.maintain('balances', keep_snapshots => 1)")
        assert not first.exists() and balances(client) == [(7, 70)]
        assert data_files("t2")
        client.sql("DROP TABLE t2 PURGE")
        assert not data_files("t2")
        server.operator.delete(f"tenants/{client.tenant}?purge=true")
    assert files_in(original.server.home) == before
