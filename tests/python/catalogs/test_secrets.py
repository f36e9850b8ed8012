"""Secrets stay out of all that Serac prints, above all when something fails."""

from urllib.parse import unquote_plus

import pytest
from support.marks import on
from support.proxy import Reply
from support.servers import dead_end

# Any spelling of a secret holds MARK, however its other characters are escaped.
MARK = "h8Zq41xTk"
SECRET = f"{MARK}/+="


def failure_of(ledger) -> str:
    """All that a statement, a run and a status print. Each must fail, and show no secret."""
    commands = [("sql", "INSERT INTO balances SELECT * FROM payments"), ledger.command, ("status", ledger.command[1])]
    printed = ""
    for command in commands:
        done = ledger.lake.call(*command, status=None if command[0] == "status" else 1)
        printed += done.stdout + done.stderr
    assert MARK not in printed
    return printed


def echo(request) -> str:
    return f"echo: {request.headers} {request.body.decode()} {unquote_plus(request.body.decode())}"


@on("postgres")
@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://serac:{mark}%2F@{server}/postgres",
        "jdbc:postgresql://{server}/postgres?user=serac&password={mark}",
        "postgresql://serac:{mark}@{server}port/postgres",
        "postgresql://serac:{mark}/#@{server}/postgres",
        "mysql://serac:{mark}@{server}/postgres",
    ],
    ids=["wrong", "wrong in a query", "bad port", "not escaped", "unknown scheme"],
)
def test_a_database_password(ledger, reconfigure, uri):
    server = ledger.lake.keys["uri"].split("@")[1].split("/")[0]
    reconfigure({"uri": uri.format(mark=MARK, server=server)})
    failure_of(ledger)


@on("rest")
def test_a_password_in_the_uri_of_a_catalog_that_is_down(ledger, reconfigure):
    with dead_end() as nowhere:
        reconfigure({"uri": f"http://serac:{MARK}@{nowhere}"})
        assert MARK not in ledger.lake.error_of("SHOW TABLES")


@on("rest")
@pytest.mark.parametrize(
    "keys",
    [
        {"token": SECRET},
        {"credential": f"serac:{SECRET}"},
        {"header.Authorization": f"Bearer {SECRET}"},
        {"header.X-Api-Key": SECRET},
        {"header.X-Shop": SECRET},
        {
            "rest.sigv4-enabled": "true",
            "client.region": "eu-west-3",
            "client.access-key-id": "signer",
            "client.secret-access-key": f"key-{SECRET}",
            "client.session-token": SECRET,
        },
    ],
    ids=lambda keys: next(iter(keys)),
)
@pytest.mark.parametrize("as_json", [True, False], ids=["json", "text"])
def test_what_the_catalog_echoes(ledger, rest, reconfigure, keys, as_json):
    reconfigure(keys)
    rest.handle = lambda r: Reply.error(400, message=echo(r)) if as_json else Reply(400, echo(r).encode())
    assert "400" in failure_of(ledger)
    assert MARK in echo(rest.requests[0])


@on("rest")
@pytest.mark.parametrize(
    "answer", [{"access_token": SECRET, "token_type": "bearer"}, SECRET], ids=["echoed", "in a malformed answer"]
)
def test_an_issued_token(ledger, rest, reconfigure, answer):
    issued = Reply.of(answer)
    reconfigure({"credential": "serac:client-secret"})
    rest.handle = lambda request: issued if "oauth" in request.path else Reply.error(403, message=echo(request))
    failure_of(ledger)


@on("rest")
@pytest.mark.parametrize("source", ["configured", "vended", "variables"])
def test_s3_secrets_that_storage_echoes(ledger, rest, s3, reconfigure, source):
    keys = {"s3.access-key-id": "id", "s3.secret-access-key": f"key-{SECRET}", "s3.session-token": SECRET}
    reconfigure(keys if source == "configured" else dict.fromkeys(keys))
    if source == "variables":
        ledger.lake.environment |= {"AWS_SECRET_ACCESS_KEY": f"key-{SECRET}", "AWS_SESSION_TOKEN": SECRET}
    if source == "vended":
        rest.handle = lambda r: rest.forward(r).with_fields({"config": keys}) if r.names_table() else rest.forward(r)
    # AWS itself repeats the signed request, with its session token, when a signature is wrong.
    s3.handle = lambda r: Reply(403, f"<Error><Message>{r.headers} key-{SECRET}</Message></Error>".encode())
    ledger.pay()
    assert "403" in failure_of(ledger)
    assert s3.requests[0].headers["x-amz-security-token"] == SECRET


@on("sqlite")
@pytest.mark.parametrize(
    "line",
    [
        f'token = "{SECRET}',
        f"token = {SECRET}",
        f'token = ["{SECRET}"]',
        f'tokne = "{SECRET}"',
        f'token = "a"\ntoken = "{SECRET}"',
        f'token = "{SECRET}\\n"',
        f'[catalog]\nother = "{SECRET}"',
    ],
    ids=["unclosed", "unquoted", "list", "unknown key", "twice", "line break", "not a table"],
)
def test_a_secret_on_a_bad_line_of_the_file(lake, line):
    with dead_end() as nowhere:
        (lake.home / "serac.toml").write_text(f'[catalog.prod]\nuri = "http://{nowhere}"\n{line}\n')
        done = lake.call("run", lake.write_workload('sql = "DELETE FROM prod.shop.t"'), "--json", status=1)
        assert MARK not in done.stdout + done.stderr + lake.error_of("SHOW NAMESPACES IN prod")


@on("postgres", "rest")
def test_commands_that_succeed(ledger, backend, postgres, seaweed, reconfigure):
    if backend == "rest":
        reconfigure({"token": SECRET})
    ledger.pay()
    workload = ledger.command[1]
    statements = "SHOW CATALOGS; DESCRIBE EXTENDED payments; SHOW CREATE TABLE payments; EXPLAIN SELECT * FROM payments"
    for command in [("sql", statements), ("validate", workload), ledger.command, ("status", workload, "--json")]:
        done = ledger.lake.call(*command)
        for secret in (MARK, postgres.password, seaweed.secret_key):
            assert secret not in done.stdout + done.stderr


def test_a_secret_in_a_section_that_names_no_catalog(lake):
    (lake.home / "serac.toml").write_text(f'[catalog]\ntoken = "{SECRET}"\n')
    message = lake.error_of("SELECT 1")
    assert "line 2" in message and MARK not in message
