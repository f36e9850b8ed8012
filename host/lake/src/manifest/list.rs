//! Manifest lists. A list keeps the format version that it was written in, whatever the table's is now.

use apache_avro::types::Value;
use iceberg::spec::{FieldSummary, FormatVersion, ManifestContentType, ManifestFile, Snapshot};
use serac_core::Result;

use super::record::{Record, bytes, missing, optional, record};
use super::{avro, schema};
use crate::error::corrupt;

pub(super) fn decode(bytes: &[u8], snapshot: &Snapshot) -> Result<Vec<ManifestFile>> {
    let container = avro::read(bytes)?;
    let manifests = container.records.into_iter().map(|record| manifest(Record::new(record)?));
    let manifests = manifests.collect::<Result<Vec<_>>>()?;
    // Some writers' totals are wrong, so they count only against a file that ends as a cut one would.
    if container.may_be_cut && !holds_totals(&manifests, snapshot) {
        return Err(corrupt("it is cut short: it has fewer files than its snapshot's summary says"));
    }
    Ok(manifests)
}

fn holds_totals(manifests: &[ManifestFile], snapshot: &Snapshot) -> bool {
    let holds = |content: ManifestContentType, key: &str| {
        let stated = snapshot.summary().additional_properties.get(key).and_then(|count| count.parse().ok());
        let own = manifests.iter().filter(|manifest| manifest.content == content);
        let counts = own.flat_map(|manifest| [manifest.added_files_count, manifest.existing_files_count]);
        let listed: Option<u64> = counts.map(|count| count.map(u64::from)).sum();
        listed.zip(stated).is_none_or(|(listed, stated)| listed >= stated)
    };
    holds(ManifestContentType::Data, "total-data-files")
        && holds(ManifestContentType::Data, "added-data-files")
        && holds(ManifestContentType::Deletes, "total-delete-files")
}

fn manifest(mut record: Record) -> Result<ManifestFile> {
    // The counts of files have had two names.
    let mut files = |status: &str| {
        let count =
            record.long(&format!("{status}_files_count")).or(record.long(&format!("{status}_data_files_count")));
        count.and_then(|count| u32::try_from(count).ok())
    };
    let [added_files_count, existing_files_count, deleted_files_count] =
        ["added", "existing", "deleted"].map(&mut files);
    let mut unsigned = |name: &str| record.long(name).and_then(|count| u64::try_from(count).ok());
    let [added_rows_count, existing_rows_count, deleted_rows_count, first_row_id] =
        ["added_rows_count", "existing_rows_count", "deleted_rows_count", "first_row_id"].map(&mut unsigned);
    let partitions = match record.take("partitions") {
        Value::Array(summaries) => Some(summaries.into_iter().map(summary).collect::<Result<_>>()?),
        _ => None,
    };
    Ok(ManifestFile {
        manifest_path: record.string("manifest_path").ok_or_else(|| missing("manifest_path"))?,
        manifest_length: record.required_long("manifest_length")?,
        partition_spec_id: record.required_long("partition_spec_id")? as i32,
        content: ManifestContentType::try_from(record.long("content").unwrap_or(0) as i32).map_err(corrupt)?,
        sequence_number: record.long("sequence_number").unwrap_or(0),
        min_sequence_number: record.long("min_sequence_number").unwrap_or(0),
        added_snapshot_id: record.long("added_snapshot_id").unwrap_or(0),
        added_files_count,
        existing_files_count,
        deleted_files_count,
        added_rows_count,
        existing_rows_count,
        deleted_rows_count,
        partitions,
        key_metadata: bytes(record.take("key_metadata")),
        first_row_id,
    })
}

fn summary(stored: Value) -> Result<FieldSummary> {
    let mut record = Record::new(stored)?;
    let mut flag = |name| if let Value::Boolean(flag) = record.take(name) { Some(flag) } else { None };
    let contains_null = flag("contains_null").unwrap_or(true);
    let contains_nan = flag("contains_nan");
    let lower_bound = bytes(record.take("lower_bound")).map(Into::into);
    let upper_bound = bytes(record.take("upper_bound")).map(Into::into);
    Ok(FieldSummary { contains_null, contains_nan, lower_bound, upper_bound })
}

/// Each manifest has all of its counts.
pub(crate) fn encode(manifests: &[ManifestFile], version: FormatVersion, header: &[(&str, String)]) -> Result<Vec<u8>> {
    let records = manifests.iter().map(|manifest| encode_manifest(manifest, version)).collect();
    avro::write(&schema::listed_manifest(version), records, header)
}

fn encode_manifest(manifest: &ManifestFile, version: FormatVersion) -> Value {
    let files = |count: Option<u32>| Value::Int(count.unwrap_or(0) as i32);
    let rows = |count: Option<u64>| Value::Long(count.unwrap_or(0) as i64);
    let summaries = manifest.partitions.as_ref().map(|all| Value::Array(all.iter().map(encode_summary).collect()));
    let mut fields = vec![
        ("manifest_path", manifest.manifest_path.as_str().into()),
        ("manifest_length", Value::Long(manifest.manifest_length)),
        ("partition_spec_id", Value::Int(manifest.partition_spec_id)),
        ("content", Value::Int(manifest.content as i32)),
        ("sequence_number", Value::Long(manifest.sequence_number)),
        ("min_sequence_number", Value::Long(manifest.min_sequence_number)),
        ("added_snapshot_id", Value::Long(manifest.added_snapshot_id)),
        ("added_files_count", files(manifest.added_files_count)),
        ("existing_files_count", files(manifest.existing_files_count)),
        ("deleted_files_count", files(manifest.deleted_files_count)),
        ("added_rows_count", rows(manifest.added_rows_count)),
        ("existing_rows_count", rows(manifest.existing_rows_count)),
        ("deleted_rows_count", rows(manifest.deleted_rows_count)),
        ("partitions", optional(summaries)),
        ("key_metadata", optional(manifest.key_metadata.clone())),
    ];
    if version >= FormatVersion::V3 {
        fields.push(("first_row_id", optional(manifest.first_row_id.map(|id| id as i64))));
    }
    record(fields)
}

fn encode_summary(summary: &FieldSummary) -> Value {
    record(vec![
        ("contains_null", Value::Boolean(summary.contains_null)),
        ("contains_nan", optional(summary.contains_nan)),
        ("lower_bound", optional(summary.lower_bound.as_ref().map(|bound| bound.to_vec()))),
        ("upper_bound", optional(summary.upper_bound.as_ref().map(|bound| bound.to_vec()))),
    ])
}
