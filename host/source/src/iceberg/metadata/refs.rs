//! `refs`: a table's branches and tags.

use std::sync::Arc;

use arrow::array::{Int32Array, Int64Array, StringArray};
use serac_lake::Table;
use serac_lake::spec::SnapshotRetention;

use super::Columns;

struct Row<'a> {
    name: &'a str,
    kind: &'static str,
    snapshot_id: i64,
    max_age_ms: Option<i64>,
    min_snapshots: Option<i32>,
    max_snapshot_age_ms: Option<i64>,
}

pub(super) fn columns(table: &Table) -> Columns {
    let mut rows = Vec::new();
    for (name, reference) in table.metadata().references() {
        let snapshot_id = reference.snapshot_id;
        let tag =
            Row { name, kind: "TAG", snapshot_id, max_age_ms: None, min_snapshots: None, max_snapshot_age_ms: None };
        rows.push(match reference.retention {
            SnapshotRetention::Tag { max_ref_age_ms } => Row { max_age_ms: max_ref_age_ms, ..tag },
            SnapshotRetention::Branch { min_snapshots_to_keep, max_snapshot_age_ms, max_ref_age_ms } => Row {
                kind: "BRANCH",
                max_age_ms: max_ref_age_ms,
                min_snapshots: min_snapshots_to_keep,
                max_snapshot_age_ms,
                ..tag
            },
        });
    }
    let longs = |value: fn(&Row) -> Option<i64>| Arc::new(Int64Array::from_iter(rows.iter().map(value)));
    vec![
        ("name", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.name)))),
        ("type", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.kind)))),
        ("snapshot_id", longs(|row| Some(row.snapshot_id))),
        ("max_reference_age_in_ms", longs(|row| row.max_age_ms)),
        ("min_snapshots_to_keep", Arc::new(Int32Array::from_iter(rows.iter().map(|row| row.min_snapshots)))),
        ("max_snapshot_age_in_ms", longs(|row| row.max_snapshot_age_ms)),
    ]
}
