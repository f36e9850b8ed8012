"""Filtered reads by PyIceberg, which skips a file whose bounds, counts or partition value rule a row out."""

from collections import Counter
from random import Random

from pyiceberg import types
from pyiceberg.expressions import AlwaysTrue, EqualTo, IsNaN, IsNull
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import Table
from pyiceberg.transforms import IdentityTransform

from support.bags import assert_same, bag, plain


def assert_a_filter_finds_its_rows(table: Table, name: str, rows: Counter, chance: Random) -> None:
    """Filters on a random one of the values that the column has in `rows`, the table's true content."""
    schema = table.schema()
    column = schema.find_field(name)
    place, is_float = schema.columns.index(column), isinstance(column.field_type, types.FloatType | types.DoubleType)
    values = {row[place] for row in rows} - {None}
    value = chance.choice([None, *sorted(value for value in values if _can_filter(table, column, value))])

    def matching(candidates: Counter) -> Counter:
        return Counter({row: count for row, count in candidates.items() if row[place] == value})

    if is_float and value == "nan":
        # PyArrow skips a row group whose other values are all alike, so only the choice of files is PyIceberg's.
        files = table.scan(IsNaN(name)).plan_files()
        found = matching(bag(ArrowScan(table.metadata, table.io, schema, AlwaysTrue()).to_table(files), schema))
    else:
        condition = IsNull(name) if value is None else EqualTo(name, float(value) if is_float else value)
        found = bag(table.scan(condition).to_arrow(), schema)
    assert_same(found, matching(rows), f"PyIceberg's reading where {name} is {value!r}")


def _can_filter(table: Table, column: types.NestedField, value) -> bool:
    """Leaves out what PyIceberg 0.12 gets wrong even when the metadata is right."""
    fields = (field for spec in table.specs().values() for field in spec.fields if field.source_id == column.field_id)
    is_partition = any(field.transform == IdentityTransform() for field in fields)
    match column.field_type:
        case types.FloatType() | types.DoubleType() if float(value) == 0:
            # Engines disagree on whether the two zeros are equal.
            return False
        case types.FloatType():
            # It takes an infinite literal to be out of range.
            return "inf" not in value
        case types.DoubleType() if is_partition:
            # It rounds the partition value to 32 bits.
            return plain(value, types.FloatType()) == value
        case types.UUIDType():
            # It compares the partition value, a UUID, with the literal's bytes.
            return not is_partition
        case types.TimestampNanoType() | types.TimestamptzNanoType():
            # It has no such literals.
            return False
    return True
