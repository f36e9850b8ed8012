"""Schemathesis loads this hook, so that no request that it makes up names an address or a folder.

A server opens a tenant's catalogs to measure them, and empties their roots when it purges the tenant.
"""

import re

import schemathesis

FIELDS_WITH_PLACES = ("catalogs", "grants")


def without(pattern: str, value):
    if isinstance(value, str):
        return re.sub(pattern, "", value)
    if isinstance(value, list):
        return [without(pattern, item) for item in value]
    if isinstance(value, dict):
        return {key: without(r"\W" if key in FIELDS_WITH_PLACES else pattern, item) for key, item in value.items()}
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = without(r"(?<=:)/+", case.body)
