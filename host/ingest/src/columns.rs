//! Builds Arrow arrays of the table's types from rows.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryBuilder, BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, ListArray, MapArray,
    NullBufferBuilder, StringBuilder, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast_with_options, interleave};
use arrow::datatypes::{DataType, FieldRef, Fields, TimeUnit};
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};
use serac_core::Result;

use crate::error::{Place, quoted};
use crate::names::{IGNORED, Matcher};
use crate::row::{Entries, Value};
use crate::scalars::Scalar;
use crate::spelling::Spelling;
use crate::{Defaults, json};

pub(crate) const MISSING: &str = "the value is missing, and the column is NOT NULL";

/// The columns of a batch, or the fields of a struct.
pub(crate) struct Columns {
    fields: Fields,
    columns: Vec<Column>,
    matcher: Matcher,
    rows: usize,
}

impl Columns {
    pub fn new(fields: &Fields, defaults: &Defaults, place: &Place) -> Result<Self> {
        let column = |field: &FieldRef| Column::new(field, defaults.of(field), &place.field(field.name()));
        let columns = fields.iter().map(column).collect::<Result<_>>()?;
        Ok(Self { fields: fields.clone(), columns, matcher: Matcher::default(), rows: 0 })
    }

    /// Each column gets one value, also if this fails, so that a bad row can be left out afterwards.
    pub fn push(&mut self, entries: &Entries, place: &Place, spelling: &mut Spelling) -> Result<()> {
        self.rows += 1;
        let pushed = self.push_entries(entries, place, spelling);
        if pushed.is_err() {
            self.fill_with_nulls();
        }
        pushed
    }

    fn fill_with_nulls(&mut self) {
        self.columns.iter_mut().filter(|column| column.valid.len() < self.rows).for_each(Column::push_null);
    }

