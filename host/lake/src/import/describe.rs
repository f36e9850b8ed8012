//! What a manifest says of a file that another writer made.

use std::collections::HashSet;

use iceberg::spec::{NameMapping, NestedFieldRef, PrimitiveLiteral, PrimitiveType, Transform, Type};
use parquet::basic::{Compression, LogicalType, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use serac_core::{ErrorKind, Result};

use super::{columns, invalid, refused};
use crate::entry::{PARQUET, Partition};
use crate::error::{Redacted, corrupt, without_panic};
use crate::storage::Listed;
use crate::write::{MetricsMode, WriteSettings, describe_leaves};
use crate::{ContentFile, Table, scan, values};

/// All that is known before the file is opened.
pub(super) fn outline(table: &Table, listed: &Listed, partition: Partition) -> ContentFile {
    ContentFile {
        path: listed.location.clone(),
        format: PARQUET.into(),
        spec_id: table.metadata().default_partition_spec_id(),
        partition,
        size: listed.size,
        ..ContentFile::default()
    }
}

pub(super) async fn completed(table: &Table, mapping: &NameMapping, mut file: ContentFile) -> Result<ContentFile> {
    let metadata = scan::read_footer(table, &file).await.map_err(|mut error| {
        // It is no table's file yet.
        if error.kind == ErrorKind::CorruptTable {
            error.kind = ErrorKind::InvalidInput;
        }
        error
    })?;
    let footer = metadata.metadata();
    let partition = identity_values(table, &file);
    let given: HashSet<_> = partition.iter().filter(|(_, value)| value.is_some()).map(|(id, _)| *id).collect();
    let described = without_panic(|| {
        let wanted = table.schema().as_struct().fields();
        let leaves = columns::leaves(footer, metadata.schema().fields(), wanted, mapping, &given)?;
        add_row_groups(&mut file, footer)?;
        check_partition(footer, &leaves, &partition)?;
        let settings = WriteSettings::new(table)?;
        add_metrics(&mut file, footer, &leaves, |id| settings.metrics_mode(id));
        Ok(())
    });
    described.map_err(|error| refused(&file.path, error))?;
    Ok(file)
}

/// The values that the folders give, each with its column's id.
fn identity_values(table: &Table, file: &ContentFile) -> Vec<(i32, Option<PrimitiveLiteral>)> {
    let fields = table.metadata().default_partition_spec().fields().iter().zip(&file.partition);
    let fields = fields.filter(|(field, _)| field.transform == Transform::Identity);
    fields.map(|(field, value)| (field.source_id, value.clone())).collect()
}

fn add_row_groups(file: &mut ContentFile, footer: &ParquetMetaData) -> Result<()> {
    for group in footer.row_groups() {
        if group.columns().iter().any(|chunk| chunk.compression() == Compression::LZO) {
            return Err(ErrorKind::Unsupported.error("its compression, LZO, is not supported"));
        }
        let rows = file.rows.checked_add_signed(group.num_rows()).filter(|_| group.num_rows() >= 0);
        file.rows = rows.ok_or_else(|| corrupt("a row group has an impossible count of rows"))?;
        let first_chunk = group.columns().first().filter(|_| group.num_rows() > 0);
        file.split_offsets.extend(first_chunk.map(|chunk| chunk.byte_range().0 as i64));
    }
    file.split_offsets.sort_unstable();
    Ok(())
}

/// Some engines take a partition's column from the file and others from the manifest, so the two must agree.
fn check_partition(
    footer: &ParquetMetaData,
    leaves: &[NestedFieldRef],
    partition: &[(i32, Option<PrimitiveLiteral>)],
) -> Result<()> {
    let mut exact = ContentFile::default();
    add_metrics(&mut exact, footer, leaves, |_| MetricsMode::Bounds(usize::MAX));
    for (id, value) in partition {
        let Some(field) = leaves.iter().find(|field| field.id == *id) else { continue };
        let nulls = exact.null_counts.get(id);
        let bound = value.as_ref().map(values::to_bytes);
        let is_all_null = nulls == exact.value_counts.get(id);
        let agrees = match &bound {
            None => is_all_null,
            Some(bound) => {
                let is_bound = [&exact.lower_bounds, &exact.upper_bounds].iter().all(|all| all.get(id) == Some(bound));
                nulls == Some(&0) && (is_bound || is_all_null)
            }
        };
        if !agrees {
            return Err(invalid(format!(
                "it has the column `{}` too, and its statistics do not show that each row has the folder's value",
                field.name
            )));
        }
    }
    Ok(())
}

fn add_metrics(
    file: &mut ContentFile,
    footer: &ParquetMetaData,
    leaves: &[NestedFieldRef],
    mode_of: impl Fn(i32) -> MetricsMode,
) {
    let described = leaves.iter().enumerate().map(|(leaf, field)| match mode_of(field.id) {
        MetricsMode::Bounds(_) if !has_sound_bounds(footer, leaf, field) => (field.id, MetricsMode::Counts),
        mode => (field.id, mode),
    });
    describe_leaves(file, footer, described);
    for field in leaves.iter().filter(|field| *field.field_type == Type::Primitive(PrimitiveType::Long)) {
        for bound in [file.lower_bounds.get_mut(&field.id), file.upper_bounds.get_mut(&field.id)].into_iter().flatten()
        {
            if let Ok(narrow) = bound.as_slice().try_into() {
                *bound = i64::from(i32::from_le_bytes(narrow)).to_le_bytes().into();
            }
        }
    }
}

/// Whether the footer's least and greatest values are bounds in the order and form of the table's type.
fn has_sound_bounds(footer: &ParquetMetaData, leaf: usize, field: &NestedFieldRef) -> bool {
    let column = footer.file_metadata().schema_descr().column(leaf);
    let logical = column.logical_type_ref();
    let has_form = match field.field_type.as_primitive_type() {
        Some(PrimitiveType::String) => logical == Some(&LogicalType::String),
        Some(PrimitiveType::Decimal { .. }) => matches!(logical, Some(LogicalType::Decimal { .. })),
        Some(PrimitiveType::Binary) => logical.is_none(),
        // A footer counts no NaN, and may hold a cut value of a fixed length.
        Some(PrimitiveType::Float | PrimitiveType::Double | PrimitiveType::Fixed(_) | PrimitiveType::Uuid) => false,
        _ => true,
    };
    // Old writers compared bytes as signed numbers.
    let is_of_bytes = matches!(column.physical_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let mut statistics = footer.row_groups().iter().filter_map(|group| group.column(leaf).statistics());
    let is_old = statistics.any(|known| known.is_min_max_deprecated() && known.min_bytes_opt().is_some());
    has_form && !(is_of_bytes && is_old)
}
