from serac_sdk.testing import run

from task import merge


def test_a_matched_row_is_updated_and_a_new_one_is_inserted() -> None:
    outcome = run(
        merge,
        source_columns="id BIGINT, name STRING",
        on=["id"],
        source=[{"id": 2, "name": "Grace"}, {"id": 3, "name": "Edsger"}],
        target=[{"id": 1, "name": "Ada"}, {"id": 2, "name": "Alan"}],
    )
    assert [row["name"] for row in outcome.rows] == ["Ada", "Grace", "Edsger"]
