"""Where a connection leads, and catalogs as PyIceberg configures them."""

import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import parse_qsl

import pyarrow as pa
import pytest
import serac
from support.lake import open_catalog, sqlite_keys
from support.memory_catalog import MemoryCatalog
from support.proxy import Reply, proxy
from support.servers import dead_end

from .steps import ENDLESS, commands_in, fails, rows

YAML = Path("pyiceberg/.pyiceberg.yaml")


def with_table(name, folder):
    """The keys of a catalog in which PyIceberg has made `sales.t`."""
    keys = sqlite_keys(folder)
    with open_catalog(name, keys) as catalog:
        catalog.create_namespace("sales")
        data = pa.table({"id": [1], "catalog": [name]})
        catalog.create_table("sales.t", data.schema).append(data)
    return keys


@pytest.fixture
def rest():
    catalog = MemoryCatalog()
    catalog.namespaces["sales"] = {}

    def handle(request):
        if request.path == "/tokens":
            return Reply.of({"access_token": "issued", "token_type": "bearer"})
        return catalog.handle(request)

    with proxy("") as front:
        front.handle = handle
        yield front


def test_arguments_win_over_variables(monkeypatch, tenant, tmp_path):
    serac.connect().sql("CREATE TABLE in_default_home (id INT)")
    monkeypatch.setenv("SERAC_SERVER", tenant.server.url)
    monkeypatch.setenv("SERAC_TOKEN", tenant.token)
    at_home = serac.connect(home=".serac")
    monkeypatch.chdir(tmp_path / "bin")
    assert len(rows(at_home, "SHOW TABLES")) == 1
    assert rows(serac.connect(), "SHOW TABLES") == []


def test_arguments_that_make_no_sense_are_refused():
    with dead_end() as nowhere:
        server = {"server": f"http://{nowhere}", "token": "t"}
        for other in [{"home": "h"}, {"uri": "u"}, {"catalog": "c"}, {"memory": "1GB"}, {"token": None}]:
            with fails("invalid-input", "server"):
                serac.connect(**server | other)
        with fails("catalog", "no answer") as failure:
            serac.connect(**server).sql("SELECT 1")
    assert failure.value.retryable
    with fails("not-found", "no `uri`"):
        serac.connect("./lake")
    with fails("not-found", "not a program"):
        serac.connect(binary="missing")
    with fails("invalid-input", "memory"):
        serac.connect(memory="lots").sql("SELECT 1")


@pytest.mark.parametrize("name", [None, "My-Prod"])
def test_properties_reach_the_catalog_that_pyiceberg_made(monkeypatch, tmp_path, name):
    monkeypatch.setenv("SERAC_CATALOG__LOCAL__READ_ONLY", "true")
    keys = with_table(name or "default", tmp_path)
    db = serac.connect(name, **keys, echo=False, pool_pre_ping=True, **{"py-io-impl": "any"})
    db.merge("sales.t", pa.table({"id": [2]}), on="id")
    with open_catalog(name or "default", keys) as catalog:
        assert sorted(catalog.load_table("sales.t").scan().to_arrow()["id"].to_pylist()) == [1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_named_catalog_comes_from_the_file(tmp_path, encoding):
    keys = with_table("prod", tmp_path)
    text = f"# Å\ndefault-catalog: prod\ncatalog:\n  PROD:\n    URI: {keys['uri']}\n  hive:\n    uri: thrift://a\n"
    YAML.write_text(text, encoding=encoding, newline="\r\n")
    assert rows(serac.connect("prod"), "SELECT catalog FROM sales.t") == [("prod",)]
    assert rows(serac.connect(warehouse=keys["warehouse"]), "SELECT catalog FROM sales.t") == [("prod",)]
    with fails("not-found"):
        serac.connect().sql("TABLE sales.t")


def test_the_file_variables_and_arguments_combine_as_in_pyiceberg(monkeypatch, rest):
    settings = f"uri: {rest.uri}\n    token: 0123\n    header.X-A: no\n    header.x-b: file\n    header.x-c: file"
    YAML.write_text(f"catalog:\n  my-prod:\n    {settings}\n")
    monkeypatch.setenv("PYICEBERG_CATALOG__MY_PROD__HEADER__X_B", "variable")
    monkeypatch.setenv("PYICEBERG_CATALOG__MY_PROD__HEADER__X_C", "variable")
    arguments = {"header.x-c": "argument"}

    def sent():
        return [rest.requests[-1].headers[name] for name in ["Authorization", "X-A", "X-B", "X-C"]]

    assert rows(serac.connect("my-prod", **arguments), "SHOW NAMESPACES") == [("sales",)]
    own = sent()
    code = f"from pyiceberg.catalog import load_catalog; load_catalog('my-prod', **{arguments}).list_namespaces()"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert own == sent() == ["Bearer 0123", "no", "variable", "argument"]


def test_pyicebergs_own_spelling_of_oauth_works(rest):
    oauth2 = {"client_id": "me", "client_secret": "a:b", "token_url": f"{rest.uri}/tokens", "scope": "all"}
    serac.connect(uri=rest.uri, auth={"type": "oauth2", "oauth2": oauth2}).sql("SHOW NAMESPACES")
    form = dict(parse_qsl(rest.requests[0].body.decode()))
    assert (form["client_id"], form["client_secret"], form["scope"]) == ("me", "a:b", "all")
    assert rest.requests[-1].headers["Authorization"] == "Bearer issued"


def test_storage_keys_reach_s3(seaweed, tmp_path):
    keys = sqlite_keys(tmp_path) | seaweed.s3_keys | {"warehouse": f"s3://{seaweed.bucket}/{tmp_path.name}"}
    db = serac.connect(**keys | {"s3.force-virtual-addressing": False})
    db.sql("CREATE NAMESPACE sales")
    db.merge("sales.t", pa.table({"id": [1]}), on="id")
    with open_catalog("default", keys) as catalog:
        assert catalog.load_table("sales.t").scan().to_arrow().to_pylist() == [{"id": 1}]


def test_what_serac_cannot_honour_is_refused_by_name(rest):
    with fails("invalid-input", r"s3\.role-arn"):
        serac.connect(uri=rest.uri, **{"s3.role-arn": "a"}).sql("SHOW NAMESPACES")
    with fails("unsupported", "x_a"):
        serac.connect(uri=rest.uri, **{"header.x_a": "a"})
    Path(".serac").mkdir(exist_ok=True)
    Path(".serac/serac.toml").write_text('[catalog.local]\ntoken = "for another catalog"\n')
    with fails("invalid-input", r"catalog\.local"):
        serac.connect(uri=rest.uri)
    assert rest.requests == []


@pytest.mark.parametrize("text", ["catalog:\n  a:\n    token: 'hush\n", "- hush\n", "a: \0hush"])
def test_a_broken_file_is_named_and_not_quoted(text):
    YAML.write_text(text)
    with fails("invalid-input", r"\.pyiceberg\.yaml") as failure:
        serac.connect("a")
    assert "hush" not in "".join(traceback.format_exception(failure.value))


def test_no_secret_is_on_a_command_line(rest, tenant, scratch):
    for db, secret in [
        (serac.connect(uri=rest.uri, token="catalog-secret"), "catalog-secret"),
        (serac.connect(server=tenant.server.url, token=tenant.token), tenant.token),
    ]:
        with db.sql(f"{ENDLESS} WHERE :p <> 'literal-secret'", p="parameter-secret"):
            [shown] = commands_in(scratch).values()
        assert all(text not in shown + repr(db) for text in [secret, "literal-secret", "parameter-secret"])
