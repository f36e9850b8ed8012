//! The `snapshots`, `history` and `files` tables of a table.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Int32Array, Int64Array, MapBuilder, MapFieldNames, RecordBatch, StringArray, StringBuilder,
    StructArray, TimestampMicrosecondArray,
};
use serac_core::SnapshotId;
use serac_core::types::UTC;
use serac_lake::spec::{Snapshot, SnapshotRef};
use serac_lake::{ContentFile, Entry, Table, values};
use serac_spark::Result;

/// The metadata table called `name`, if there is one. `snapshot` is the one whose files are meant.
pub async fn read(table: &Table, name: &str, snapshot: Option<&SnapshotRef>) -> Result<Option<RecordBatch>> {
    let columns = match name {
        "snapshots" => snapshots(table)?,
        "history" => history(table),
        "files" => match snapshot {
            Some(snapshot) => files(table, &table.live_entries(snapshot).await?)?,
            None => files(table, &[])?,
        },
        _ => return Ok(None),
    };
    Ok(Some(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))?))
}

type Columns = Vec<(&'static str, ArrayRef)>;

fn snapshots(table: &Table) -> Result<Columns> {
    let mut all: Vec<_> = table.metadata().snapshots().collect();
    all.sort_by_key(|snapshot| (snapshot.sequence_number(), snapshot.timestamp_ms()));
    let names = MapFieldNames { entry: "entries".into(), key: "key".into(), value: "value".into() };
    let mut summaries = MapBuilder::new(Some(names), StringBuilder::new(), StringBuilder::new());
    for snapshot in &all {
        for (key, value) in snapshot.summary().additional_properties.iter().collect::<BTreeMap<_, _>>() {
            summaries.keys().append_value(key);
            summaries.values().append_value(value);
        }
        summaries.append(true)?;
    }
    let longs = |value: fn(&Snapshot) -> Option<i64>| Arc::new(Int64Array::from_iter(all.iter().map(|s| value(s))));
    Ok(vec![
        ("committed_at", times(all.iter().map(|snapshot| snapshot.timestamp_ms()))),
        ("snapshot_id", longs(|snapshot| Some(snapshot.snapshot_id()))),
        ("parent_id", longs(Snapshot::parent_snapshot_id)),
        ("operation", Arc::new(StringArray::from_iter_values(all.iter().map(|s| s.summary().operation.as_str())))),
        ("manifest_list", Arc::new(StringArray::from_iter_values(all.iter().map(|s| s.manifest_list())))),
        ("summary", Arc::new(summaries.finish())),
        ("sequence_number", longs(|snapshot| Some(snapshot.sequence_number()))),
    ])
}

fn history(table: &Table) -> Columns {
    let log = table.metadata().history();
    let ancestors: HashSet<_> = table.ancestry(table.metadata().current_snapshot()).map(|s| s.snapshot_id()).collect();
    let parent = |id| table.snapshot(SnapshotId(id))?.parent_snapshot_id();
    vec![
        ("made_current_at", times(log.iter().map(|entry| entry.timestamp_ms))),
        ("snapshot_id", Arc::new(Int64Array::from_iter_values(log.iter().map(|entry| entry.snapshot_id)))),
        ("parent_id", Arc::new(Int64Array::from_iter(log.iter().map(|entry| parent(entry.snapshot_id))))),
        (
            "is_current_ancestor",
            Arc::new(BooleanArray::from_iter(log.iter().map(|e| Some(ancestors.contains(&e.snapshot_id))))),
        ),
    ]
}

fn files(table: &Table, entries: &[Arc<Entry>]) -> Result<Columns> {
    let files = || entries.iter().map(|entry| &entry.file);
    let ints = |value: fn(&ContentFile) -> Option<i32>| Arc::new(Int32Array::from_iter(files().map(value))) as ArrayRef;
    let longs =
        |value: fn(&ContentFile) -> Option<i64>| Arc::new(Int64Array::from_iter(files().map(value))) as ArrayRef;
    let texts =
        |value: fn(&ContentFile) -> Option<&String>| Arc::new(StringArray::from_iter(files().map(value))) as ArrayRef;
    let mut columns = vec![
        ("content", ints(|file| Some(file.content as i32))),
        ("file_path", texts(|file| Some(&file.path))),
        ("file_format", texts(|file| Some(&file.format))),
        ("spec_id", ints(|file| Some(file.spec_id))),
    ];
    columns.extend(partitions(table, entries)?.map(|partitions| ("partition", partitions)));
    columns.extend([
        ("record_count", longs(|file| Some(file.rows as i64))),
        ("file_size_in_bytes", longs(|file| Some(file.size as i64))),
        ("sort_order_id", ints(|file| file.sort_order_id)),
        ("first_row_id", longs(|file| file.first_row_id)),
        ("referenced_data_file", texts(|file| file.referenced_data_file.as_ref())),
    ]);
    Ok(columns)
}

/// A struct with a member for each partition field that the table has ever had.
fn partitions(table: &Table, entries: &[Arc<Entry>]) -> Result<Option<ArrayRef>> {
    let mut fields = BTreeMap::new();
    for spec in table.metadata().partition_specs_iter() {
        fields.extend(table.partition_columns(spec.spec_id())?.into_iter().map(|column| (column.0.field_id, column)));
    }
    let mut members = Vec::new();
    for (id, (field, primitive)) in &fields {
        let value = |entry: &Arc<Entry>| {
            let index = table
                .partition_spec(entry.file.spec_id)
                .ok()?
                .fields()
                .iter()
                .position(|field| field.field_id == *id)?;
            entry.file.partition.get(index)?.clone()
        };
        members
            .push((field.name.as_str(), values::to_array(&entries.iter().map(value).collect::<Vec<_>>(), primitive)?));
    }
    Ok((!members.is_empty()).then(|| StructArray::try_from(members)).transpose()?.map(|all| Arc::new(all) as ArrayRef))
}

fn times(milliseconds: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(
        TimestampMicrosecondArray::from_iter_values(milliseconds.map(|ms| ms.saturating_mul(1000))).with_timezone(UTC),
    )
}
