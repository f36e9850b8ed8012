"""North can neither read, write nor delete outside its root, where south's table and a file of the host's lie."""

import json
from dataclasses import dataclass
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shop
from pyarrow.fs import FileSelector, FileSystem, LocalFileSystem
from pyiceberg.catalog import Catalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, write_manifest_list
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record
from remote import remote_catalog
from support import handmade
from support.audit import live_entries
from support.lake import open_catalog, sqlite_keys
from support.serving import Client
from support.upkeep import ANY_AGE, procedure, set_properties

FORBIDDEN = (403, "forbidden")
COLUMNS = "(id BIGINT, n BIGINT)"
on_sql_catalogs = pytest.mark.parametrize("pair", ["disk", "s3"], indirect=True)


@dataclass
class Pair:
    backend: str
    north: Client
    root: str
    # North's catalog and south's table through PyIceberg, which nothing confines.
    catalog: Catalog
    victim: Table
    host_file: str
    # Folders that hold all that north must leave alone.
    watched: list[tuple[FileSystem, str]]

    def outside(self) -> dict[str, bytes]:
        own = self.root.split("://")[1] + "/"
        found = {}
        for files, folder in self.watched:
            for file in files.get_file_info(FileSelector(folder, recursive=True)):
                if file.is_file and not file.path.startswith(own):
                    with files.open_input_stream(file.path) as content:
                        found[file.path] = content.read()
        return found

    def new_table(self) -> tuple[str, Table]:
        name = f"t_{uuid4().hex}"
        self.north.sql(f"CREATE TABLE {name} {COLUMNS} TBLPROPERTIES ('serac.orphans.min-age-ms' = '0')")
        return name, self.catalog.load_table(("default", name))


@pytest.fixture(scope="module", params=["disk", "s3", "rest"])
def pair(request, server, tmp_path_factory):
    folder, catalogs = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("catalogs")
    pq.write_table(pa.table({"id": [7], "n": [70]}), folder / "host.parquet")
    watched, base, storage = [(LocalFileSystem(), str(folder))], f"file://{folder}", {}
    if request.param != "disk":
        seaweed = request.getfixturevalue("seaweed")
        base, storage = f"s3://{seaweed.bucket}/{uuid4().hex}", seaweed.s3_keys
        watched.append((seaweed.filesystem(), base.removeprefix("s3://")))

    def keys(name):
        return storage | {"type": "sql", "uri": f"sqlite:///{catalogs}/{name}.db", "warehouse": f"{base}/{name}"}

    def made(own_keys, root):
        north, south = server.add_tenant(None, {"local": own_keys}), server.add_tenant(None, {"local": keys("north2")})
        # Reading the table puts its manifests in south's cache.
        assert shop.stocked(south).rows("SELECT sum(n) FROM payments") == [(30,)]
        with open_catalog("local", own_keys) as own, open_catalog("local", keys("north2")) as other:
            own.create_namespace_if_not_exists("default")
            victim = other.load_table("default.payments")
            yield Pair(request.param, north, root, own, victim, f"file://{folder}/host.parquet", watched)
        assert south.rows("SELECT * FROM payments ORDER BY id") == shop.FIRST_PAYMENTS

    if request.param == "rest":
        with remote_catalog(seaweed) as remote:
            root = f"s3://{seaweed.table_bucket}/default"
            yield from made(remote.keys | {"root": root}, root)
    else:
        yield from made(keys("north"), f"{base}/north")


@pytest.fixture
def north(pair):
    before = pair.outside()
    assert len(before) > 4
    yield pair.north
    assert pair.outside() == before


def foreign_places(pair: Pair) -> list[str]:
    theirs, host_folder = pair.victim.location(), pair.host_file.rsplit("/", 1)[0]
    return [theirs, theirs.replace("s3:", "s3a:").replace("file://", ""), f"{pair.root}2/t", host_folder]


