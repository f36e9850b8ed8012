use std::ops::Range;

use crate::{Array, Error, Field, Record, Result, Type, Value, raw};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// An owned array that grows by checked values. A push that fails leaves it as it was.
#[derive(Clone, Debug)]
pub struct ArrayBuf {
    pub(crate) field: Field,
    pub(crate) length: usize,
    /// Empty until there is a NULL.
    pub(crate) validity: Vec<u8>,
    pub(crate) offsets: Vec<u8>,
    pub(crate) values: Vec<u8>,
    /// Stands in for `values` in an array of strings, so that they are checked once and not at each read.
    pub(crate) text: String,
    pub(crate) children: Vec<ArrayBuf>,
}

impl ArrayBuf {
    pub fn new(field: &Field) -> Self {
        Self {
            field: field.clone(),
            length: 0,
            validity: Vec::new(),
            offsets: if field.data_type().has_offsets() { vec![0; 4] } else { Vec::new() },
            values: Vec::new(),
            text: String::new(),
            children: field.data_type().children().iter().map(Self::new).collect(),
        }
    }

    pub fn as_array(&self) -> Array<'_> {
        Array::new(self, 0..self.length)
    }

    /// Adds a value of the array's type. An int also fits a long, and a float a double; nothing else is converted.
    /// A struct's fields are matched by name.
    pub fn push<'a>(&mut self, value: impl Into<Value<'a>>) -> Result<()> {
        self.push_value(value.into())
    }

    /// Adds a struct. `fill` pushes one value to each of its fields.
    pub fn push_struct(&mut self, fill: impl FnOnce(&mut [ArrayBuf]) -> Result<()>) -> Result<()> {
        match self.field.data_type() {
            Type::Struct(_) => self.push_nested(fill),
            _ => Err(self.mismatch("struct")),
        }
    }

    /// Adds a list. `fill` pushes its elements.
    pub fn push_list(&mut self, fill: impl FnOnce(&mut ArrayBuf) -> Result<()>) -> Result<()> {
        match self.field.data_type() {
            Type::List(_) => self.push_nested(|children| fill(&mut children[0])),
            _ => Err(self.mismatch("list")),
        }
    }

    /// Adds a map. `fill` pushes its keys, and as many values.
    pub fn push_map(&mut self, fill: impl FnOnce(&mut ArrayBuf, &mut ArrayBuf) -> Result<()>) -> Result<()> {
        match self.field.data_type() {
            Type::Map(_) => self.push_nested(|children| {
                let (keys, values) = children.split_at_mut(1);
                fill(&mut keys[0], &mut values[0])
            }),
            _ => Err(self.mismatch("map")),
        }
    }

    fn push_value(&mut self, value: Value<'_>) -> Result<()> {
        let values = &mut self.values;
        match (self.field.data_type(), value) {
            (_, Value::Null) if self.field.is_required() => return Err(self.error("is required, and cannot be NULL")),
            (_, Value::Null) => {
                self.push_null();
                return Ok(());
            }
            (Type::Boolean, Value::Boolean(value)) => set_bit(values, self.length, value),
            (Type::Int, Value::Int(value)) | (Type::Date, Value::Date(value)) => values.extend(value.to_le_bytes()),
            (Type::Long, Value::Int(value)) => values.extend(i64::from(value).to_le_bytes()),
            (Type::Time, Value::Time(..0 | MICROS_PER_DAY..)) => return Err(self.error("needs a time within a day")),
            (Type::Long, Value::Long(value))
            | (Type::Time, Value::Time(value))
            | (Type::Timestamp, Value::Timestamp(value))
            | (Type::TimestampTz, Value::TimestampTz(value))
            | (Type::TimestampNs, Value::TimestampNs(value))
            | (Type::TimestampTzNs, Value::TimestampTzNs(value)) => values.extend(value.to_le_bytes()),
            (Type::Float, Value::Float(value)) => values.extend(value.to_le_bytes()),
            (Type::Double, Value::Float(value)) => values.extend(f64::from(value).to_le_bytes()),
            (Type::Double, Value::Double(value)) => values.extend(value.to_le_bytes()),
            (&Type::Decimal { precision, scale }, Value::Decimal { unscaled, scale: given }) => {
                if given != scale || unscaled.unsigned_abs() >= 10u128.saturating_pow(precision.into()) {
                    return Err(self.mismatch(&format!("value of {unscaled} at scale {given}")));
                }
                values.extend(unscaled.to_le_bytes());
            }
            (Type::String, Value::String(value)) => self.text.push_str(value),
            (Type::Uuid, Value::Uuid(value)) => values.extend(value),
            (Type::Fixed(width), Value::Binary(value)) if value.len() != *width => {
                return Err(self.mismatch(&format!("value of {} bytes", value.len())));
            }
            (Type::Fixed(_) | Type::Binary, Value::Binary(value)) => values.extend_from_slice(value),
            (_, Value::Struct(record)) => return self.push_struct(|fields| push_record(fields, record)),
            (_, Value::List(elements)) => return self.push_list(|array| array.push_all(elements)),
            (_, Value::Map { keys, values }) => {
                return self.push_map(|to_keys, to_values| to_keys.push_all(keys).and(to_values.push_all(values)));
            }
            (_, other) => return Err(self.mismatch(other.type_name())),
        }
        self.end_value(true);
        Ok(())
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        self.values.reserve(rows * self.field.data_type().width().unwrap_or(0));
    }

    /// The caller knows that these are the bytes of one valid value of the array's type.
    #[inline(always)]
    pub(crate) fn push_bytes<const WIDTH: usize>(&mut self, bytes: [u8; WIDTH]) {
        self.values.extend_from_slice(&bytes);
        if !self.validity.is_empty() {
            set_bit(&mut self.validity, self.length, true);
        }
        self.length += 1;
    }

    fn push_all(&mut self, values: Array<'_>) -> Result<()> {
        values.iter().try_for_each(|value| self.push_value(value))
    }

    /// Under a NULL struct, even a required field is NULL.
    fn push_null(&mut self) {
        match self.field.data_type() {
            Type::Boolean => set_bit(&mut self.values, self.length, false),
            Type::Struct(_) => self.children.iter_mut().for_each(Self::push_null),
            other => self.values.resize(self.values.len() + other.width().unwrap_or(0), 0),
        }
        self.end_value(false);
    }

    fn push_nested(&mut self, fill: impl FnOnce(&mut [ArrayBuf]) -> Result<()>) -> Result<()> {
        let filled = fill(&mut self.children).and_then(|()| {
            let needed = if self.field.data_type().has_offsets() { self.children[0].length } else { self.length + 1 };
            match self.children.iter().find(|child| child.length != needed) {
                Some(child) => Err(self.error(&format!("was given too many or too few `{}`", child.field.name()))),
                None => Ok(()),
            }
        });
        match filled {
            Ok(()) => self.end_value(true),
            Err(_) => self.truncate(self.length),
        }
        filled
    }

    /// Counts a value whose bytes or children are already in place.
    fn end_value(&mut self, valid: bool) {
        if !valid && self.validity.is_empty() {
            self.validity = vec![u8::MAX; self.length / 8 + 1];
        }
        if !self.validity.is_empty() {
            set_bit(&mut self.validity, self.length, valid);
        }
        if self.field.data_type().has_offsets() {
            let end = self.children.first().map_or(self.values.len() + self.text.len(), |child| child.length);
            self.offsets.extend((end as u32).to_le_bytes());
        }
        self.length += 1;
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        let end = self.start_of(length);
        self.length = length;
        self.validity.truncate(length.div_ceil(8));
        self.offsets.truncate((length + 1) * 4);
        self.values.truncate(if *self.field.data_type() == Type::Boolean { length.div_ceil(8) } else { end });
        self.text.truncate(end);
        self.children.iter_mut().for_each(|child| child.truncate(end));
    }

    /// Where a value lies in the bytes or among the children.
    pub(crate) fn span(&self, index: usize) -> Range<usize> {
        self.start_of(index)..self.start_of(index + 1)
    }

    fn start_of(&self, index: usize) -> usize {
        if self.offsets.is_empty() {
            index * self.field.data_type().width().unwrap_or(1)
        } else {
            u32::from_le_bytes(self.offsets.as_chunks().0[index]) as usize
        }
    }

    fn mismatch(&self, given: &str) -> Error {
        self.error(&format!("is of type {}, and cannot hold this {given}", self.field.data_type()))
    }

    fn error(&self, problem: &str) -> Error {
        Error::new(format!("`{}` {problem}", self.field.name()))
    }

    /// Takes a field's buffers, and those of all that is nested in it, from flattened columns.
    pub(crate) fn from_raw(field: &Field, flat: &mut std::vec::IntoIter<raw::Array>) -> Result<Self> {
        let array = flat.next().ok_or_else(|| Error::new("the host sent a batch that ends early"))?;
        let (values, text) = match field.data_type() {
            Type::String => (Vec::new(), String::from_utf8(array.values)?),
            Type::Other(name) => {
                return Err(Error::new(format!("`{}` is of type {name}, which needs a newer SDK", field.name())));
            }
            _ => (array.values, String::new()),
        };
        let children = field.data_type().children().iter().map(|child| Self::from_raw(child, flat));
        Ok(Self {
            field: field.clone(),
            length: array.length as usize,
            validity: array.validity,
            offsets: array.offsets,
            values,
            text,
            children: children.collect::<Result<_>>()?,
        })
    }

    pub(crate) fn into_raw(self, flat: &mut Vec<raw::Array>) {
        let values = if self.text.is_empty() { self.values } else { self.text.into_bytes() };
        flat.push(raw::Array { length: self.length as u32, validity: self.validity, offsets: self.offsets, values });
        self.children.into_iter().for_each(|child| child.into_raw(flat));
    }
}

fn push_record(fields: &mut [ArrayBuf], record: Record<'_>) -> Result<()> {
    record.fields().try_for_each(|(field, value)| {
        match fields.iter_mut().find(|array| array.field.name() == field.name()) {
            Some(array) => array.push_value(value),
            None => Err(Error::new(format!("the struct being written has no field `{}`", field.name()))),
        }
    })
}

/// `index` is at most one past the last bit in use.
fn set_bit(bits: &mut Vec<u8>, index: usize, set: bool) {
    bits.resize(index / 8 + 1, 0);
    bits[index / 8] = bits[index / 8] & !(1 << (index % 8)) | u8::from(set) << (index % 8);
}
