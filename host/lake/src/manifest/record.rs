//! Taking Avro records apart, and putting them together.

use std::collections::BTreeMap;

use apache_avro::types::Value;
use serac_core::{Error, Result};

use crate::error::corrupt;

pub(super) struct Record(pub Vec<(String, Value)>);

impl Record {
    pub fn new(value: Value) -> Result<Self> {
        match value {
            Value::Record(fields) => Ok(Self(fields)),
            _ => Err(corrupt("it is not an Iceberg manifest")),
        }
    }

    pub fn take(&mut self, name: &str) -> Value {
        let field = self.0.iter_mut().find(|(field, _)| field == name);
        field.map_or(Value::Null, |(_, value)| unwrapped(std::mem::replace(value, Value::Null)))
    }

    pub fn long(&mut self, name: &str) -> Option<i64> {
        long(self.take(name))
    }

    pub(crate) fn required_long(&mut self, name: &str) -> Result<i64> {
        self.long(name).ok_or_else(|| missing(name))
    }

    pub fn string(&mut self, name: &str) -> Option<String> {
        if let Value::String(text) = self.take(name) { Some(text) } else { None }
    }

    pub fn items(&mut self, name: &str) -> impl Iterator<Item = Value> + use<> {
        if let Value::Array(items) = self.take(name) { items.into_iter() } else { Vec::new().into_iter() }
    }

    pub(crate) fn by_field_id<T>(&mut self, name: &str, convert: fn(Value) -> Option<T>) -> BTreeMap<i32, T> {
        let pair = |item| {
            let mut pair = Record::new(item).ok()?;
            Some((pair.long("key")? as i32, convert(pair.take("value"))?))
        };
        self.items(name).filter_map(pair).collect()
    }
}

pub(super) fn unwrapped(value: Value) -> Value {
    if let Value::Union(_, inner) = value { *inner } else { value }
}

pub(super) fn long(value: Value) -> Option<i64> {
    match value {
        Value::Int(v) => Some(v.into()),
        Value::Long(v) => Some(v),
        _ => None,
    }
}

pub(super) fn bytes(value: Value) -> Option<Vec<u8>> {
    if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
}

pub(super) fn missing(field: &str) -> Error {
    corrupt(format!("an entry has no `{field}`"))
}

pub(super) fn record(fields: Vec<(&str, Value)>) -> Value {
    Value::Record(fields.into_iter().map(|(name, value)| (name.to_string(), value)).collect())
}

pub(super) fn optional(value: Option<impl Into<Value>>) -> Value {
    value.map_or(Value::Union(0, Box::new(Value::Null)), |value| Value::Union(1, Box::new(value.into())))
}

pub(super) fn list(items: impl Iterator<Item = impl Into<Value>>) -> Value {
    let items: Vec<_> = items.map(Into::into).collect();
    optional((!items.is_empty()).then_some(Value::Array(items)))
}
