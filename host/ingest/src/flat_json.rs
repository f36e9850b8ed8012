//! A shortcut for the commonest rows: objects of scalars, without escapes. The parser judges all others.

use std::borrow::Cow;

use crate::row::{Entries, Value, add_entry};
use crate::words::length_before_special;

pub(crate) const USUAL_MEMBERS: usize = 16;

/// `None` says nothing of whether the object is valid.
pub(crate) fn flat_entries(object: &str) -> Option<Entries<'_>> {
    let mut cursor = Cursor { text: object, at: 0 };
    let mut entries = Vec::with_capacity(USUAL_MEMBERS);
    cursor.expect(b'{')?;
    loop {
        let key = cursor.string()?;
        cursor.expect(b':')?;
        if cursor.rest().starts_with(b"\"") {
            let text = cursor.string()?;
            add_entry(&mut entries, key, || Value::String(Cow::Borrowed(text)));
        } else {
            let text = cursor.literal()?;
            add_entry(&mut entries, key, || if text == "null" { Value::Null } else { Value::Literal(text) });
        }
        if cursor.expect(b',').is_none() {
            return (cursor.rest() == b"}").then_some(entries);
        }
    }
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Takes the mark, and a space after it.
    #[inline]
    fn expect(&mut self, mark: u8) -> Option<()> {
        self.at += match self.rest() {
            [first, b' ', ..] if *first == mark => 2,
            [first, ..] if *first == mark => 1,
            _ => return None,
        };
        Some(())
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let content = self.rest().strip_prefix(b"\"")?;
        let length = length_before_special(content);
        let start = self.at + 1;
        self.at = start + length + 1;
        self.text.get(start..start + length).filter(|_| content.get(length) == Some(&b'"'))
    }

    #[inline]
    fn literal(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.at += match self.rest() {
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            rest => number_length(rest)?,
        };
        self.text.get(start..self.at)
    }
}

/// Of a number without an exponent.
#[inline]
fn number_length(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let sign = usize::from(text.first() == Some(&b'-'));
    let whole = sign + digits(sign);
    if matches!(text[sign..whole], [] | [b'0', _, ..]) {
        return None;
    }
    match text.get(whole) {
        Some(b'.') => Some(whole + 1 + digits(whole + 1)).filter(|end| *end > whole + 1),
        _ => Some(whole),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_nothing_that_the_parser_refuses_or_reads_otherwise() {
        let row = r#"{"id":-10, "a long näme": 0.25,"s":"x","t":true,"f":false,"n":null,"e":""}"#;
        assert_eq!(flat_entries(row).unwrap().len(), 7);
        for (at, letter) in row.char_indices() {
            for new in ["", "\"", "\\", "\t", "0", ".", "-", "e", ",", ":", " ", "{", "}", "é"] {
                for kept in [at, at + letter.len_utf8()] {
                    let changed = format!("{}{new}{}", &row[..at], &row[kept..]);
                    let Some(entries) = flat_entries(&changed) else { continue };
                    let parsed: serde_json::Map<_, _> = serde_json::from_str(&changed).expect(&changed);
                    let own = entries.iter().map(|(key, value)| match value {
                        Value::String(text) => (key.to_string(), text.as_ref().into()),
                        Value::Null => (key.to_string(), serde_json::Value::Null),
                        literal => (key.to_string(), serde_json::from_str(literal.text()).unwrap()),
                    });
                    assert_eq!(own.collect::<serde_json::Map<_, _>>(), parsed, "{changed}");
                }
            }
        }
    }
}
