import random
from collections.abc import Sequence
from ipaddress import ip_network

from serac_sdk.testing import Outcome, run

from allowlists import merge


def apply(rules: Sequence[tuple[str | None, str | None]], before: list[str] | None = None) -> Outcome:
    return run(
        merge,
        source_columns="account STRING, action STRING, network STRING",
        target_columns="account STRING, networks ARRAY<STRING>",
        on=["account"],
        source=[{"account": "a", "action": action, "network": network} for action, network in rules],
        target=[{"account": "a", "networks": before}] if before else [],
    )


def test_revoking_part_of_a_block_splits_it() -> None:
    outcome = apply([("revoke", "192.0.2.64/27")], before=["192.0.2.0/24", "2001:db8::/32"])
    assert outcome.rows[0]["networks"] == ["192.0.2.0/26", "192.0.2.96/27", "192.0.2.128/25", "2001:db8::/32"]


def test_neighbours_join_in_a_new_accounts_row() -> None:
    outcome = apply([("allow", "10.0.1.0/24"), ("allow", "10.0.0.0/24")])
    assert outcome.rows == [{"account": "a", "networks": ["10.0.0.0/23"]}]


def test_an_account_with_nothing_left_has_no_row() -> None:
    assert apply([("revoke", "0.0.0.0/0")], before=["10.0.0.0/8"]).rows == []
    assert apply([("revoke", "0.0.0.0/0")]).rows == []


def test_bad_rules_are_rejected_and_the_others_apply() -> None:
    outcome = apply([("allow", "10.0.0.1"), ("allow", "0.0.0.0/0"), ("permit", "10.0.0.2"), ("allow", "10.0.0.1/24")])
    assert outcome.rows[0]["networks"] == ["10.0.0.1/32"]
    assert [reason for _, reason in outcome.rejects] == [
        "0.0.0.0/0 is wider than /8",
        "the action is 'permit', not allow or revoke",
        "10.0.0.1/24 has host bits set",
    ]


def test_random_rules_agree_with_a_set_of_addresses() -> None:
    chance = random.Random(1)
    for _ in range(50):
        rules, expected = [], set[object]()
        for _ in range(8):
            action = chance.choice(["allow", "revoke"])
            block = ip_network((f"10.0.0.{chance.randrange(256)}", chance.randint(24, 30)), strict=False)
            rules.append((action, str(block)))
            expected = expected | set(block) if action == "allow" else expected - set(block)
        blocks = [ip_network(text) for row in apply(rules).rows for text in row["networks"]]
        assert {address for block in blocks for address in block} == expected
