//! Reading back the JSON that values are shown as.

use std::collections::BTreeMap;

use serac_core::names::suggestion;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cast::Cast;
use crate::time::Zone;
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

/// A member that the text lacks is NULL. One that the type lacks is an error.
pub fn from_json(text: &str, data_type: &Type) -> Result<Value<'static>> {
    let text = parsed::<&RawValue>(text)?.get();
    Ok(match data_type {
        _ if text == "null" => Value::Null,
        Type::Struct(_) => members(text, data_type)?,
        Type::Array(element) => {
            let items = parsed::<Vec<&RawValue>>(text)?;
            Value::List(items.iter().map(|item| from_json(item.get(), element)).collect::<Result<_>>()?)
        }
        Type::Map(key_type, value_type) => {
            let entry = |(key, value): (String, &RawValue)| {
                let key = if key_type.is_nested() { from_json(&key, key_type)? } else { flat(&key, key_type)? };
                Ok((key, from_json(value.get(), value_type)?))
            };
            Value::Map(parsed::<BTreeMap<_, _>>(text)?.into_iter().map(entry).collect::<Result<_>>()?)
        }
        _ if text.starts_with('"') => flat(&parsed::<String>(text)?, data_type)?,
        _ => flat(text, data_type)?,
    })
}

fn parsed<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::bad_value(format!("the JSON is not valid: {cause}")))
}

fn members(text: &str, data_type: &Type) -> Result<Value<'static>> {
    let mut given: BTreeMap<String, &RawValue> = parsed(text)?;
    let mut values = Vec::new();
    for member in data_type.members() {
        let value = given.remove(&member.name).map(|value| from_json(value.get(), &member.data_type)).transpose();
        values.push(value.map_err(|error| error.context(format!("`{}`", member.name)))?.unwrap_or_default());
    }
    match given.keys().next() {
        None => Ok(Value::List(values)),
        Some(name) => {
            let near = suggestion(name, data_type.members().iter().map(|member| &member.name));
            Err(Error::bad_value(format!("there is no column `{name}`{near}")))
        }
    }
}

fn flat(text: &str, data_type: &Type) -> Result<Value<'static>> {
    if matches!(data_type, Type::Binary | Type::Fixed(_)) {
        let bytes = text.strip_prefix("0x").and_then(|digits| hex::decode(digits).ok());
        let fits = |bytes: &Vec<u8>| !matches!(data_type, Type::Fixed(width) if *width as usize != bytes.len());
        let wrong = || Error::bad_value(format!("a value of type {data_type} is 0x and two digits for each byte"));
        return bytes.filter(fits).map(Value::from).ok_or_else(wrong);
    }
    Ok(Cast::in_zone(Zone::UTC).value(&text.into(), &Type::String, data_type)?.owned())
}