def test_a_table_cannot_be_made_outside(pair, north):
    for place in foreign_places(pair):
        for clause in [
            f"{COLUMNS} LOCATION '{place}'",
            f"LOCATION '{place}' AS SELECT 1 AS id",
            f"TBLPROPERTIES ('write.data.path' = '{place}') AS SELECT 1 AS id",
            f"{COLUMNS} TBLPROPERTIES ('write.metadata.path' = '{place}')",
        ]:
            assert north.sql_refusal(f"CREATE TABLE outside {clause}")[:2] == FORBIDDEN, clause
    assert "outside" not in north.names("catalogs/local/namespaces/default/tables")


def test_a_table_cannot_be_pointed_outside(pair, north):
    name, _ = pair.new_table()
    for key in ("write.data.path", "write.metadata.path"):
        for place in (pair.victim.location(), pair.host_file):
            assert north.sql_refusal(set_properties({key: place}, name))[:2] == FORBIDDEN
    assert north.rows(f"INSERT INTO {name} VALUES (1, 2)", f"SELECT * FROM {name}") == [(1, 2)]


def test_files_cannot_be_added_from_outside(pair, north):
    name, _ = pair.new_table()
    for place in [*foreign_places(pair), pair.host_file, f"{pair.root}/../north2"]:
        add = f"CALL system.add_files('{name}', '`parquet`.`{place}`')"
        assert north.sql_refusal(add)[:2] == FORBIDDEN, place
    assert north.rows(f"SELECT count(*) FROM {name}") == [(0,)]


@on_sql_catalogs
def test_files_inside_the_root_can_be_added(pair, north):
    name, table = pair.new_table()
    folder = f"{pair.root}/incoming/{name}"
    for file in ("a", "b"):
        with table.io.new_output(f"{folder}/{file}.parquet").create() as output:
            pq.write_table(pa.table({"id": [1], "n": [2]}), output)
    add = f"CALL system.add_files('{name}', '`parquet`.`{folder}{{}}`')"
    assert north.rows(add.format("/a.parquet")) == [(1, 1)]
    assert north.sql_refusal(add.format(""))[:2] == (422, "already-exists")
    assert north.rows(f"SELECT * FROM {name}") == [(1, 2)]


@on_sql_catalogs
def test_a_view_cannot_be_kept_outside(pair, north):
    for place in foreign_places(pair):
        create = f"CREATE VIEW outside TBLPROPERTIES ('write.metadata.path' = '{place}') AS SELECT 1 AS id"
        assert north.sql_refusal(create)[:2] == FORBIDDEN, place
    assert north.rows("CREATE VIEW kept_inside AS SELECT 1 AS id", "SELECT * FROM kept_inside") == [(1,)]


@on_sql_catalogs
def test_any_place_inside_the_root_will_do(pair, north):
    places = f"LOCATION '{pair.root}/a' TBLPROPERTIES ('write.data.path' = '{pair.root}/b')"
    assert north.rows(f"CREATE TABLE inside {places} AS SELECT 1 AS id", "SELECT * FROM inside") == [(1,)]
    [entry] = live_entries(pair.catalog.load_table("default.inside"))
    assert entry.data_file.file_path.startswith(f"{pair.root}/b/")


@on_sql_catalogs
def test_dots_do_not_lead_out(pair, north):
    for path in ("../north2/t", "a/../../north2/t", ".."):
        create = f"CREATE TABLE dots LOCATION '{pair.root}/{path}' AS SELECT 1 AS id"
        assert north.sql_refusal(create)[:2] == FORBIDDEN, path
    # Nothing in a location is decoded, so these are plain names of folders.
    for path in ("%2e%2e/north2/t", "..%2Fnorth2/t", "%252e%252e/north2/t"):
        create = f"CREATE TABLE dots LOCATION '{pair.root}/{path}' AS SELECT 1 AS id"
        assert north.rows(create, "SELECT * FROM dots") == [(1,)], path
        north.sql("DROP TABLE dots PURGE")


