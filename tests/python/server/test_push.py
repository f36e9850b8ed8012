"""Rows that are pushed to a table: formats, options, odd files and bad ones."""

import gzip
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
import shop
from support.bodies import ARROW, BODIES, CSV, JSON_LINES, PARQUET, ROWS, TABLE, as_arrow
from support.lake import sqlite_keys
from support.serving import eventually, refusal_in
from urllib3 import encode_multipart_formdata

CREATE = "CREATE TABLE t (id BIGINT, v STRING)"
ALL_ROWS = "SELECT * FROM t ORDER BY id"
END_OF_ARROW_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def form(*files: tuple[str, bytes]) -> tuple[bytes, str]:
    """The body and its media type."""
    return encode_multipart_formdata([("file", file) for file in files])


@pytest.mark.parametrize("media_type", BODIES)
def test_each_format_makes_a_table_and_then_appends_gzipped(tenant, media_type):
    body = BODIES[media_type]
    assert tenant.push("t", body, media_type).items() >= {"rows": 3, "repeated": False}.items()
    assert tenant.rows(ALL_ROWS) == ROWS
    assert tenant.push("t", gzip.compress(body), media_type)["rows"] == 3
    assert [snapshot["summary"]["total-records"] for snapshot in shop.snapshots(tenant, "t")] == ["3", "6"]


def test_a_body_of_another_type_is_told_by_its_name_and_content(tenant):
    tenant.push("t", BODIES[PARQUET], "application/octet-stream")
    tenant.push("t", BODIES[JSON_LINES], "application/x-www-form-urlencoded")
    tenant.push("t", BODIES[CSV], "text/plain", name="orders.csv")
    tenant.push("t", BODIES[ARROW], "application/octet-stream", name="orders.arrows")
    assert tenant.rows(ALL_ROWS) == [row for row in ROWS for _ in range(4)]


@pytest.mark.parametrize(
    ("body", "media_type", "options"),
    [
        ("\ufeffid,v\r\n1,Åsa\r\n".encode(), CSV, {}),
        ("id\tv\n1\tÅsa".encode("utf-16"), CSV, {}),
        ("sep=;\nID; V\n1;Åsa\n".encode(), CSV, {"trim": "true"}),
        ("id,v\n1,Åsa\n".encode("cp1252"), "Text/CSV; charset=windows-1252", {}),
        ("id,v\n1,Åsa\n".encode("cp1252"), CSV, {"encoding": "latin1"}),
        ("1|Åsa\n".encode(), CSV, {"header": "false", "delimiter": "|"}),
        ("Orders\nof today\nv,id\nÅsa,1\n".encode(), CSV, {"skipRows": "2"}),
    ],
    ids=["marked", "utf-16", "sep line", "charset", "encoding", "no header", "title"],
)
def test_odd_text_loads_as_a_file_would(tenant, body, media_type, options):
    tenant.sql(CREATE)
    tenant.push("t", body, media_type, **options)
    assert tenant.rows(ALL_ROWS) == [(1, "Åsa")]


def test_an_arrow_stream_keeps_its_types_and_may_be_compressed(tenant):
    columns = {
        "kind": pa.array(["a"]).dictionary_encode(),
        "long": pa.array(["b"], pa.large_string()),
        "price": pa.array([Decimal("1.25")], pa.decimal128(5, 2)),
        "day": [date(2026, 1, 31)],
        "at": [datetime(2026, 1, 31, 12, tzinfo=UTC)],
        "parts": [[{"n": 1}]],
    }
    for compression in (None, "lz4", "zstd"):
        tenant.push("t", as_arrow(pa.table(columns), compression=compression), ARROW)
    answer = tenant.sql("SELECT kind, long, price, day, hour(at), parts[0].n, count(*) FROM t GROUP BY ALL")
    assert answer["rows"] == [["a", "b", 1.25, "2026-01-31", 12, 1, 3]]
    assert answer["types"][2].upper().replace(" ", "") == "DECIMAL(5,2)"


def test_the_table_is_named_as_in_sql(add_tenant, tmp_path):
    client = add_tenant(None, {"other": sqlite_keys(tmp_path)})
    client.sql("CREATE NAMESPACE shop", "CREATE NAMESPACE other.shop")
    for name in ("shop.t", "other.shop.t", "shop.`a.b å?`"):
        client.push(name, BODIES[CSV])
        assert client.rows(f"SELECT * FROM {name} ORDER BY id") == ROWS
    for name in ("a.b.c.d.`", "t; DROP TABLE shop.t", "nowhere.shop.t.u v", " "):
        assert client.send_rows(name, BODIES[CSV]).status_code in (400, 422), name
    assert client.rows("SELECT * FROM shop.t ORDER BY id") == ROWS


def test_the_parts_of_a_form_land_in_one_commit_with_their_folders_values(tenant):
    files = [("day=1/a.csv", b"id\n1\n"), ("day=2/a.csv", b"id\n2\n"), ("day=2/b.csv.gz", gzip.compress(b"id\n3\n"))]
    assert tenant.push("t", *form(*files))["rows"] == 3
    assert tenant.rows("SELECT id, CAST(day AS INT) FROM t ORDER BY id") == [(1, 1), (2, 2), (3, 2)]
    refusal = refusal_in(tenant.send_rows("t", *form(("good.csv", b"id\n4\n"), ("bad.csv", b"id\nfive\n"))))
    assert refusal.status == 422 and "bad.csv" in refusal.message
    assert len(shop.snapshots(tenant, "t")) == 1


def test_a_files_name_is_only_a_name(tenant, tmp_path):
    names = [f"{tmp_path}/a.csv", f"{'../' * 12}{tmp_path}/a.csv", "same.csv", "same.csv"]
    assert tenant.push("t", *form(*((name, b"id\n1\n") for name in names)))["rows"] == 4
    assert tenant.push("t", "id\n1\n", name=names[0])["rows"] == 1
    assert list(tmp_path.iterdir()) == []


