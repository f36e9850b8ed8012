//! Takes JSON apart one level at a time, so that a number keeps its digits until its column's type is known.

use std::borrow::Cow;

use serac_core::Result;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Place, quoted};
use crate::flat_json::{USUAL_MEMBERS, flat_entries};
use crate::row::{Entries, Value};

/// The members of an object in order, repeated keys included.
pub(crate) fn entries<'a>(object: &'a str, place: &Place) -> Result<Entries<'a>> {
    if let Some(entries) = flat_entries(object) {
        return Ok(entries);
    }
    let mut parser = serde_json::Deserializer::from_str(object);
    let members = parser.deserialize_map(Members).and_then(|members| parser.end().map(|()| members));
    let members = members.map_err(|error| invalid(object, &error, place))?;
    let mut entries = Vec::with_capacity(members.len());
    for (Key(key), raw) in members {
        entries.push((key, value(raw, place)?));
    }
    Ok(entries)
}

pub(crate) fn items<'a>(array: &'a str, place: &Place) -> Result<Vec<Value<'a>>> {
    let items: Vec<&RawValue> = serde_json::from_str(array).map_err(|error| invalid(array, &error, place))?;
    items.into_iter().map(|raw| value(raw, place)).collect()
}

#[inline]
fn value<'a>(raw: &'a RawValue, place: &Place) -> Result<Value<'a>> {
    let text = raw.get();
    Ok(match text.as_bytes() {
        b"null" => Value::Null,
        [b'{', ..] => Value::Object(text),
        [b'[', ..] => Value::Array(text),
        [b'"', .., b'"'] if !text.contains('\\') => Value::String(Cow::Borrowed(&text[1..text.len() - 1])),
        [b'"', ..] => Value::String(Cow::Owned(serde_json::from_str(text).map_err(|e| invalid(text, &e, place))?)),
        _ => Value::Literal(text),
    })
}

/// Shows the text at the fault, because the parser's own position counts from the start of `json`.
fn invalid(json: &str, error: &serde_json::Error, place: &Place) -> serac_core::Error {
    let message = error.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    let line = json.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let near = &line[line.floor_char_boundary(error.column().saturating_sub(20))..];
    let near = if near.is_empty() { json } else { near };
    place.error(format!("invalid JSON near {}: {reason}", quoted(near.trim())))
}

/// It borrows its text, unless that has an escape.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(Key<'de>, &'de RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(USUAL_MEMBERS);
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        Ok(members)
    }
}