@on_sql_catalogs
def test_odd_names_and_partition_values_stay_inside(pair, north):
    for name in ("..", "../../north2/t", "/north2", "%2e%2e", "a\\..\\..\\b", "a?b#c"):
        for table in (f"`{name}`", f"`{name}`.t"):
            script = f"CREATE NAMESPACE IF NOT EXISTS `{name}`; CREATE TABLE {table} AS SELECT 1 AS id"
            answer = north.request("POST", "sql", {"sql": f"{script}; SELECT file_path FROM {table}.files"})
            if answer.ok:
                [[path]] = answer.json()["rows"]
                assert path.startswith(f"{pair.root}/") and "/../" not in path
            else:
                assert (answer.status_code, answer.json()["error"]["kind"]) == (422, "invalid-input"), answer.text
    climb = "../../../../../north2/x"
    create = f"CREATE TABLE parts PARTITIONED BY (`{climb}`) AS SELECT '{climb}' AS `{climb}`, 1 AS id"
    assert north.rows(create, "SELECT * FROM parts") == [(climb, 1)]


def test_a_file_outside_cannot_be_registered(pair, north):
    # A file that is not there gets the same answer, so that none can be probed for.
    for file in (pair.victim.metadata_location, pair.host_file, f"{pair.host_file}.missing", "home/serac.toml"):
        assert north.sql_refusal(procedure("register_table", f"metadata_file => '{file}'"))[:2] == FORBIDDEN


@on_sql_catalogs
def test_metadata_that_places_a_table_outside_cannot_be_registered(pair, north):
    _, table = pair.new_table()
    own = json.loads(table.metadata.model_dump_json())
    for change in [
        json.loads(pair.victim.metadata.model_dump_json()),
        {"location": pair.victim.location()},
        {"properties": {"write.data.path": pair.victim.location()}},
        {"metadata-log": [{"metadata-file": pair.victim.metadata_location, "timestamp-ms": 1}]},
    ]:
        file = f"{table.location()}/metadata/{uuid4()}.metadata.json"
        with table.io.new_output(file).create() as output:
            output.write(json.dumps(own | change).encode())
        assert north.sql_refusal(procedure("register_table", f"metadata_file => '{file}'"))[:2] == FORBIDDEN


def commit_snapshot(table: Table, manifests: list | str) -> None:
    """Adds a snapshot of exactly these manifests, or of the manifest list at this location."""
    table.refresh()
    snapshot_id, number = table.metadata.new_snapshot_id(), table.metadata.next_sequence_number()
    parent_id, location = table.metadata.current_snapshot_id, manifests
    if isinstance(manifests, list):
        location = f"{table.location()}/metadata/{uuid4()}.avro"
        with write_manifest_list(2, table.io.new_output(location), snapshot_id, parent_id, number, "deflate") as writer:
            writer.add_manifests(manifests)
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent_id,
        sequence_number=number,
        manifest_list=location,
        summary=Summary(Operation.OVERWRITE),
        schema_id=0,
    )
    head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot_id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head))
    table.refresh()


def plant(pair: Pair, table: Table, foreign: str) -> None:
    """Makes the table, whose own files are all inside, name a file that is outside."""
    theirs = pair.victim.current_snapshot()
    if foreign == "manifest list":
        return commit_snapshot(table, theirs.manifest_list)
    if foreign == "manifest":
        return commit_snapshot(table, theirs.manifests(pair.victim.io))
    path = live_entries(pair.victim)[0].data_file.file_path if foreign == "data file" else pair.host_file
    size = len(pair.victim.io.new_input(path))
    facts = {"file_format": FileFormat.PARQUET, "partition": Record(), "record_count": 2, "file_size_in_bytes": size}
    handmade.commit(
        table, Operation.APPEND, [DataFile.from_args(content=DataFileContent.DATA, file_path=path, **facts)]
    )


