"""Keeps each account's allowed IP addresses as the shortest list of CIDR blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network

from serac_sdk import Action, delete, insert, reject, rows, update

Network = IPv4Network | IPv6Network


@dataclass
class Rule:
    action: str | None
    network: str | None


@dataclass
class Allowlist:
    networks: list[str]


@dataclass
class Config:
    shortest_prefix: int = 8
    """A rule may not allow a wider block than this. It may revoke one."""


@rows
def merge(rules: list[Rule], target: Allowlist | None, config: Config) -> Iterator[Action[Allowlist]]:
    allowed = [ip_network(text) for text in target.networks] if target else []
    accepted = False
    for rule in rules:
        try:
            network = checked(rule, config)
        except ValueError as problem:
            yield reject(str(problem), source=rule)
            continue
        accepted = True
        if rule.action == "allow":
            allowed.append(network)
        else:
            allowed = [part for block in allowed for part in without(block, network)]

    result = Allowlist([str(block) for block in shortest(allowed)])
    if not accepted or result == target:
        return
    if result.networks:
        yield update(result) if target else insert(result)
    elif target:
        yield delete()


def checked(rule: Rule, config: Config) -> Network:
    if rule.action not in ("allow", "revoke"):
        raise ValueError(f"the action is {rule.action!r}, not allow or revoke")
    network = ip_network(rule.network or "")
    if rule.action == "allow" and network.prefixlen < config.shortest_prefix:
        raise ValueError(f"{network} is wider than /{config.shortest_prefix}")
    return network


def without(block: Network, hole: Network) -> list[Network]:
    if not block.overlaps(hole):
        return [block]
    # Of two blocks that overlap, one holds the other.
    if hole.prefixlen <= block.prefixlen:
        return []
    return [part for half in block.subnets() for part in without(half, hole)]


def shortest(blocks: list[Network]) -> list[Network]:
    return [
        *collapse_addresses(block for block in blocks if isinstance(block, IPv4Network)),
        *collapse_addresses(block for block in blocks if isinstance(block, IPv6Network)),
    ]
