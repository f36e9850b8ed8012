"""Values arrive the same by a copy and by the log."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import inf, nan
from uuid import UUID

import pytest
from support.postgres_source import database_on, failure_of, large, run, write_workload

pytest_plugins = ["support.postgres_source"]

SOME_UUID = "ffffffff-0000-4000-8000-00000000000a"
ODD_TEXT = 'tab\t line\n\r back\\slash \\N \b\f\v "é😀,{}'
# For each type, values as PostgreSQL reads them and as they must arrive.
VALUES = {
    "boolean": {"t": True, "f": False},
    "smallint": {"-32768": -(2**15)},
    "integer": {"-2147483648": -(2**31), "2147483647": 2**31 - 1},
    "bigint": {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1},
    "oid": {"4294967295": 2**32 - 1},
    "real": {"NaN": nan, "-Infinity": -inf, "-0": -0.0, "1.5": 1.5},
    "float8": {"Infinity": inf, "5e-324": 5e-324, "0.30000000000000004": 0.1 + 0.2},
    "numeric(38, 0)": {"-" + "9" * 38: Decimal("-" + "9" * 38)},
    "numeric(4, 4)": {"-0.0001": Decimal("-0.0001"), "0.5": Decimal("0.5000")},
    "numeric(5, -2)": {"1234": "1200"},
    "numeric(50, 1)": {"1": "1.0"},
    "numeric": {"NaN": "NaN", "1.50": "1.50"},
    "text": {"": "", ODD_TEXT: ODD_TEXT, "\\N": "\\N", "\\.": "\\."},
    "varchar(5)": {"a ": "a "},
    "char(3)": {"a": "a  "},
    "bytea": {"": b"", "\\x005cff": b"\0\\\xff"},
    "uuid": {SOME_UUID: UUID(SOME_UUID)},
    "date": {"1969-12-31": date(1969, 12, 31), "infinity": date.max, "-infinity": date.min},
    "time": {"00:00": time.min, "23:59:59.999999": time.max, "01:02:03.04": time(1, 2, 3, 40_000)},
    "timestamp": {"1969-12-31 23:59:59.5": datetime(1969, 12, 31, 23, 59, 59, 500_000), "infinity": datetime.max},
    "timestamptz": {"1800-01-01 05:45+05:45": datetime(1800, 1, 1, tzinfo=UTC)},
    "timetz": {"01:02+03": "01:02:00+03"},
    "interval": {"1 year -2 days 3.5 seconds": "P1Y-2DT3.5S"},
    "json": {'{"b": 1,\n"a": 2}': '{"b": 1,\n"a": 2}'},
    "jsonb": {'{"b":1,"a":null}': '{"a": null, "b": 1}', "null": "null"},
    "inet": {"192.0.2.0/24": "192.0.2.0/24"},
    "bit(3)": {"101": "101"},
    "int4range": {"[1,3]": "[1,4)"},
    "mood": {"so so": "so so"},
    "price": {"1.5": Decimal("1.50")},
    "pair": {'(1,"a b")': '(1,"a b")'},
    "int[]": {"{}": [], "{1,NULL}": [1, None]},
    "text[]": {'{NULL,"NULL","","a,\\"b\\\\","{"}': [None, "NULL", "", 'a,"b\\', "{"]},
    "bytea[]": {'{"\\\\x00"}': [b"\0"]},
    "price[]": {"{1,NULL}": [Decimal("1.00"), None]},
    "mood[]": {'{"so so",fine}': ["so so", "fine"]},
    "timestamptz[]": {'{"2020-01-01 01:00+01"}': [datetime(2020, 1, 1, tzinfo=UTC)]},
    "box[]": {"{(1,1),(0,0);(2,2),(0,0)}": "{(1,1),(0,0);(2,2),(0,0)}"},
}
OWN_TYPES = """CREATE TYPE mood AS ENUM ('fine', 'so so'); CREATE DOMAIN price AS numeric(9, 2);
               CREATE TYPE pair AS (a int, b text)"""
ODD_SETTINGS = [
    "datestyle = 'German'",
    "timezone = 'Asia/Kathmandu'",
    "bytea_output = escape",
    "extra_float_digits = -3",
]


def test_every_common_type_arrives_whatever_the_databases_settings(lake, db):
    db.sql(OWN_TYPES, *(f"ALTER DATABASE {db.name} SET {setting}" for setting in ODD_SETTINGS))
    columns = ", ".join(f"c{index} {kind}" for index, kind in enumerate(VALUES))
    db.sql(f"CREATE TABLE kinds (id int PRIMARY KEY, {columns})")
    followers = [
        db.mirror("kinds", "logged"),
        db.mirror("kinds", "kept") | {"source": "SELECT * FROM source", "on": ["id"]},
    ]
    run(lake, write_workload(lake, *followers))
    cells = [[*values.items(), *[(None, None)] * 5][:5] for values in VALUES.values()]
    rows = list(zip(*cells, strict=True))
    with db.session() as cursor:
        for key, row in enumerate(rows):
            cursor.execute("INSERT INTO kinds VALUES %s", [(key, *(written for written, _ in row))])
    workload = write_workload(lake, *followers, db.mirror("kinds", "copied"))
    run(lake, workload)
    db.sql("UPDATE kinds SET id = id")
    run(lake, workload, "--task", "kept")
    for target in ("copied", "logged", "kept"):
        found = lake.table(target).scan().to_arrow().sort_by("id")
        for index, kind in enumerate(VALUES):
            # The text tells NaN, the sign of zero and the type too.
            shown = [repr(in_utc(value)) for value in found[f"c{index}"].to_pylist()]
            assert shown == [repr(expected) for _, expected in cells[index]], f"{kind} in {target}"


def in_utc(value):
    if isinstance(value, list):
        return [in_utc(item) for item in value]
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


def test_a_key_of_many_types_finds_its_row(lake, db):
    key = "a uuid, b numeric(9, 2), c timestamptz, d bytea, e date, f char(4), g boolean, h time, i float8"
    values = "gen_random_uuid(), id, now(), '\\x00ff', 'infinity', 'a', true, '01:02', 0.1"
    db.sql(
        f"CREATE TABLE keyed (n int, doc text, {key}, PRIMARY KEY (i, h, g, f, e, d, c, b, a))",
        f"INSERT INTO keyed SELECT n, doc, {values} FROM accounts",
    )
    kept = db.mirror("keyed", "kept") | {"source": "SELECT * FROM source", "on": list("abcdefghi")}
    workload = write_workload(lake, db.mirror("keyed"), kept)
    run(lake, workload)
    db.sql("DELETE FROM keyed WHERE b = 1", "UPDATE keyed SET n = n + 1", "UPDATE keyed SET b = 9 WHERE b = 2")
    run(lake, workload)
    query = "SELECT n, md5(doc) FROM {}"
    assert lake.select(query.format("mirror"), query.format("kept")) == [db.sql(query.format("keyed"))] * 2


def test_a_key_that_is_stored_out_of_line_finds_its_row(lake, db):
    db.sql(
        "CREATE TABLE pages (url text STORAGE EXTERNAL PRIMARY KEY, n int, doc text) WITH (toast_tuple_target = 128)",
        f"INSERT INTO pages SELECT left({large()}, 2500), n, doc FROM accounts",
    )
    workload = write_workload(lake, db.mirror("pages"))
    run(lake, workload)
    db.sql("DELETE FROM pages WHERE n = 10", "UPDATE pages SET n = n + 1")
    run(lake, workload)
    assert lake.rows("SELECT * FROM mirror") == db.sql("SELECT * FROM pages")


@pytest.mark.parametrize(("kind", "value"), [("numeric(9, 2)", "NaN"), ("int[]", "{{1},{2}}")])
def test_text_columns_cure_a_value_that_the_copy_cannot_hold(lake, db, kind, value):
    db.sql(f"CREATE TABLE odd (id int PRIMARY KEY, v {kind})", f"INSERT INTO odd VALUES (1, '{value}')")
    message = failure_of(lake, write_workload(lake, db.mirror("odd")))
    assert "column `v` of public.odd" in message
    assert "`text_columns`" in message
    run(lake, write_workload(lake, db.mirror("odd", text_columns=["v"])))
    assert lake.rows("SELECT * FROM mirror") == [(1, value)]


def test_text_columns_cure_a_value_that_comes_by_the_log(lake, db):
    db.sql("CREATE TABLE odd (id int PRIMARY KEY, v numeric(9, 2))", "INSERT INTO odd VALUES (1, 1.5)")
    workload = write_workload(lake, db.mirror("odd"))
    run(lake, workload)
    db.sql("INSERT INTO odd VALUES (2, 'NaN')")
    assert "`text_columns`" in failure_of(lake, workload)
    run(lake, write_workload(lake, db.mirror("odd", text_columns=["v"])))
    assert lake.rows("SELECT * FROM mirror") == [(1, "1.50"), (2, "NaN")]


def test_a_database_in_another_encoding_gives_unicode(lake, postgres):
    with database_on(postgres, "ENCODING LATIN1 TEMPLATE template0") as db:
        db.sql("CREATE TABLE städte (id int PRIMARY KEY, größe text)", "INSERT INTO städte VALUES (1, 'Köln')")
        workload = write_workload(lake, db.mirror("städte"))
        run(lake, workload)
        db.sql("INSERT INTO städte VALUES (2, 'Tromsø')")
        run(lake, workload)
        assert lake.rows("SELECT id, `größe` FROM mirror") == [(1, "Köln"), (2, "Tromsø")]