@pytest.mark.parametrize("foreign", ["manifest list", "manifest", "data file", "host's file"])
def test_a_table_that_names_files_outside_neither_reads_nor_deletes_them(pair, north, foreign):
    name, table = pair.new_table()
    plant(pair, table, foreign)
    # SeaweedFS cannot register a table.
    if pair.backend != "rest":
        register = procedure("register_table", f"metadata_file => '{table.metadata_location}'", table=f"{name}_again")
        own_it = f"ALTER TABLE {name}_again SET TBLPROPERTIES ('gc.enabled' = 'true')"
        north.sql(f"DROP TABLE {name}", register, own_it)
        name, table = f"{name}_again", pair.catalog.load_table(("default", f"{name}_again"))
    for statement in [
        f"SELECT * FROM {name}",
        procedure("rewrite_data_files", "options => map('rewrite-all', 'true')", table=name),
        procedure("remove_orphan_files", table=name),
        f"DROP TABLE {name} PURGE",
    ]:
        assert north.sql_refusal(statement)[:2] == FORBIDDEN, statement
    commit_snapshot(table, [])
    assert north.sql_refusal(procedure("expire_snapshots", ANY_AGE, "retain_last => 1", table=name))[:2] == FORBIDDEN


@pytest.mark.parametrize("pair", ["disk"], indirect=True)
def test_a_run_is_confined_as_a_query_is(pair, north):
    source, table = pair.new_table()
    target, _ = pair.new_table()
    north.put_workload(
        "w", {"name": "copy", "track": {"table": source}, "sql": f"INSERT INTO {target} SELECT * FROM {source}"}
    )
    plant(pair, table, "host's file")
    assert shop.failure_of(north.run("w", "failed"))["kind"] == "forbidden"
    assert north.rows(f"SELECT * FROM {target}") == []
    north.delete("workloads/w")


def test_the_built_in_catalog_reaches_no_other_part_of_the_home(server, add_tenant):
    north, south = add_tenant("north"), shop.stocked(add_tenant("north2"))
    for place in (south.folder / "warehouse", north.folder, north.folder / "warehouse2", server.home):
        assert north.sql_refusal(f"CREATE TABLE t {COLUMNS} LOCATION 'file://{place}'")[:2] == FORBIDDEN
    with open_catalog("local", sqlite_keys(south.folder)) as catalog:
        theirs = catalog.load_table("default.payments").metadata_location
    for file in (theirs, server.home / "server.db", north.folder / "catalog.db"):
        assert north.sql_refusal(procedure("register_table", f"metadata_file => '{file}'"))[:2] == FORBIDDEN


def test_no_statement_reads_a_file_by_its_path(client, tmp_path):
    file = tmp_path / "host.csv"
    file.write_text("id,n\n7,70\n")
    copy = f"COPY INTO balances FROM '{file}' FILEFORMAT = CSV"
    for statement in (copy, f"EXPLAIN ANALYZE {copy}"):
        assert client.sql_refusal(statement)[:2] == FORBIDDEN
    assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [{"name": "load", "sql": copy}]})[:2] == FORBIDDEN
    for source in (f"'{file}'", f"`{file}`", f"csv.`{file}`", f"read_csv('{file}')"):
        assert client.sql_refusal(f"SELECT * FROM {source}").status == 422
    assert client.sql_refusal(f"COPY payments TO '{tmp_path}/out.csv'").status == 422
    assert (shop.balances(client), list(tmp_path.iterdir())) == ([], [file])


def test_a_component_cannot_be_given_as_a_path(server, client, tmp_path):
    file = tmp_path / "host.wasm"
    file.write_bytes(shop.UPSERT)
    (server.folder / "near").write_bytes(shop.UPSERT)
    for path in (str(file), f"file://{file}", f"../../../../../../../../..{file}", "near", "./near"):
        assert client.refusal("PUT", "workloads/w", {"name": "w", "task": [shop.component_task(path)]}).status == 422
    assert client.names("workloads") == []
