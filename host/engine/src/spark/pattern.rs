//! Regular expressions that match as Java's do.

use regex::{Captures, Regex};

use crate::{Error, Result};

pub(super) struct Pattern {
    pub written: String,
    pub regex: Regex,
}

impl Pattern {
    /// Java's `\d`, `\s` and `\w` are ASCII.
    pub fn new(written: &str) -> Result<Self> {
        let (mut translated, mut characters) = (String::new(), written.chars());
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                Some('d') => translated += "[[:digit:]]",
                Some('D') => translated += "[[:^digit:]]",
                Some('s') => translated += "[[:space:]]",
                Some('S') => translated += "[[:^space:]]",
                Some('w') => translated += "[[:word:]]",
                Some('W') => translated += "[[:^word:]]",
                quoted => translated.extend([character].into_iter().chain(quoted)),
            }
        }
        let regex = Regex::new(&translated).map_err(|error| Error::bad_value(error.to_string()))?;
        Ok(Self { written: written.into(), regex })
    }

    /// Java also finds an empty match straight after a longer one.
    pub fn matches<'a>(&self, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = self.regex.captures_at(text, from?)?;
            let (end, is_empty) = (found.get_match().end(), found.get_match().is_empty());
            from = if is_empty { text[end..].chars().next().map(|next| end + next.len_utf8()) } else { Some(end) };
            Some(found)
        })
    }
}
