"""The statements of an upsert, and the checks of its keys."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ._outcomes import Error, invalid

VIEW = "serac_merged_data"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def key_columns(on: str | Sequence[str], rows: pa.Table) -> list[str]:
    """As the data spells them. Like SQL's names, they match in any letter case."""
    spellings = {name.lower(): name for name in rows.column_names}
    if len(spellings) < rows.num_columns:
        raise invalid(f"two of the data's columns have the same name: {listed(rows.column_names)}")
    wanted = [on] if isinstance(on, str) else list(on)
    if not wanted:
        raise invalid("`on` must name at least one column")
    if missing := [name for name in wanted if name.lower() not in spellings]:
        raise invalid(f"the data has no column {listed(missing)}; it has {listed(rows.column_names)}")
    return list(dict.fromkeys(spellings[name.lower()] for name in wanted))


def check_keys(rows: pa.Table, key: list[str]) -> None:
    """MERGE would insert a NULL key on every call, and a repeated key twice if the table lacks it."""
    for name in key:
        if pa.types.is_nested(rows[name].type):
            raise Error("unsupported", f"the key {quoted(name)} is a list, map or struct")
        if count := rows[name].null_count:
            advice = "drop or fill them, or write a MERGE with `<=>`"
            raise Error("bad-value", f"the key {quoted(name)} is NULL in {count} of the data's rows: {advice}")
    # By position, so that no name is read as a path or taken for the count's.
    positions = [str(position) for position in range(len(key))]
    keys = pa.table([_comparable(rows[name]) for name in key], names=positions)
    groups = keys.group_by(positions, use_threads=False).aggregate([([], "count_all")])
    if groups.num_rows < rows.num_rows:
        first = groups.sort_by([("count_all", "descending")]).slice(0, 1).to_pylist()[0]
        values = ", ".join(f"{quoted(name)} = {first[str(position)]!r}" for position, name in enumerate(key))
        raise Error("repeated-key", f"{first['count_all']} rows of the data have {values}: keep one row for each key")


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance(column.type, pa.BaseExtensionType):
        return column.cast(column.type.storage_type)
    if pa.types.is_floating(column.type):
        # This makes -0.0 into 0.0, which SQL takes it for.
        return pc.add(column.cast(pa.float64()), 0.0)
    return column


def upsert_script(rows: pa.Table, key: list[str]) -> str:
    """It depends on the data alone, so a retry is the same request even if the first try created the table."""
    values = {name: _value_of(name, rows[name]) for name in rows.column_names}
    condition = " AND ".join(f"t.{quoted(name)} = s.{quoted(name)}" for name in key)
    assignments = ", ".join(f"t.{quoted(name)} = {value}" for name, value in values.items() if name not in key)
    lines = [
        _creation(rows),
        f"MERGE INTO IDENTIFIER(:table) t USING {VIEW} s ON {condition}",
        f"WHEN MATCHED THEN UPDATE SET {assignments}" if assignments else "",
        f"WHEN NOT MATCHED THEN INSERT ({listed(values)}) VALUES ({', '.join(values.values())})",
    ]
    return "\n".join(lines)


def _value_of(name: str, column: pa.ChunkedArray) -> str:
    """Where there are no values, the type is a guess, which the table's column may not take."""
    if column.null_count == len(column):
        return "NULL"
    if pa.types.is_large_list(column.type) and pa.types.is_null(column.type.value_type):
        return f"transform(s.{quoted(name)}, item -> NULL)"
    return f"s.{quoted(name)}"


def _creation(rows: pa.Table) -> str:
    """Of the table that a load of these rows would create."""
    needs_version_3 = any(_has_nanoseconds(values) for column in rows.columns for values in column.chunks)
    properties = "TBLPROPERTIES ('format-version' = '3')" if needs_version_3 else ""
    columns = ", ".join(
        f"CAST(NULL AS STRING) AS {quoted(field.name)}" if pa.types.is_null(field.type) else quoted(field.name)
        for field in rows.schema
    )
    return f"CREATE TABLE IF NOT EXISTS IDENTIFIER(:table) {properties} AS SELECT {columns} FROM {VIEW} LIMIT 0;"


def entries_of(maps: pa.MapArray) -> pa.StructArray:
    return maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field]))).flatten()


def _has_nanoseconds(values: pa.Array) -> bool:
    kind = values.type
    if pa.types.is_struct(kind):
        return any(map(_has_nanoseconds, values.flatten()))
    if pa.types.is_map(kind):
        return _has_nanoseconds(entries_of(values))
    if pa.types.is_large_list(kind):
        return _has_nanoseconds(values.flatten())
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return not values.cast(pa.timestamp("us", kind.tz), safe=False).cast(kind, safe=False).equals(values)
    return False
