"""The engines that race, by their names on the command line."""

from .delta_rs import DeltaRs
from .duckdb_iceberg import DuckDbIceberg
from .ducklake import DuckLake
from .engine import Engine
from .pyiceberg import PyIceberg
from .serac import SeracComponent, SeracSql
from .spark import Spark

ENGINES: dict[str, type[Engine]] = {
    "delta-rs": DeltaRs,
    "ducklake": DuckLake,
    "duckdb-iceberg": DuckDbIceberg,
    "spark": Spark,
    "pyiceberg": PyIceberg,
    "serac-sql": SeracSql,
    "serac-component": SeracComponent,
}
