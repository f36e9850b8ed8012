//! The schema and the options that the functions of JSON and CSV take.

use std::collections::HashMap;

use super::Call;
use crate::cast::Cast;
use crate::syntax::parse_schema;
use crate::time::text::parse_timestamp;
use crate::time::{Pattern, Purpose, Zone, join};
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

/// A member of this name gets the text of a record that could not be read.
const CORRUPT_RECORD: &str = "_corrupt_record";
const SHARED_OPTIONS: [&str; 5] = ["mode", "timezone", "dateformat", "timestampformat", "timestampntzformat"];

pub fn schema_of(call: &Call<'_>) -> Result<Type> {
    match call.constant(1)? {
        Value::Text(text) if text.trim_start().starts_with('{') => {
            Err(Error::unsupported("a schema that is written as JSON").advise("write it as in 'id INT, name STRING'"))
        }
        Value::Text(text) => parse_schema(&text).map_err(|error| error.context(format!("the schema '{text}'"))),
        _ => Err(call.invalid("needs a schema, such as 'id INT, name STRING'")),
    }
}

pub struct Options {
    /// By their names in lower case.
    given: HashMap<String, String>,
    cast: Cast,
    /// For dates, timestamps, and timestamps with no zone.
    patterns: [Option<Pattern>; 3],
    fails_fast: bool,
}

impl Options {
    /// `own` are the names that the function knows, besides those that all do.
    pub fn of(call: &Call<'_>, index: usize, own: &[&str], purpose: Purpose) -> Result<Self> {
        if call.len() > index && call.type_of(index) != Type::map(Type::String, Type::String) {
            return Err(call.invalid("takes its options as in map('name', 'value')"));
        }
        let mut given = HashMap::new();
        for (name, value) in call.constant(index)?.entries() {
            let key = name.text().to_lowercase();
            if !SHARED_OPTIONS.contains(&key.as_str()) && !own.contains(&key.as_str()) {
                return Err(Error::unsupported(format!("the option `{}` of `{}`", name.text(), call.name)));
            }
            given.insert(key, value.text().to_string());
        }
        let pattern = |name: &str, default: &'static str| {
            let text = given.get(name).map(String::as_str).or((purpose == Purpose::Format).then_some(default));
            text.map(|text| Pattern::new(text, purpose)).transpose()
        };
        let mode = given.get("mode").map(|mode| mode.to_uppercase());
        if mode.as_deref() == Some("DROPMALFORMED") {
            return Err(call.invalid("cannot drop a record"));
        }
        let zone = given.get("timezone").map_or(Ok(call.zone()), |name| Zone::named(name))?;
        Ok(Self {
            cast: Cast { zone, ..call.environment.cast() },
            patterns: [
                pattern("dateformat", "yyyy-MM-dd")?,
                pattern("timestampformat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")?,
                pattern("timestampntzformat", "yyyy-MM-dd'T'HH:mm:ss.SSS")?,
            ],
            fails_fast: mode.as_deref() == Some("FAILFAST"),
            given,
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub fn is(&self, name: &str, truth: bool) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(&truth.to_string()))
    }

    fn pattern(&self, data_type: &Type) -> Option<&Pattern> {
        let index = [Type::Date, Type::Timestamp, Type::TimestampNtz].iter().position(|own| own == data_type)?;
        self.patterns[index].as_ref()
    }

    /// A date, a time or an interval.
    pub fn read(&self, text: &str, data_type: &Type) -> Result<Option<Value<'static>>> {
        let Some(pattern) = self.pattern(data_type) else {
            if *data_type == Type::TimestampNtz && has_zone(text) {
                return Ok(None);
            }
            return Ok(self.cast.flat(&text.into(), &Type::String, data_type)?.map(|value| value.owned()));
        };
        let micros = pattern.parse(text, data_type.is_zoned().then_some(self.cast.zone)).ok();
        Ok(micros.map(|micros| if *data_type == Type::Date { Zone::UTC.date_of(micros) } else { micros }.into()))
    }

    /// Any value that is not nested.
    pub fn write(&self, value: &Value<'_>, data_type: &Type) -> Result<String> {
        match (self.pattern(data_type), data_type) {
            (Some(pattern), Type::Date) => pattern.format(join(value.integer(), 0)?, Zone::UTC),
            (Some(pattern), Type::Timestamp) => pattern.format(value.integer(), self.cast.zone),
            (Some(pattern), _) => pattern.format(value.integer(), Zone::UTC),
            (None, _) => Ok(crate::cast::text::of(value, data_type, self.cast.zone)?.text().into()),
        }
    }

    /// The result for a record of which only `partial` could be read.
    pub fn malformed<'a>(&self, record: &'a str, partial: Value<'a>, schema: &Type) -> Result<Value<'a>> {
        if self.fails_fast {
            return Err(Error::bad_value(format!("'{record}' is no record of type {schema}")));
        }
        let Type::Struct(members) = schema else { return Ok(partial) };
        let member = |(index, member): (usize, &crate::types::Member)| match member.name.as_str() {
            CORRUPT_RECORD if member.data_type == Type::String => record.into(),
            _ => partial.list().get(index).cloned().unwrap_or_default(),
        };
        Ok(Value::List(members.iter().enumerate().map(member).collect()))
    }
}

/// A timestamp with a zone of its own is the same instant wherever it is read.
fn has_zone(text: &str) -> bool {
    parse_timestamp(text, Some(Zone::UTC)) == parse_timestamp(text, Some(Zone::Offset(1)))
}
