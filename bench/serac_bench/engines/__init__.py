"""The engines that race, by their names on the command line."""

from .delta_rs import DeltaRs
from .ducklake import DuckLake
from .engine import Engine
from .serac import SeracComponent, SeracSql

ENGINES: dict[str, type[Engine]] = {
    "delta-rs": DeltaRs,
    "ducklake": DuckLake,
    "serac-sql": SeracSql,
    "serac-component": SeracComponent,
}
