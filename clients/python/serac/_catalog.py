"""A catalog as PyIceberg configures it, turned into the binary's variables."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ._outcomes import Error, invalid

VARIABLE_PREFIX = "SERAC_CATALOG__LOCAL__"
# These only tune PyIceberg. The binary refuses, by name, any other key that it does not know.
TUNING_KEYS = {
    "echo",
    "gcs.oauth2.token-expires-at",
    "init-catalog-tables",
    "pool-pre-ping",
    "py-io-impl",
    "rest-page-size",
    "rest.sigv4.max-retries",
    "s3.connect-timeout",
    "s3.request-timeout",
    "s3.resolve-region",
    "s3.retry-strategy-impl",
    "schema-version",
    "snapshot-loading-mode",
}


def catalog_variables(name: str | None, properties: Mapping[str, object], home: Path) -> dict[str, str]:
    """They put the catalog in the place of `local`, which is where a name with no catalog is looked up."""
    _check_local_is_free(home)
    settings = dict(_flattened(_read_file())) | dict(_read_variables())
    name = name or settings.get("default-catalog") or "default"
    prefix = f"catalog.{name.lower()}."
    keys = {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}
    keys = _translated(keys | dict(_flattened(properties)))
    if "uri" not in keys:
        places = f"in the arguments, .pyiceberg.yaml or PYICEBERG_CATALOG__{name.upper()}__URI"
        raise Error(
            "not-found", f"the catalog `{name}` has no `uri` {places}; for Serac's own, pass `home` or `server`"
        )
    if not keys["uri"].lower().startswith("http"):
        keys.setdefault("catalog-name", name)
    return {VARIABLE_PREFIX + key.replace(".", "__").replace("-", "_").upper(): value for key, value in keys.items()}


def _check_local_is_free(home: Path) -> None:
    """The binary would mix the two catalogs' keys, and so send one's secrets to the other."""
    file = home / "serac.toml"
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return
    except (OSError, ValueError) as cause:
        raise invalid(f"cannot read {file}: {cause}") from None
    if any(name.lower() == "local" for name in settings.get("catalog", {})):
        raise invalid(f"{file} has a [catalog.local] of its own: connect with no catalog, or with another `home`")


def _read_file() -> Mapping[str, object]:
    for folder in filter(None, [os.environ.get("PYICEBERG_HOME"), os.path.expanduser("~"), os.getcwd()]):
        file = Path(folder, ".pyiceberg.yaml")
        if file.is_file() and (settings := _parsed(file)):
            if not isinstance(settings, dict):
                raise invalid(f"{file} must hold keys and values")
            return settings
    return {}


def _parsed(file: Path) -> Any:
    try:
        # This loader makes only text, so that a password such as 0123 or `no` stays as it is.
        return yaml.load(file.read_bytes(), Loader=yaml.BaseLoader)
    except OSError as cause:
        raise invalid(f"cannot read {file}: {cause.strerror}") from None
    except yaml.YAMLError as cause:
        # Its own message quotes the line, which may hold a secret.
        mark = getattr(cause, "problem_mark", None)
        raise invalid(f"{file} is not valid YAML" + (f", in line {mark.line + 1}" if mark else "")) from None


def _read_variables() -> Iterator[tuple[str, str]]:
    for variable, value in os.environ.items():
        if variable.lower().startswith("pyiceberg_") and value:
            yield variable.lower().removeprefix("pyiceberg_").replace("__", ".").replace("_", "-"), value


def _flattened(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key.lower()}.")
        elif isinstance(value, bool):
            yield prefix + key.lower(), str(value).lower()
        elif value is not None and value != "":
            yield prefix + key.lower(), str(value)


def _translated(given: dict[str, str]) -> dict[str, str]:
    """Serac's keys for those that PyIceberg spells otherwise."""
    for key in given:
        if key.startswith("header.") and "_" in key:
            raise Error("unsupported", f"`{key}`: a header whose name has `_` can be set only in serac.toml")
    keys = {key.replace("_", "-"): value for key, value in given.items()}
    keys = {key: value for key, value in keys.items() if key not in TUNING_KEYS}
    if virtual := keys.pop("s3.force-virtual-addressing", None):
        keys["s3.path-style-access"] = {"true": "false", "false": "true"}.get(virtual.lower(), virtual)
    if keys.get("auth.type") == "oauth2":
        del keys["auth.type"]
        keys["credential"] = f"{keys.pop('auth.oauth2.client-id', '')}:{keys.pop('auth.oauth2.client-secret', '')}"
        for theirs, ours in [("auth.oauth2.token-url", "oauth2-server-uri"), ("auth.oauth2.scope", "scope")]:
            if theirs in keys:
                keys[ours] = keys.pop(theirs)
    return keys
