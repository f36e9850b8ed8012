"""Each day, upserts the exchange rates and then runs a workload that keeps their history."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import serac
from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException


@contextmanager
def lake() -> Iterator[serac.Connection]:
    """Airflow then retries only what a retry can cure."""
    try:
        yield serac.connect()
    except serac.Error as error:
        if error.retryable:
            raise
        raise AirflowFailException(str(error)) from error


@dag(schedule="@daily", default_args={"retries": 3, "retry_delay": timedelta(minutes=1)})
def rates() -> None:
    @task
    def upsert(run_id: str | None = None) -> int:
        fetched = pa.table({"currency": ["NOK", "SEK"], "per_euro": [11.5, 11.25]})  # Call your own source here.
        with lake() as connection:
            # Every try has the same run id, so the rows land once even if a try dies after its commit.
            changes = connection.merge("rates", fetched, on="currency", idempotency_key=f"rates-{run_id}")
        return changes.inserted + changes.updated

    @task
    def keep_history() -> serac.Report:
        with lake() as connection:
            return connection.run(Path(__file__).with_name("history.toml"))

    upsert() >> keep_history()


rates()
