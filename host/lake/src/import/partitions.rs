//! Partition values from folders in Hive's style, such as `region=north/day=2026-01-31`.

use arrow::compute::kernels::cast_utils::parse_decimal;
use arrow::datatypes::{Date32Type, Decimal128Type};
use chrono::NaiveDate;
use iceberg::spec::{PartitionField, PrimitiveLiteral, PrimitiveType, Transform};
use percent_encoding::percent_decode_str;
use serac_core::{ErrorKind, Result};

use super::invalid;
use crate::Table;
use crate::entry::Partition;
use crate::error::Redacted;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Partitioning<'a> {
    table: &'a Table,
    fields: Vec<(PartitionField, PrimitiveType)>,
}

impl<'a> Partitioning<'a> {
    pub fn new(table: &'a Table) -> Result<Self> {
        let fields = table.partition_columns(table.metadata().default_partition_spec_id())?;
        for (field, _) in &fields {
            if !matches!(field.transform, Transform::Identity | Transform::Void) {
                return Err(ErrorKind::Unsupported.error(format!(
                    "adding files to a table that is partitioned by the transform {} is not supported: \
                     a folder's name gives only a column's own value",
                    field.transform
                )));
            }
        }
        Ok(Self { table, fields })
    }

    /// Each value that is asked for, with the index of its field.
    pub fn filter(&self, filter: &[(String, String)]) -> Result<Vec<(usize, Option<PrimitiveLiteral>)>> {
        let values = filter.iter().map(|(name, text)| self.value(name, text));
        values.collect::<Result<_>>().map_err(|error| error.context("`partition_filter`"))
    }

    pub fn of(&self, folders: Vec<&str>) -> Result<Partition> {
        let mut values = vec![None; self.fields.len()];
        for folder in folders {
            let Some((name, text)) = folder.split_once('=') else {
                return Err(invalid(format!("its folder `{folder}` is not named as a partition's is, `column=value`")));
            };
            let (index, value) = self.value(&unescaped(name)?, &unescaped(text)?)?;
            if values[index].replace(value).is_some() {
                return Err(invalid(format!("two of its folders give a value of `{name}`")));
            }
        }
        let complete = |((field, _), value): (&(PartitionField, _), Option<_>)| match value {
            None if field.transform == Transform::Identity => Err(invalid(format!(
                "`{}` is partitioned by `{name}`, and the file lies in no folder `{name}=value`",
                self.table.name(),
                name = field.name
            ))),
            value => Ok(value.flatten()),
        };
        self.fields.iter().zip(values).map(complete).collect()
    }

    fn value(&self, name: &str, text: &str) -> Result<(usize, Option<PrimitiveLiteral>)> {
        let is_called = |field: &PartitionField| {
            let column = self.table.schema().name_by_field_id(field.source_id).unwrap_or_default();
            field.transform == Transform::Identity && column.to_lowercase() == name.to_lowercase()
        };
        let Some(index) = self.fields.iter().position(|(field, _)| is_called(field)) else {
            return Err(invalid(format!("`{}` is not partitioned by `{name}`", self.table.name())));
        };
        if text == NULL {
            return Ok((index, None));
        }
        let primitive = &self.fields[index].1;
        let value = parsed(text, primitive)?;
        let value = value.ok_or_else(|| invalid(format!("`{text}` is no value of `{name}`, which is {primitive}")))?;
        Ok((index, Some(value)))
    }
}

fn unescaped(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| invalid(format!("`{text}` does not stand for UTF-8 text")))
}

fn parsed(text: &str, primitive: &PrimitiveType) -> Result<Option<PrimitiveLiteral>> {
    Ok(match primitive {
        PrimitiveType::String => Some(PrimitiveLiteral::String(text.into())),
        PrimitiveType::Boolean => text.to_lowercase().parse().ok().map(PrimitiveLiteral::Boolean),
        PrimitiveType::Int => text.parse().ok().map(PrimitiveLiteral::Int),
        PrimitiveType::Long => text.parse().ok().map(PrimitiveLiteral::Long),
        PrimitiveType::Date => {
            text.parse::<NaiveDate>().ok().map(|date| PrimitiveLiteral::Int(Date32Type::from_naive_date(date)))
        }
        PrimitiveType::Decimal { precision, scale } => decimal(text, *precision, *scale).map(PrimitiveLiteral::Int128),
        // A timestamp's folder does not say in which time zone it was named.
        other => {
            return Err(ErrorKind::Unsupported.error(format!("a partition folder of type {other} is not supported")));
        }
    })
}

/// Arrow's parser would cut off further digits.
fn decimal(text: &str, precision: u32, scale: u32) -> Option<i128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit());
    let fits = whole.trim_start_matches('0').len() as u32 + scale <= precision
        && fraction.trim_end_matches('0').len() as u32 <= scale;
    if !is_plain || !fits {
        return None;
    }
    parse_decimal::<Decimal128Type>(text, precision as u8, scale as i8).ok()
}
