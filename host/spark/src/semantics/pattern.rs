//! Regular expressions that match as Java's do.

use regex::{Captures, Regex};

use crate::{Error, Result};

pub(super) struct Pattern {
    pub written: String,
    pub regex: Regex,
}

impl Pattern {
    /// Java's classes are ASCII, and a backslash before any punctuation only quotes it.
    pub fn new(written: &str) -> Result<Self> {
        let mut translated = String::new();
        let mut rest = written;
        while let Some((before, escaped)) = rest.split_once('\\') {
            translated += before;
            let (own, length) = match (ascii_class(escaped), escaped.chars().next()) {
                (Some(class), _) => class,
                (None, Some(mark)) if !mark.is_ascii_alphanumeric() => {
                    (regex::escape(&mark.to_string()), mark.len_utf8())
                }
                (None, _) => ("\\".into(), 0),
            };
            translated += &own;
            rest = &escaped[length..];
        }
        translated += rest;
        let regex = Regex::new(&translated).map_err(|error| Error::bad_value(error.to_string()))?;
        Ok(Self { written: written.into(), regex })
    }

    /// Java also finds an empty match straight after a longer one.
    pub fn matches<'a>(&self, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = self.regex.captures_at(text, from?)?;
            let end = found.get_match().end();
            let is_empty = found.get_match().is_empty();
            from = if is_empty { text[end..].chars().next().map(|next| end + next.len_utf8()) } else { Some(end) };
            Some(found)
        })
    }
}

/// The class that the text after a backslash begins with, and its length there.
fn ascii_class(escaped: &str) -> Option<(String, usize)> {
    const POSIX: &str = "ASCII Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit";
    let letter = escaped.chars().next()?;
    let (name, length) = match letter.to_ascii_lowercase() {
        'd' => ("digit", 1),
        's' => ("space", 1),
        'w' => ("word", 1),
        'p' => {
            let (name, _) = escaped[1..].strip_prefix('{')?.split_once('}')?;
            (POSIX.split(' ').find(|known| *known == name)?, name.len() + 3)
        }
        _ => return None,
    };
    Some((format!("[[:{}{}:]]", if letter.is_uppercase() { "^" } else { "" }, name.to_lowercase()), length))
}
