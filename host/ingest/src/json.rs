//! Reads JSON objects one at a time: one a line, spread over lines, or the items of an array.

use std::borrow::Cow;

use serac_core::Result;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Place, quoted};
use crate::input::Input;
use crate::row::{Entries, MAX_DEPTH, Row, Rows, Value};
use crate::text::{MAX_ROW_BYTES, Text};

pub(crate) struct JsonRows {
    text: Text,
    in_array: bool,
    object: Vec<u8>,
}

impl JsonRows {
    pub fn open(input: &Input) -> Result<Self> {
        let mut text = Text::open(input)?;
        text.skip_lines(input.options.skip_rows.unwrap_or(0))?;
        Ok(Self { text, in_array: false, object: Vec::new() })
    }

    /// Moves to the opening brace of the next object, if there is one.
    fn find_object(&mut self) -> Result<bool> {
        loop {
            self.text.skip_whitespace()?;
            let line = self.text.line;
            match self.text.peek()? {
                Some(b'{') => return Ok(true),
                Some(b',') => {}
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                None if self.in_array => return Err(self.text.error(line, "the file ends inside a JSON array")),
                None => return Ok(false),
                Some(_) => {
                    let start = self.text.skip_line()?.unwrap_or_default();
                    let found = quoted(&String::from_utf8_lossy(&start));
                    return Err(self.text.error(line, format!("each row must be a JSON object, not {found}")));
                }
            }
            self.text.next_byte()?;
        }
    }

    /// Copies up to the matching brace or the end of the file. The parser judges what lies between.
    fn copy_object(&mut self, line: u64) -> Result<()> {
        self.object.clear();
        let mut depth = 0;
        let mut in_string = false;
        let mut escaped = false;
        while let Some(byte) = self.text.next_byte()? {
            self.object.push(byte);
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => in_string = !in_string,
                b'\r' | b'\n' if in_string => break,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            } else if depth > MAX_DEPTH {
                return Err(self.text.error(line, format!("the object is not closed, or nests over {MAX_DEPTH} deep")));
            } else if self.object.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                return Err(self.text.error(line, format!("the object is not closed, or is over {limit} MiB long")));
            }
        }
        Ok(())
    }
}

impl Rows for JsonRows {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        if !self.find_object()? {
            return Ok(None);
        }
        let line = self.text.line;
        self.copy_object(line)?;
        let place = Place::line(&self.text.path, line);
        let object = std::str::from_utf8(&self.object).map_err(|error| place.error(error))?;
        Ok(Some(Row { line, bytes: object.len(), entries: entries(object, &place)? }))
    }

    fn header(&self) -> Option<(u64, Vec<&str>)> {
        None
    }

    fn implies_decimal_point(&self) -> bool {
        true
    }

    fn notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The members of an object in order, repeated keys included.
pub(crate) fn entries<'a>(object: &'a str, place: &Place) -> Result<Entries<'a>> {
    let mut parser = serde_json::Deserializer::from_str(object);
    let members = parser.deserialize_map(Members).and_then(|members| parser.end().map(|()| members));
    let members = members.map_err(|error| invalid(object, &error, place))?;
    members.into_iter().map(|(key, raw)| Ok((Cow::Owned(key), value(raw, place)?))).collect()
}

pub(crate) fn items<'a>(array: &'a str, place: &Place) -> Result<Vec<Value<'a>>> {
    let items: Vec<&RawValue> = serde_json::from_str(array).map_err(|error| invalid(array, &error, place))?;
    items.into_iter().map(|raw| value(raw, place)).collect()
}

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

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
