"""Where AWS credentials come from, and SigV4 as Glue and S3 Tables want it."""

import hashlib
import json
import re

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.marks import on
from support.proxy import Reply

pytestmark = on("rest")

CREATE = "CREATE TABLE t AS SELECT 1 AS id"
NO_S3_KEYS = {"s3.access-key-id": None, "s3.secret-access-key": None}


def is_signed(request, credentials: Credentials, service: str, region: str) -> bool:
    """Whether botocore comes to the same signature."""
    pattern = r"AWS4-HMAC-SHA256 Credential=(.+), ?SignedHeaders=(.+), ?Signature=(.+)"
    scope, names, signature = re.fullmatch(pattern, request.headers["Authorization"]).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    copy = AWSRequest(request.method, f"http://{headers['host']}{request.target}", headers, request.body)
    copy.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(credentials, service, region)
    digest = hashlib.sha256(request.body).hexdigest()
    return (
        scope == signer.scope(copy)
        and signature == signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
        and headers.get("x-amz-content-sha256", digest) == digest
        and headers.get("x-amz-security-token") == credentials.token
    )


def require_signatures(rest, credentials: Credentials, service: str, region: str, prefix: str = "lake"):
    def handle(request):
        if not is_signed(request, credentials, service, region):
            return Reply.of({"message": f"wrong signature for {request.target}"}, 403)
        del request.headers["Authorization"]
        request.target = request.target.replace(f"/v1/{prefix}/", "/v1/lake/")
        return rest.forward(request)

    rest.handle = handle


@pytest.mark.parametrize(
    ("service", "prefix", "token"),
    [(None, "lake", None), ("s3tables", "arn%3Aaws%3As3tables%3Abucket%2Flake", "session/token+=")],
)
def test_catalog_requests_are_signed(lake, rest, reconfigure, service, prefix, token):
    signing = {"rest.sigv4-enabled": "true", "rest.signing-name": service, "rest.signing-region": "eu-west-3"}
    keys = {"client.access-key-id": "signer", "client.secret-access-key": "signing-key", "client.session-token": token}
    reconfigure(signing | keys | {"prefix": prefix})
    require_signatures(rest, Credentials("signer", "signing-key", token), service or "execute-api", "eu-west-3", prefix)
    lake.sql("CREATE NAMESPACE default.eu", CREATE, "INSERT INTO t VALUES (2)", "SHOW TABLES IN default.eu")
    assert lake.pyiceberg_rows() == [(1,), (2,)]


def test_an_s3_session_token_is_sent(lake, s3, reconfigure):
    reconfigure({"s3.session-token": "session-token"})
    s3.handle = lambda _: Reply(403)
    lake.error_of(CREATE)
    assert {request.headers["x-amz-security-token"] for request in s3.requests} == {"session-token"}


@pytest.mark.parametrize(
    "source",
    ["client keys", "variables", "default profile", "AWS_PROFILE", "client.profile-name", "credential_process"],
)
def test_one_source_of_credentials_serves_storage_and_the_catalog(lake, rest, reconfigure, seaweed, source):
    key, secret = seaweed.access_key, seaweed.secret_key
    right = f"aws_access_key_id = {key}\naws_secret_access_key = {secret}\n"
    wrong = "aws_access_key_id = wrong\naws_secret_access_key = wrong\n"
    files = {name: lake.folder / name for name in ("credentials", "config", "answer")}
    files["credentials"].write_text(f"[default]\n{right if source == 'default profile' else wrong}[work]\n{right}")
    files["config"].write_text(f"[profile helper]\ncredential_process = cat '{files['answer']}'\n")
    files["answer"].write_text(json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret}))
    lake.environment |= {
        "AWS_SHARED_CREDENTIALS_FILE": str(files["credentials"]),
        "AWS_CONFIG_FILE": str(files["config"]),
    }
    # Keys and profiles that are named in serac.toml must win over the wrong keys that every test has as variables.
    if source not in ("client keys", "client.profile-name"):
        del lake.environment["AWS_ACCESS_KEY_ID"], lake.environment["AWS_SECRET_ACCESS_KEY"]
    lake.environment |= {
        "variables": {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret},
        "AWS_PROFILE": {"AWS_PROFILE": "work"},
        "credential_process": {"AWS_PROFILE": "helper"},
    }.get(source, {})
    keys = {
        "client keys": {"client.access-key-id": key, "client.secret-access-key": secret},
        "client.profile-name": {"client.profile-name": "work"},
    }.get(source, {})
    reconfigure(NO_S3_KEYS | keys | {"rest.sigv4-enabled": "true", "client.region": "eu-west-3"})
    require_signatures(rest, Credentials(key, secret), "execute-api", "eu-west-3")
    lake.sql(CREATE)
    assert lake.pyiceberg_rows() == [(1,)]


def test_a_profile_gives_storage_its_keys_and_region(lake, s3, reconfigure, seaweed):
    keys = f"aws_access_key_id = {seaweed.access_key}\naws_secret_access_key = {seaweed.secret_key}"
    (lake.folder / "config").write_text(f"[profile work]\nregion = eu-west-3\n{keys}\n")
    lake.environment["AWS_CONFIG_FILE"] = str(lake.folder / "config")
    reconfigure(NO_S3_KEYS | {"s3.region": None, "s3.profile-name": "work"})
    lake.sql(CREATE)
    assert {request.headers["Authorization"].split("/")[2] for request in s3.requests} == {"eu-west-3"}


def test_having_no_credentials_is_an_error_that_says_so(lake, reconfigure):
    del lake.environment["AWS_ACCESS_KEY_ID"], lake.environment["AWS_SECRET_ACCESS_KEY"]
    reconfigure(NO_S3_KEYS)
    assert "credentials" in lake.error_of(CREATE)
