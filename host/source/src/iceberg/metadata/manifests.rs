//! `manifests`: the manifests of a snapshot.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int32Array, Int64Array, ListArray, StringArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, Fields};
use serac_lake::spec::{FieldSummary, ManifestContentType, ManifestFile, PartitionField, PrimitiveType};
use serac_lake::{Table, human_text, values};
use serac_spark::{Result, display};

use super::Columns;

pub(super) fn columns(table: &Table, manifests: &[ManifestFile]) -> Result<Columns> {
    use ManifestContentType::{Data, Deletes};
    let ints = |value: fn(&ManifestFile) -> i32| Arc::new(Int32Array::from_iter_values(manifests.iter().map(value)));
    let longs = |value: fn(&ManifestFile) -> i64| Arc::new(Int64Array::from_iter_values(manifests.iter().map(value)));
    let counts = |content, count: fn(&ManifestFile) -> Option<u32>| {
        let of = |manifest: &ManifestFile| if manifest.content == content { count(manifest) } else { Some(0) };
        Arc::new(Int32Array::from_iter(manifests.iter().map(|manifest| of(manifest)?.try_into().ok())))
    };
    Ok(vec![
        ("content", ints(|manifest| manifest.content as i32)),
        ("path", Arc::new(StringArray::from_iter_values(manifests.iter().map(|manifest| &manifest.manifest_path)))),
        ("length", longs(|manifest| manifest.manifest_length)),
        ("partition_spec_id", ints(|manifest| manifest.partition_spec_id)),
        ("added_snapshot_id", longs(|manifest| manifest.added_snapshot_id)),
        ("added_data_files_count", counts(Data, |manifest| manifest.added_files_count)),
        ("existing_data_files_count", counts(Data, |manifest| manifest.existing_files_count)),
        ("deleted_data_files_count", counts(Data, |manifest| manifest.deleted_files_count)),
        ("added_delete_files_count", counts(Deletes, |manifest| manifest.added_files_count)),
        ("existing_delete_files_count", counts(Deletes, |manifest| manifest.existing_files_count)),
        ("deleted_delete_files_count", counts(Deletes, |manifest| manifest.deleted_files_count)),
        ("partition_summaries", summaries(table, manifests)?),
    ])
}

/// For each manifest, a list with a struct for each field of its spec.
fn summaries(table: &Table, manifests: &[ManifestFile]) -> Result<ArrayRef> {
    let mut all: Vec<&FieldSummary> = Vec::new();
    let mut lower_bounds = Vec::new();
    let mut upper_bounds = Vec::new();
    let mut lengths = Vec::new();
    for manifest in manifests {
        let before = all.len();
        let columns = table.partition_columns(manifest.partition_spec_id)?;
        for (summary, column) in manifest.partitions.iter().flatten().zip(&columns) {
            all.push(summary);
            lower_bounds.push(bound_text(summary.lower_bound.as_ref().map(|bytes| &bytes[..]), column)?);
            upper_bounds.push(bound_text(summary.upper_bound.as_ref().map(|bytes| &bytes[..]), column)?);
        }
        lengths.push(all.len() - before);
    }
    let members: Columns = vec![
        ("contains_null", Arc::new(BooleanArray::from_iter(all.iter().map(|summary| Some(summary.contains_null))))),
        ("contains_nan", Arc::new(BooleanArray::from_iter(all.iter().map(|summary| summary.contains_nan)))),
        ("lower_bound", Arc::new(StringArray::from(lower_bounds))),
        ("upper_bound", Arc::new(StringArray::from(upper_bounds))),
    ];
    let fields: Fields =
        members.iter().map(|(name, values)| Field::new(*name, values.data_type().clone(), true)).collect();
    let structs = StructArray::try_new(fields.clone(), members.into_iter().map(|(_, values)| values).collect(), None)?;
    let element = Arc::new(Field::new_struct("item", fields, true));
    let nulls = NullBuffer::from_iter(manifests.iter().map(|manifest| manifest.partitions.is_some()));
    Ok(Arc::new(ListArray::try_new(element, OffsetBuffer::from_lengths(lengths), Arc::new(structs), Some(nulls))?))
}

/// Java's library shows a missing bound as the word `null`.
fn bound_text(bytes: Option<&[u8]>, (field, primitive): &(PartitionField, PrimitiveType)) -> Result<Option<String>> {
    let Some(bytes) = bytes else { return Ok(Some("null".into())) };
    let Some(value) = values::from_bytes(bytes, primitive) else { return Ok(None) };
    if let Some(text) = human_text(field.transform, primitive, &value) {
        return Ok(Some(text));
    }
    let array = values::to_array(&[Some(value)], primitive)?;
    let texts = display::text(&array, &Field::new("bound", array.data_type().clone(), true))?;
    Ok(texts.iter().next().flatten().map(String::from))
}