    fn push_entries(&mut self, entries: &Entries, place: &Place, spelling: &mut Spelling) -> Result<()> {
        let names = entries.iter().map(|(name, _)| name.as_ref());
        let positions = self.matcher.in_table(&self.fields, names, place, spelling.input.options.new_names)?;
        for (position, (name, value)) in positions.iter().zip(entries).filter(|(position, _)| **position != IGNORED) {
            self.columns[*position].push(value, &place.field(name), spelling)?;
        }
        for (column, field) in self.columns.iter_mut().zip(self.fields.iter()) {
            if column.valid.len() < self.rows {
                column.push_absent(&place.field(field.name()), spelling)?;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> std::result::Result<Vec<ArrayRef>, ArrowError> {
        self.rows = 0;
        self.columns.iter_mut().map(Column::finish).collect()
    }
}

pub(crate) struct Column {
    field: FieldRef,
    values: Values,
    valid: NullBufferBuilder,
    default: Option<ArrayRef>,
    /// The rows that get the default.
    absent: Vec<usize>,
}

/// Types that share a representation share a builder, and are cast without loss at the end.
enum Values {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Float(Float64Builder),
    Decimal(Decimal128Builder, u8, i8),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
    Struct(Columns),
    List { item: Box<Column>, lengths: Vec<usize> },
    Map { entry: FieldRef, pair: Columns, lengths: Vec<usize> },
}

impl Column {
    pub fn new(field: &FieldRef, defaults: &Defaults, place: &Place) -> Result<Self> {
        let unsupported = || place.error(format!("type {} cannot be read from text", field.data_type()));
        let values = match field.data_type() {
            DataType::Boolean => Values::Boolean(BooleanBuilder::new()),
            DataType::Int32
            | DataType::Int64
            | DataType::Date32
            | DataType::Time64(TimeUnit::Microsecond)
            | DataType::Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond, _) => {
                Values::Integer(Int64Builder::new())
            }
            DataType::Float32 | DataType::Float64 => Values::Float(Float64Builder::new()),
            DataType::Decimal128(precision, scale) => {
                Values::Decimal(Decimal128Builder::new().with_data_type(field.data_type().clone()), *precision, *scale)
            }
            DataType::Utf8 => Values::Text(StringBuilder::new()),
            DataType::Binary | DataType::LargeBinary | DataType::FixedSizeBinary(_) => {
                Values::Bytes(BinaryBuilder::new())
            }
            DataType::Struct(fields) => Values::Struct(Columns::new(fields, defaults, place)?),
            DataType::List(item) => {
                Values::List { item: Box::new(Self::new(item, defaults.of_element(), place)?), lengths: Vec::new() }
            }
            DataType::Map(entry, false) => match entry.data_type() {
                DataType::Struct(pair) if pair.len() == 2 => {
                    let pair = Columns::new(pair, defaults, place)?;
                    Values::Map { entry: entry.clone(), pair, lengths: Vec::new() }
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        let default = defaults.value.clone();
        Ok(Self { field: field.clone(), values, valid: NullBufferBuilder::new(0), default, absent: Vec::new() })
    }

    /// For a row that does not name the column.
    fn push_absent(&mut self, place: &Place, spelling: &mut Spelling) -> Result<()> {
        if self.default.is_none() {
            return self.push(&Value::Null, place, spelling);
        }
        self.absent.push(self.valid.len());
        self.push_null();
        Ok(())
    }

    pub fn push(&mut self, value: &Value, place: &Place, spelling: &mut Spelling) -> Result<()> {
        let is_text = matches!(self.values, Values::Text(_));
        if matches!(value, Value::Null) || (!is_text && spelling.is_missing(value)) {
            if !self.field.is_nullable() {
                return Err(place.error(MISSING));
            }
            if spelling.input.options.null_value.is_none() && !value.text().trim().is_empty() {
                spelling.notices.add(place, "read NULL, \\N, NA, N/A or #N/A as NULL in columns that are not text");
            }
            self.push_null();
            return Ok(());
        }
        let mut scalar = Scalar { value, place, spelling };
        let json = |opening, kind| match value.text().trim() {
            text if text.starts_with(opening) => Ok(text),
            text => Err(place.error(format!("{} is not a JSON {kind}", quoted(text)))),
        };
        match &mut self.values {
            Values::Boolean(values) => values.append_value(scalar.boolean()?),
            Values::Integer(values) => values.append_value(scalar.integer(self.field.data_type())?),
            Values::Float(values) => values.append_value(scalar.float(*self.field.data_type() == DataType::Float32)?),
            Values::Decimal(values, precision, scale) => values.append_value(scalar.decimal(*precision, *scale)?),
            Values::Text(values) => values.append_value(value.text()),
            Values::Bytes(values) => values.append_value(scalar.bytes(&self.field)?),
            Values::Struct(fields) => {
                let entries = json::entries(json('{', "object")?, place)?;
                self.valid.append_non_null();
                return fields.push(&entries, place, spelling);
            }
            Values::List { item, lengths } => {
                let items = json::items(json('[', "array")?, place)?;
                let before = item.valid.len();
                let pushed = items.iter().try_for_each(|value| item.push(value, place, spelling));
                lengths.push(item.valid.len() - before);
                self.valid.append_non_null();
                return pushed;
            }
            Values::Map { pair, lengths, .. } => {
                let entries = json::entries(json('{', "object")?, place)?;
                check_keys(&pair.fields[0], &entries, place, spelling)?;
                let before = pair.rows;
                let pushed = entries.iter().try_for_each(|(key, value)| {
                    pair.columns[0].push(&Value::Cell(key), place, spelling)?;
                    pair.rows += 1;
                    pair.columns[1].push(value, &place.field(key), spelling)
                });
                pair.fill_with_nulls();
                lengths.push(pair.rows - before);
                self.valid.append_non_null();
                return pushed;
            }
        }
        self.valid.append_non_null();
        Ok(())
    }

    fn push_null(&mut self) {
        self.valid.append_null();
        match &mut self.values {
            Values::Boolean(values) => values.append_null(),
            Values::Integer(values) => values.append_null(),
            Values::Float(values) => values.append_null(),
            Values::Decimal(values, ..) => values.append_null(),
            Values::Text(values) => values.append_null(),
            Values::Bytes(values) => values.append_null(),
            Values::Struct(fields) => {
                fields.rows += 1;
                fields.columns.iter_mut().for_each(Column::push_null);
            }
            Values::List { lengths, .. } | Values::Map { lengths, .. } => lengths.push(0),
        }
    }

    pub fn finish(&mut self) -> std::result::Result<ArrayRef, ArrowError> {
        let rows = self.valid.len();
        let nulls = self.valid.finish();
        let offsets = |lengths: &mut Vec<usize>| OffsetBuffer::from_lengths(std::mem::take(lengths));
        let array: ArrayRef = match &mut self.values {
            Values::Boolean(values) => Arc::new(values.finish()),
            Values::Integer(values) => Arc::new(values.finish()),
            Values::Float(values) => Arc::new(values.finish()),
            Values::Decimal(values, ..) => Arc::new(values.finish()),
            Values::Text(values) => Arc::new(values.finish()),
            Values::Bytes(values) => Arc::new(values.finish()),
            Values::Struct(fields) => {
                Arc::new(StructArray::try_new_with_length(fields.fields.clone(), fields.finish()?, nulls, rows)?)
            }
            Values::List { item, lengths } => {
                Arc::new(ListArray::try_new(item.field.clone(), offsets(lengths), item.finish()?, nulls)?)
            }
            Values::Map { entry, pair, lengths } => {
                let entries = StructArray::try_new(pair.fields.clone(), pair.finish()?, None)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets(lengths), entries, nulls, false)?)
            }
        };
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let array = cast_with_options(&array, self.field.data_type(), &strict)?;
        let Some(default) = self.default.as_ref().filter(|_| !self.absent.is_empty()) else { return Ok(array) };
        let mut picks: Vec<_> = (0..rows).map(|row| (0, row)).collect();
        for row in self.absent.drain(..) {
            picks[row] = (1, 0);
        }
        interleave(&[array.as_ref(), default.as_ref()], &picks)
    }
}

/// Refuses a repeated map key. Keys that are not text are compared by value, since "1" and "01" are one number.
fn check_keys(field: &FieldRef, entries: &Entries, place: &Place, spelling: &mut Spelling) -> Result<()> {
    let repeat = if *field.data_type() == DataType::Utf8 {
        first_repeat(entries.iter().map(|(key, _)| key))
    } else {
        let mut keys = Column::new(field, &Defaults::default(), place)?;
        entries.iter().try_for_each(|(key, _)| keys.push(&Value::Cell(key), place, spelling))?;
        let converter = RowConverter::new(vec![SortField::new(field.data_type().clone())]);
        let rows = converter.and_then(|converter| converter.convert_columns(&[keys.finish()?]));
        first_repeat(rows.map_err(|error| place.error(error))?.iter())
    };
    match repeat {
        Some(index) => Err(place.error(format!("the map has the key {} twice", quoted(&entries[index].0)))),
        None => Ok(()),
    }
}

pub(crate) fn first_repeat<T: Eq + std::hash::Hash>(mut values: impl Iterator<Item = T>) -> Option<usize> {
    let mut seen = HashSet::new();
    values.position(|value| !seen.insert(value))
}