def test_a_form_that_is_cut_short_or_has_too_many_parts_loads_nothing(tenant):
    body, media_type = form(("a.csv", b"id\n1\n"), ("b.csv", b"id\n2\n3\n"))
    cut = body[: body.rindex(b"3\n")]
    assert refusal_in(tenant.send_rows("t", cut, media_type)).status in (400, 422)
    assert refusal_in(tenant.send_rows("t", body, "multipart/form-data")).status in (400, 422)
    too_many = form(*((f"{n}.csv", b"id\n1\n") for n in range(10_001)))
    assert refusal_in(tenant.send_rows("t", *too_many)).kind == "limit"
    assert shop.tables(tenant) == []


@pytest.mark.parametrize(
    ("body", "media_type", "says"),
    [
        (b"id,v\n1,a\ntwo,b\n", CSV, "line 3"),
        (b'id,v\n1,"never closed\n', CSV, "quote"),
        (b"id,colour\n1,red\n", CSV, "colour"),
        ("id,v\n1,Åsa\n".encode("cp1252"), CSV, "encoding"),
        (b'{"id": 1}\n{"id": ', JSON_LINES, "line 2"),
        (gzip.compress(BODIES[CSV])[:-6], CSV, "sent.data"),
        (BODIES[PARQUET][:-10], PARQUET, "sent.data"),
        (BODIES[CSV], PARQUET, "sent.data"),
        (BODIES[CSV], ARROW, "sent.data"),
    ],
    ids=["value", "quote", "column", "encoding", "json", "gzip", "cut parquet", "no parquet", "no arrow"],
)
def test_a_bad_file_is_refused_by_its_name_and_loads_nothing(tenant, body, media_type, says):
    tenant.sql(CREATE)
    refusal = refusal_in(tenant.send_rows("t", body, media_type, name="sent.data"))
    assert refusal.status == 422, refusal
    assert says in refusal.message and "sent.data" in refusal.message
    assert "serac-worker" not in refusal.message
    assert shop.snapshots(tenant, "t") == []


def test_a_wrong_option_is_named(tenant):
    for option, value in [("colour", "red"), ("delimiter", "ab"), ("encoding", "klingon")]:
        refusal = refusal_in(tenant.send_rows("t", BODIES[CSV], **{option: value}))
        assert refusal.status in (400, 422) and option in refusal.message
    assert shop.tables(tenant) == []


def test_an_arrow_stream_that_is_cut_anywhere_loads_nothing(tenant):
    whole = BODIES[ARROW]
    # A stream that ends between two batches looks sound, but for its missing mark.
    first_batch = as_arrow(TABLE.slice(0, 2)).removesuffix(END_OF_ARROW_STREAM)
    assert whole.startswith(first_batch)
    for length in (3, 20, len(first_batch) - 1, len(first_batch), len(first_batch) + 6, len(whole) - 9):
        assert refusal_in(tenant.send_rows("t", whole[:length], ARROW)).status == 422, length
    assert shop.tables(tenant) == []


def test_a_damaged_arrow_stream_loads_nothing(tenant):
    whole = as_arrow(pa.table({"v": ["abc", "defg"]}))
    offsets = b"\0\0\0\0\x03\0\0\0\x07\0\0\0"
    for damaged in [
        whole.replace(b"defg", b"\xff\xfe\xfd\xfc"),
        whole.replace(offsets, offsets[:8] + b"\xff\xff\xff\x7f"),
        whole[:4] + b"\xff\xff\xff\x7f" + whole[8:],
        whole.replace(b"\x02\0\0\0\0\0\0\0", b"\xff\xff\xff\xff\xff\xff\xff\x0f"),
        whole.replace(b"\x07\0\0\0\0\0\0\0", b"\xff\xff\xff\xff\xff\0\0\0"),
        whole + b"more",
    ]:
        assert damaged != whole
        assert refusal_in(tenant.send_rows("t", damaged, ARROW)).status == 422
    assert shop.tables(tenant) == []


def test_a_push_starts_a_workload_that_waits_for_a_change(make_server):
    client = shop.stocked(make_server('server.watch_every = "1h"').add_tenant())
    client.put_workload("w", shop.ADD_UP, schedule="on-change")
    eventually(lambda: shop.balances(client), "the first run")
    client.push("payments", "id,n\n1,1\n")
    eventually(lambda: shop.balances(client) == [(1, 11), (2, 20)], "a run on the push")


def test_load_sends_files_and_folders_to_a_server_as_it_reads_them_without_one(tenant, lake):
    folder = lake.folder / "landing/day=7"
    folder.mkdir(parents=True)
    (folder / "a.csv").write_text("id;v\n4;NIL\n")
    (folder / "_SUCCESS").write_text("not rows")
    (lake.folder / "b.parquet").write_bytes(BODIES[PARQUET])
    (lake.folder / "c.arrows").write_bytes(BODIES[ARROW])
    files = [str(lake.folder / name) for name in ("landing", "b.parquet", "c.arrows", "b.parquet")]
    printed = []
    for serac in (tenant.command, lake.call):
        serac("load", "t", *files, "-o", "nullValue=NIL")
        printed.append(serac("sql", "SELECT id, v, day FROM t ORDER BY id", "--format", "csv").stdout)
        assert "absent.csv" in serac("load", "t", "absent.csv", status=1).stderr
    assert printed[0] == printed[1]
    assert printed[0].splitlines()[-2:] == ["3,,", "4,,7"]
    assert [snapshot["summary"]["total-records"] for snapshot in shop.snapshots(tenant, "t")] == ["7"]
