//! `from_json`. A member that does not fit its type is NULL, and the others are kept.

use base64::Engine;

use super::tree::{Json, Leniency, is_special};
use super::unquoted;
use crate::cast::convert;
use crate::functions::encodings::BASE64;
use crate::functions::schemas::Options;
use crate::time::{SECOND, Zone};
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

struct Reading<'a> {
    options: &'a Options,
    is_whole: bool,
    /// What fails the statement, in any mode.
    refusal: Option<Error>,
}

pub fn record<'a>(text: &'a str, schema: &Type, options: &Options, allows: Leniency) -> Result<Value<'a>> {
    if text.trim_matches([' ', '\t', '\n', '\r']).is_empty() {
        return Ok(Value::Null);
    }
    let json = match (Json::parse(text, allows), schema) {
        (Some(object @ Json::Object(_)), Type::Array(element)) if !element.members().is_empty() => {
            Some(Json::Array(vec![object]))
        }
        (json, _) => json.filter(|json| *json != Json::Null),
    };
    let mut reading = Reading { options, is_whole: true, refusal: None };
    match json.and_then(|json| reading.value(&json, schema)) {
        _ if let Some(refusal) = reading.refusal => Err(refusal),
        Some(value) if reading.is_whole => Ok(value),
        partial => options.malformed(text, partial.unwrap_or_default(), schema),
    }
}

impl Reading<'_> {
    fn value(&mut self, json: &Json<'_>, data_type: &Type) -> Option<Value<'static>> {
        let cast = |text: &str| convert(&text.into(), &Type::String, data_type, Zone::UTC).map(|value| value.owned());
        match (json, data_type) {
            (Json::Null, _) | (_, Type::Null) => Some(Value::Null),
            (_, Type::String) => Some(unquoted(json).into()),
            (Json::Boolean(truth), Type::Boolean) => Some((*truth).into()),
            (Json::Whole(seconds), Type::Timestamp) => Some(seconds.parse::<i64>().ok()?.checked_mul(SECOND)?.into()),
            // Java reads a byte with or without a sign.
            (Json::Whole(digits), Type::TinyInt) if let Ok(byte) = digits.parse::<u8>() => {
                Some(i64::from(byte as i8).into())
            }
            (Json::Whole(digits) | Json::Fraction(digits), _) if data_type.is_numeric() => cast(digits),
            (Json::Text(text), Type::Float | Type::Double) if is_special(text) => cast(text),
            (Json::Text(text), Type::Decimal(..)) if text.trim() == text => cast(&text.replace(',', "")),
            (Json::Text(text), Type::Binary) if text.len().is_multiple_of(4) => {
                BASE64.decode(&**text).ok().map(Value::from)
            }
            (Json::Text(_), Type::Boolean | Type::Binary) => None,
            (Json::Text(text), _) if !data_type.is_numeric() && !data_type.is_nested() => {
                // Old versions of Spark wrote a date as its number of days.
                let days =
                    || text.parse::<i32>().ok().filter(|_| *data_type == Type::Date).map(|days| i64::from(days).into());
                let read = self.options.read(text, data_type).map_err(|refusal| self.refusal = Some(refusal)).ok()?;
                read.or_else(|| days().filter(|_| self.options.get("dateformat").is_none()))
            }
            (Json::Array(items), Type::Array(element)) => items.iter().map(|item| self.value(item, element)).collect(),
            (Json::Object(entries), Type::Map(_, element)) => {
                let entries =
                    entries.iter().map(|(key, value)| Some((key.to_string().into(), self.value(value, element)?)));
                entries.collect::<Option<_>>().map(Value::Map)
            }
            (Json::Object(entries), Type::Struct(members)) => {
                let mut values = vec![Value::Null; members.len()];
                for (key, json) in entries {
                    let Some(index) = members.iter().rposition(|member| member.name == *key) else { continue };
                    match self.value(json, &members[index].data_type) {
                        Some(value) => values[index] = value,
                        None => self.is_whole = false,
                    }
                }
                Some(Value::List(values))
            }
            _ => None,
        }
    }
}
