//! Telling a table whose columns have evolved from one that was replaced.

use delta_kernel::schema::{DataType, PrimitiveType};

use super::table::{DeltaTable, StoredColumn};

/// Whether the files of one version can be read in the columns of the next, whose commit perhaps `touches_files`.
pub(super) fn continues(before: &DeltaTable, after: &DeltaTable, touches_files: bool) -> bool {
    let partitions = |table: &DeltaTable| {
        table.stored.iter().filter(|column| column.is_partition).map(|it| it.field.name.clone()).collect::<Vec<_>>()
    };
    let is_old = |new: &StoredColumn| before.stored.iter().any(|old| old.field.name == new.field.name);
    // This is what DROP COLUMN and REPLACE COLUMNS leave in the log.
    let may_drop = before.maps_columns() && after.maps_columns() && !touches_files && after.stored.iter().any(is_old);
    let is_kept = |old: &StoredColumn| {
        let new = after.stored.iter().find(|new| new.field.name == old.field.name);
        new.map_or(may_drop, |new| extends(&new.field.data_type, &old.field.data_type, may_drop))
    };
    before.id() == after.id() && partitions(before) == partitions(after) && before.stored.iter().all(is_kept)
}

fn extends(new: &DataType, old: &DataType, may_drop: bool) -> bool {
    use DataType::*;
    match (new, old) {
        (Struct(new), Struct(old)) => old
            .fields()
            .all(|old| new.field(&old.name).map_or(may_drop, |new| extends(&new.data_type, &old.data_type, may_drop))),
        (Array(new), Array(old)) => extends(&new.element_type, &old.element_type, may_drop),
        (Map(new), Map(old)) => {
            extends(&new.key_type, &old.key_type, may_drop) && extends(&new.value_type, &old.value_type, may_drop)
        }
        (Primitive(new), Primitive(old)) => new == old || widens(new, old),
        _ => new == old,
    }
}

/// The changes of Delta's type widening.
fn widens(new: &PrimitiveType, old: &PrimitiveType) -> bool {
    use PrimitiveType::*;
    match (old, new) {
        (Byte, Short) | (Byte | Short, Integer) | (Byte | Short | Integer, Long) => true,
        (Byte | Short | Integer | Float, Double) | (Date, TimestampNtz) => true,
        (Byte | Short | Integer | Long, Decimal(_)) => true,
        (Decimal(old), Decimal(new)) => {
            new.scale() >= old.scale() && new.precision() - new.scale() >= old.precision() - old.scale()
        }
        _ => false,
    }
}
