//! A file's counts and bounds for its manifest, from its Parquet footer.

use iceberg::spec::PrimitiveLiteral as Value;
use parquet::basic::LogicalType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::settings::MetricsMode;
use crate::{ContentFile, values};

pub(super) fn describe(file: &mut ContentFile, footer: &ParquetMetaData, mode_of: impl Fn(i32) -> MetricsMode) {
    let columns = footer.file_metadata().schema_descr().columns();
    let ids = columns.iter().map(|column| column.self_type().get_basic_info().id());
    describe_leaves(file, footer, ids.map(|id| (id, mode_of(id))));
}

/// `fields` gives the id and the mode of each leaf column.
pub(crate) fn describe_leaves(
    file: &mut ContentFile,
    footer: &ParquetMetaData,
    fields: impl Iterator<Item = (i32, MetricsMode)>,
) {
    let columns = footer.file_metadata().schema_descr().columns();
    for (leaf, (column, (id, mode))) in columns.iter().zip(fields).enumerate() {
        let chunks = || footer.row_groups().iter().map(|group| group.column(leaf));
        file.column_sizes.insert(id, chunks().map(ColumnChunkMetaData::compressed_size).sum());
        // Inside a list or a map, Parquet's counts mix up values with empty collections.
        if mode == MetricsMode::None || column.max_rep_level() > 0 {
            file.nan_counts.remove(&id);
            continue;
        }
        file.value_counts.insert(id, chunks().map(ColumnChunkMetaData::num_values).sum());
        if let Some(nulls) = chunks().map(null_count).sum::<Option<i64>>() {
            file.null_counts.insert(id, nulls);
        }
        let MetricsMode::Bounds(length) = mode else { continue };
        // Java's library orders UUIDs as signed numbers and other readers do not, so no bounds suit them all.
        if column.logical_type_ref() == Some(&LogicalType::Uuid) {
            continue;
        }
        let with_values = chunks().filter(|chunk| null_count(chunk) != Some(chunk.num_values()));
        let Some(ranges) = with_values.map(range).collect::<Option<Vec<_>>>() else { continue };
        let lower = ranges.iter().map(|(lower, _)| lower).reduce(|a, b| if b < a { b } else { a });
        let upper = ranges.iter().map(|(_, upper)| upper).reduce(|a, b| if b > a { b } else { a });
        // Readers expect all of a fixed.
        let length = if column.type_length() > 0 { usize::MAX } else { length };
        file.lower_bounds.extend(lower.map(|value| (id, lower_bound(value, length))));
        file.upper_bounds.extend(upper.and_then(|value| Some((id, upper_bound(value, length)?))));
    }
}

fn null_count(chunk: &ColumnChunkMetaData) -> Option<i64> {
    Some(chunk.statistics()?.null_count_opt()? as i64)
}

fn range(chunk: &ColumnChunkMetaData) -> Option<(Value, Value)> {
    fn both<T>(statistics: &ValueStatistics<T>, value: impl Fn(&T) -> Option<Value>) -> Option<(Value, Value)> {
        let range = (value(statistics.min_opt()?)?, value(statistics.max_opt()?)?);
        (!range.0.is_nan() && !range.1.is_nan()).then_some(range)
    }
    let logical = chunk.column_descr().logical_type_ref();
    let is_decimal = matches!(logical, Some(LogicalType::Decimal { .. }));
    let of_bytes = |bytes: &[u8]| match logical {
        Some(LogicalType::String) => Some(Value::String(std::str::from_utf8(bytes).ok()?.into())),
        _ if is_decimal => {
            values::from_bytes(bytes, &iceberg::spec::PrimitiveType::Decimal { precision: 38, scale: 0 })
        }
        _ => Some(Value::Binary(bytes.into())),
    };
    match chunk.statistics()? {
        Statistics::Boolean(s) => both(s, |v| Some(Value::Boolean(*v))),
        Statistics::Int32(s) => both(s, |v| Some(if is_decimal { Value::Int128((*v).into()) } else { Value::Int(*v) })),
        Statistics::Int64(s) => {
            both(s, |v| Some(if is_decimal { Value::Int128((*v).into()) } else { Value::Long(*v) }))
        }
        Statistics::Float(s) => both(s, |v| Some(Value::Float((*v).into()))),
        Statistics::Double(s) => both(s, |v| Some(Value::Double((*v).into()))),
        Statistics::ByteArray(s) => both(s, |v| of_bytes(v.data())),
        Statistics::FixedLenByteArray(s) => both(s, |v| of_bytes(v.data())),
        Statistics::Int96(_) => None,
    }
}

pub(super) fn lower_bound(value: &Value, length: usize) -> Vec<u8> {
    match value {
        Value::String(text) => text.chars().take(length).collect::<String>().into(),
        Value::Binary(bytes) => bytes.iter().take(length).copied().collect(),
        other => values::to_bytes(other),
    }
}

/// A cut value is raised in its last index that can rise. If none can, there is no short bound.
pub(super) fn upper_bound(value: &Value, length: usize) -> Option<Vec<u8>> {
    fn raised<T>(mut prefix: Vec<T>, next: impl Fn(T) -> Option<T>) -> Option<Vec<T>> {
        loop {
            if let Some(higher) = next(prefix.pop()?) {
                prefix.push(higher);
                return Some(prefix);
            }
        }
    }
    match value {
        Value::String(text) if text.chars().nth(length).is_some() => {
            let bound = raised(text.chars().take(length).collect(), |c| (c..=char::MAX).nth(1))?;
            Some(String::from_iter(bound).into())
        }
        Value::Binary(bytes) if bytes.len() > length => raised(bytes[..length].into(), |byte: u8| byte.checked_add(1)),
        other => Some(values::to_bytes(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_upper_bound_stays_above_its_value() {
        let text = |text: &str| upper_bound(&Value::String(text.into()), 2).map(|b| String::from_utf8(b).unwrap());
        assert_eq!(text("ab").unwrap(), "ab");
        assert_eq!(text("aëc").unwrap(), "aì");
        assert_eq!(text("a\u{d7ff}c").unwrap(), "a\u{e000}");
        assert_eq!(text("a\u{10ffff}c").unwrap(), "b");
        assert_eq!(upper_bound(&Value::Binary(vec![1, 255, 0]), 2), Some(vec![2]));
        assert_eq!(upper_bound(&Value::Binary(vec![255, 255, 0]), 2), None);
    }
}
