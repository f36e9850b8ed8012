"""SQL rounds a number or a time to fit its column. An upsert refuses to, as a load does."""

import pyarrow as pa
import pyarrow.compute as pc

from ._merge import entries_of, quoted
from ._outcomes import Error, invalid


def check_fit(rows: pa.Table, key: list[str], stored: pa.Schema) -> None:
    """`stored` has the table's type for each column of `rows`."""
    for name, column, kind in zip(rows.column_names, rows.columns, stored.types, strict=True):
        # SQL would compare them as numbers, and so take '007' for 7.
        if name in key and _is_text(kind) and not _is_text(column.type) and rows.num_rows > 0:
            raise invalid(f"the key {quoted(name)} is text in the table, and {column.type} in the data")
        if column.type != kind:
            for values in column.chunks:
                _check_values(quoted(name), values, kind)


def _check_values(name: str, values: pa.Array, kind: pa.DataType) -> None:
    """Types that SQL cannot convert at all are left for it to refuse."""
    own = values.type
    if pa.types.is_struct(own) and pa.types.is_struct(kind):
        members = {field.name.lower(): field.type for field in kind}
        for field, member in zip(own, values.flatten(), strict=True):
            if field.name.lower() not in members:
                raise Error("not-found", f"the table's {name} has no member {quoted(field.name)}")
            _check_values(f"{name}.{quoted(field.name)}", member, members[field.name.lower()])
    elif pa.types.is_map(own) and pa.types.is_map(kind):
        entries = entries_of(values)
        _check_values(name, entries.field(0), kind.key_type)
        _check_values(name, entries.field(1), kind.item_type)
    elif _is_list(own) and _is_list(kind):
        _check_values(name, values.flatten(), kind.value_type)
    elif own != kind and any(is_of(own) and is_of(kind) for is_of in (_is_number, _is_moment, pa.types.is_time)):
        refusal = f"{name} is {kind} in the table, and cannot hold"
        try:
            changed = values.filter(_would_change(values, kind))
        except pa.ArrowInvalid as cause:
            raise Error("bad-value", f"{refusal} a value: {cause}") from cause
        if len(changed) > 0:
            raise Error("bad-value", f"{refusal} {changed[0]} as it is")


def _would_change(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))
    if pa.types.is_float16(values.type):
        values = values.cast(pa.float32())
    restored = _cast(_cast(values, kind), values.type)
    differs = pc.not_equal(restored, values)
    if pa.types.is_floating(values.type):
        return pc.and_not(differs, pc.and_(pc.is_nan(restored), pc.is_nan(values)))
    return differs


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """What does not fit comes out as another value. A float stands for its shortest digits, so 0.1 fits FLOAT."""
    own = values.type
    if pa.types.is_integer(own) and pa.types.is_decimal(kind):
        values = values.cast(pa.decimal128(20))
    elif _has_fraction(own) and _has_fraction(kind):
        values = values.cast(pa.string())
    return values.cast(kind, safe=False)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or _has_fraction(kind))


def _has_fraction(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))
