//! Builds arrays from PostgreSQL's text.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryBuilder, BooleanBuilder, Date32Builder, Decimal128Builder, FixedSizeBinaryBuilder, Float32Builder,
    Float64Builder, Int32Builder, Int64Builder, ListArray, NullBufferBuilder, StringArray, Time64MicrosecondBuilder,
    TimestampMicrosecondBuilder,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::FieldRef;
use serac_core::types::UTC;
use serac_spark::{Error, Result};

use super::catalog::SourceTable;
use super::notation;
use super::types::ValueType;

const MAX_QUOTED_BYTES: usize = 60;

/// Some of a table's columns.
pub(super) struct RowBuilder<'a> {
    table: &'a SourceTable,
    /// Each with its column's place in the table.
    columns: Vec<(usize, Values)>,
}

enum Values {
    Boolean(BooleanBuilder),
    Int(Int32Builder),
    Long(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Decimal(Decimal128Builder, u8),
    /// It is checked to be UTF-8 once, at the end.
    Text(BinaryBuilder),
    Uuid(FixedSizeBinaryBuilder),
    Bytes(BinaryBuilder),
    Date(Date32Builder),
    Time(Time64MicrosecondBuilder),
    Timestamp(TimestampMicrosecondBuilder),
    Array {
        item: FieldRef,
        elements: Box<Values>,
        lengths: Vec<usize>,
        valid: NullBufferBuilder,
    },
}

impl<'a> RowBuilder<'a> {
    pub fn new(table: &'a SourceTable, columns: &[usize]) -> Self {
        let values = |column: &usize| (*column, Values::new(&table.columns[*column].value_type));
        Self { table, columns: columns.iter().map(values).collect() }
    }

    /// Gives the next row's value to the builder's column at `index`.
    #[inline]
    pub fn push(&mut self, index: usize, text: Option<&[u8]>) -> Result<()> {
        let (column, values) = &mut self.columns[index];
        values.push(text).ok_or_else(|| {
            let text = text.unwrap_or_default();
            let shown = String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]);
            let SourceTable { name, columns, .. } = self.table;
            let column = &columns[*column].name;
            Error::bad_value(format!(
                "column `{column}` of {name} has the value {shown:?}, which its type here cannot hold; \
                 to read the column as text, name it in `text_columns` of the task's `track`"
            ))
        })
    }

    pub fn finish(self) -> Result<Vec<ArrayRef>> {
        self.columns.into_iter().map(|(_, values)| values.finish()).collect()
    }
}

impl Values {
    fn new(value_type: &ValueType) -> Self {
        match value_type {
            ValueType::Boolean => Self::Boolean(BooleanBuilder::new()),
            ValueType::Int => Self::Int(Int32Builder::new()),
            ValueType::Long => Self::Long(Int64Builder::new()),
            ValueType::Float => Self::Float(Float32Builder::new()),
            ValueType::Double => Self::Double(Float64Builder::new()),
            ValueType::Decimal(_, scale) => {
                Self::Decimal(Decimal128Builder::new().with_data_type(value_type.field("").data_type().clone()), *scale)
            }
            ValueType::Text => Self::Text(BinaryBuilder::new()),
            ValueType::Uuid => Self::Uuid(FixedSizeBinaryBuilder::new(16)),
            ValueType::Bytes => Self::Bytes(BinaryBuilder::new()),
            ValueType::Date => Self::Date(Date32Builder::new()),
            ValueType::Time => Self::Time(Time64MicrosecondBuilder::new()),
            ValueType::Timestamp => Self::Timestamp(TimestampMicrosecondBuilder::new()),
            ValueType::ZonedTimestamp => Self::Timestamp(TimestampMicrosecondBuilder::new().with_timezone(UTC)),
            ValueType::Array(element) => Self::Array {
                item: element.field("item").into(),
                elements: Self::new(element).into(),
                lengths: Vec::new(),
                valid: NullBufferBuilder::new(0),
            },
        }
    }

    /// `None` if the type cannot hold the value.
    fn push(&mut self, text: Option<&[u8]>) -> Option<()> {
        fn read<T>(text: Option<&[u8]>, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<Option<T>> {
            text.map_or(Some(None), |text| parse(text).map(Some))
        }
        match self {
            Self::Boolean(values) => values.append_option(text.map(|text| text == b"t")),
            Self::Int(values) => values.append_option(read(text, parsed)?),
            Self::Long(values) => values.append_option(read(text, parsed)?),
            Self::Float(values) => values.append_option(read(text, parsed)?),
            Self::Double(values) => values.append_option(read(text, parsed)?),
            Self::Decimal(values, scale) => values.append_option(read(text, |text| notation::unscaled(text, *scale))?),
            Self::Text(values) => values.append_option(text),
            Self::Uuid(values) => match read(text, |text| uuid::Uuid::try_parse_ascii(text).ok())? {
                Some(uuid) => values.append_value(uuid).ok()?,
                None => values.append_null(),
            },
            Self::Bytes(values) => values.append_option(read(text, notation::bytes)?),
            Self::Date(values) => values.append_option(read(text, notation::date)?),
            Self::Time(values) => values.append_option(read(text, notation::time)?),
            Self::Timestamp(values) => values.append_option(read(text, notation::timestamp)?),
            Self::Array { elements, lengths, valid, .. } => {
                let own = notation::elements(text.unwrap_or(b"{}"))?;
                own.iter().try_for_each(|element| elements.push(element.as_deref()))?;
                lengths.push(own.len());
                valid.append(text.is_some());
            }
        }
        Some(())
    }

    fn finish(self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Boolean(mut values) => Arc::new(values.finish()),
            Self::Int(mut values) => Arc::new(values.finish()),
            Self::Long(mut values) => Arc::new(values.finish()),
            Self::Float(mut values) => Arc::new(values.finish()),
            Self::Double(mut values) => Arc::new(values.finish()),
            Self::Decimal(mut values, _) => Arc::new(values.finish()),
            Self::Text(mut values) => Arc::new(StringArray::try_from_binary(values.finish())?),
            Self::Uuid(mut values) => Arc::new(values.finish()),
            Self::Bytes(mut values) => Arc::new(values.finish()),
            Self::Date(mut values) => Arc::new(values.finish()),
            Self::Time(mut values) => Arc::new(values.finish()),
            Self::Timestamp(mut values) => Arc::new(values.finish()),
            Self::Array { item, elements, lengths, mut valid } => Arc::new(ListArray::try_new(
                item,
                OffsetBuffer::from_lengths(lengths),
                elements.finish()?,
                valid.finish(),
            )?),
        })
    }
}

fn parsed<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}
