import json
from functools import cache

from serac_sdk import function


@function
@cache
def recurse_through_c(n: int) -> int:
    return recurse_through_c(n + 1)


@function
def parse_deep_json(n: int) -> int:
    return len(json.loads("[" * 1_000_000))


@function
def ask_for_much(n: int) -> int:
    return len(bytes(n << 30))


@function
def grow_a_chain(n: int) -> int:
    chain = None
    while True:
        chain = (chain, n)


@function
def grow_a_dict(n: int) -> int:
    seen = {}
    while True:
        seen[len(seen)] = [n]
